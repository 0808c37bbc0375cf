#include "backend/cuda/index_faults.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <tuple>
#include <vector>

#include "backend/cuda/stream.hpp"

namespace restride::detail::cuda {
namespace {

constexpr std::int64_t words_per_page = 1024;

using stream_key = std::tuple<const cuda_device*, cudaStream_t, std::thread::id>;

stream_key key_of(const cuda_device& gpu, cudaStream_t stream) {
  return {&gpu, stream,
          stream == cudaStreamPerThread ? std::this_thread::get_id() : std::thread::id{}};
}

// A word is never used for another stream, because a graph may still write it.
struct fault_words {
  std::mutex mutex;
  std::map<stream_key, std::uint32_t*> by_stream;
  std::vector<std::shared_ptr<void>> pages;
  std::int64_t used = words_per_page;  // Of the last page.
};

// Never destroyed, because the driver may be gone at exit.
fault_words& all_words() {
  static auto* const words = new fault_words;
  return *words;
}

}  // namespace

std::uint32_t* index_fault_word(cuda_device& gpu, cudaStream_t stream) {
  fault_words& words = all_words();
  const stream_key key = key_of(gpu, stream);
  const std::lock_guard lock{words.mutex};
  if (const auto found = words.by_stream.find(key); found != words.by_stream.end()) {
    return found->second;
  }
  if (words.used == words_per_page) {
    words.pages.push_back(
        gpu.allocate_pinned(words_per_page * std::int64_t{sizeof(std::uint32_t)}));
    words.used = 0;
  }
  std::uint32_t* const word = static_cast<std::uint32_t*>(words.pages.back().get()) + words.used++;
  *word = 0;
  return words.by_stream[key] = word;
}

index_fault cuda_stream::take_index_fault() {
  fault_words& words = all_words();
  const std::lock_guard lock{words.mutex};
  const auto found = words.by_stream.find(key_of(device_, handle_));
  if (found == words.by_stream.end()) return index_fault::none;
  return static_cast<index_fault>(std::atomic_ref{*found->second}.exchange(0));
}

void forget_index_fault(const cuda_device& gpu, cudaStream_t stream) noexcept {
  fault_words& words = all_words();
  const std::lock_guard lock{words.mutex};
  words.by_stream.erase(key_of(gpu, stream));
}

}  // namespace restride::detail::cuda
