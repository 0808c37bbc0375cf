#include "backend/cuda/borrowed_stream.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <thread>

#include "backend/cuda/stream.hpp"

namespace restride::detail::cuda {
namespace {

class borrowed_stream final : public cuda_stream,
                              public std::enable_shared_from_this<borrowed_stream> {
 public:
  borrowed_stream(cuda_device& gpu, cudaStream_t foreign) : cuda_stream{gpu, foreign} {
    // To another thread, that handle means another stream.
    if (foreign == cudaStreamPerThread) leave_trail();
  }

  std::shared_ptr<stream_backend> lasting_handle() override { return shared_from_this(); }

  [[nodiscard]] bool may_be_gone() const noexcept override {
    return is_returned_ ||
           (handle() == cudaStreamPerThread && std::this_thread::get_id() != borrower_);
  }

  void deallocate(void* base) noexcept override {
    if (!may_be_gone()) return cuda_stream::deallocate(base);
    if (!owner().wait_for_all_work()) return;  // A leak is the safe choice.
    const context_scope scope{context()};
    const relaxed_capture_scope relaxed;
    state().arrays.deallocate(base, state().table_stream);
  }

  void give_back() noexcept {
    leave_trail();
    is_returned_ = true;
  }

 private:
  std::thread::id borrower_ = std::this_thread::get_id();
  std::atomic<bool> is_returned_{false};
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
