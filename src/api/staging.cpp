#include "api/staging.hpp"

#include <exception>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "api/access.hpp"

namespace restride::detail {
namespace {

// Enough for an upload and a download at once. More threads than that pin buffers as they go.
constexpr std::size_t max_idle_buffers = 4;

using device_key = std::pair<device_kind, int>;

struct shared_state {
  std::mutex mutex;
  std::map<device_key, stream> streams;
  std::map<device_key, std::vector<std::shared_ptr<void>>> idle_buffers;
};

/// Never destroyed, because drivers may be gone at exit.
shared_state& shared() {
  static auto* const instance = new shared_state;
  return *instance;
}

device_key key_of(device where) {
  return {where.kind(), where.index()};
}

std::shared_ptr<void> borrow_buffer(device gpu) {
  {
    const std::lock_guard lock{shared().mutex};
    auto& idle = shared().idle_buffers[key_of(gpu)];
    if (!idle.empty()) {
      std::shared_ptr<void> buffer = std::move(idle.back());
      idle.pop_back();
      return buffer;
    }
  }
  return backend_of(gpu).allocate_pinned(staging_buffer::capacity);
}

}  // namespace

const stream& internal_stream(device where) {
  const std::lock_guard lock{shared().mutex};
  return shared().streams.try_emplace(key_of(where), where).first->second;
}

staging_buffer::staging_buffer(device gpu) : gpu_{gpu}, memory_{borrow_buffer(gpu)} {}

staging_buffer::~staging_buffer() {
  try {
    await();
    const std::lock_guard lock{shared().mutex};
    auto& idle = shared().idle_buffers[key_of(gpu_)];
    if (idle.size() < max_idle_buffers) idle.push_back(std::move(memory_));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // After a failure the buffer is freed instead of being lent again.
  }
}

void* staging_buffer::await() {
  if (last_transfer_) last_transfer_->synchronize();
  last_transfer_.reset();
  return memory_.get();
}

void staging_buffer::upload(stream_backend& queue, address destination, std::int64_t bytes) {
  queue.upload(await(), destination, bytes);
  last_transfer_ = queue.record();
}

void staging_buffer::download(stream_backend& queue, address source, std::int64_t bytes) {
  queue.download(source, await(), bytes);
  last_transfer_ = queue.record();
}

}  // namespace restride::detail
