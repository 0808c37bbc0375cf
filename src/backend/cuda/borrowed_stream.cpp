#include "backend/cuda/borrowed_stream.hpp"

#include <atomic>
#include <exception>
#include <list>
#include <map>
#include <mutex>
#include <new>
#include <thread>

#include "backend/cuda/stream.hpp"
#include "backend/stream_loan.hpp"

namespace restride::detail::cuda {
namespace {

class borrowed_stream final : public cuda_stream,
                              public stream_loan,
                              public std::enable_shared_from_this<borrowed_stream> {
 public:
  using cuda_stream::cuda_stream;

  stream_loan* loan() noexcept override { return this; }

  void keep(const resource& needed, std::int64_t bytes, cudaGraph_t graph) override {
    cuda_stream::keep(needed, bytes, graph);
    if (may_be_last_chance()) hand_over_kept();
  }

  void deallocate(void* base) noexcept override {
    if (!has_ended()) {
      cuda_stream::deallocate(base);
      return;
    }
    // Earlier blocks are taken before the wait, so that it covers their work too.
    std::list<void*> blocks = state().held.take_put_off();
    if (!owner().wait_for_all_work()) {
      try {
        blocks.push_back(base);
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a leak is the safe choice.
      }
      state().held.put_off(blocks);
      return;
    }
    const context_scope scope{context()};
    const relaxed_capture_scope relaxed;
    state().arrays.deallocate(base, state().table_stream);
    for (void* block : blocks) state().arrays.deallocate(block, state().table_stream);
  }

  std::shared_ptr<stream_backend> lasting_handle() override {
    is_remembered_ = true;
    if (may_be_last_chance()) mark_use();
    return shared_from_this();
  }

  [[nodiscard]] bool has_ended() const noexcept override {
    return is_returned_ || (is_per_thread() && std::this_thread::get_id() != borrower_);
  }

  [[nodiscard]] std::shared_ptr<event_backend> last_use() const override {
    const std::lock_guard lock{mutex_};
    return last_use_;
  }

  void give_back() noexcept {
    hand_over_kept();
    try {
      if (is_remembered_ && !is_per_thread()) mark_use();
    } catch (const std::exception&) {
      static_cast<void>(owner().wait_for_all_work());  // There is nothing else to try.
    }
    is_returned_ = true;
  }

 private:
  [[nodiscard]] bool is_per_thread() const noexcept { return handle() == cudaStreamPerThread; }

  /// Whether the present call may be the last to reach the stream: it came through an array's
  /// handle after the loan, or the loan may end on a thread to which the handle means another one.
  [[nodiscard]] bool may_be_last_chance() const noexcept { return is_returned_ || is_per_thread(); }

  void mark_use() {
    if (is_capturing()) return;
    const std::lock_guard lock{mutex_};
    last_use_ = record();
  }

  std::thread::id borrower_ = std::this_thread::get_id();
  std::atomic<bool> is_remembered_{false};
  std::atomic<bool> is_returned_{false};
  mutable std::mutex mutex_;
  std::shared_ptr<event_backend> last_use_;
};

/// Nothing destroys it, so it needs no loan, and every borrower shares one object.
std::shared_ptr<stream_backend> legacy_stream(cuda_device& gpu) {
  static auto* const mutex = new std::mutex;
  static auto* const streams = new std::map<cuda_device*, std::shared_ptr<stream_backend>>;
  const std::lock_guard lock{*mutex};
  std::shared_ptr<stream_backend>& found = (*streams)[&gpu];
  if (!found) found = std::make_shared<cuda_stream>(gpu, cudaStreamLegacy);
  return found;
}

}  // namespace

std::shared_ptr<stream_backend> borrow_stream(cuda_device& gpu, cudaStream_t handle) {
  if (handle == nullptr || handle == cudaStreamLegacy) return legacy_stream(gpu);
  auto lasting = std::make_shared<borrowed_stream>(gpu, handle);
  stream_backend* const backend = lasting.get();
  // The caller's handles have a count of their own.
  return {backend, [lasting = std::move(lasting)](stream_backend*) { lasting->give_back(); }};
}

}  // namespace restride::detail::cuda
