#include "backend/cuda/stream.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "backend/cuda/index_faults.hpp"

namespace restride::detail::cuda {
namespace {

// Resources are retired in batches, so that a repeated call records no event.
constexpr std::size_t kept_per_batch = 32;
// A batch ends sooner with this much, since the plans that it serves may be gone.
constexpr std::int64_t kept_bytes_per_batch = 16 << 20;

class cuda_event final : public event_backend {
 public:
  cuda_event(device gpu, CUcontext context, bool captured)
      : where_{gpu}, context_{context}, captured_{captured} {
    check(cudaEventCreate(&handle_), "record");
  }
  ~cuda_event() override {
    const context_scope scope{context_};
    if (cudaEventDestroy(handle_) != cudaSuccess) cudaGetLastError();
  }

  [[nodiscard]] device where() const noexcept override { return where_; }
  [[nodiscard]] cudaEvent_t handle() const noexcept { return handle_; }
  [[nodiscard]] bool is_captured() const noexcept { return captured_; }

  [[nodiscard]] bool ready() const override {
    refuse_if_captured("ready");
    const context_scope scope{context_};
    const relaxed_capture_scope relaxed;
    const cudaError_t status = cudaEventQuery(handle_);
    if (status != cudaErrorNotReady) check(status, "event");
    return status == cudaSuccess;
  }

  void synchronize() const override {
    refuse_if_captured("synchronize");
    const context_scope scope{context_};
    const relaxed_capture_scope relaxed;
    check(cudaEventSynchronize(handle_), "synchronize");
  }

  [[nodiscard]] double seconds_since(const event_backend& start) const override {
    const context_scope scope{context_};
    const relaxed_capture_scope relaxed;
    float milliseconds = 0;
    check(
        cudaEventElapsedTime(&milliseconds, static_cast<const cuda_event&>(start).handle_, handle_),
        "seconds_since");
    return milliseconds * 1e-3;
  }

 private:
  void refuse_if_captured(const char* operation) const {
    if (!captured_) return;
    throw unsupported_error{fmt::format(
        "{}: the event was recorded during a capture, so it only orders the graph", operation)};
  }

  device where_;
  CUcontext context_;
  bool captured_;
  cudaEvent_t handle_ = nullptr;
};

}  // namespace

cuda_stream::cuda_stream(cuda_device& gpu, cudaStream_t foreign)
    : device_{gpu}, state_{gpu.state()}, handle_{foreign} {
  kept_.reserve(kept_per_batch);
}

cuda_stream::cuda_stream(cuda_device& gpu) : cuda_stream{gpu, nullptr} {
  const context_scope scope{context()};
  check(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking), "stream");
  owns_handle_ = true;
}

cuda_stream::~cuda_stream() {
  if (!owns_handle_) return;
  forget_index_fault(device_, handle_);
  hand_over_kept();
  const context_scope scope{context()};
  // The driver lets queued work finish.
  if (cudaStreamDestroy(handle_) != cudaSuccess) cudaGetLastError();
}

void cuda_stream::synchronize() {
  if (is_capturing()) throw unsupported_error{"synchronize: the stream is being captured"};
  const context_scope scope{context()};
  const relaxed_capture_scope relaxed;
  const std::uint64_t keeps_before = keeps_;
  check(cudaStreamSynchronize(handle_), "synchronize");
  {
    const std::lock_guard lock{mutex_};
    // Otherwise another thread has queued work meanwhile, which may need any of them.
    if (keeps_ == keeps_before) {
      kept_.clear();
      kept_bytes_ = 0;
    }
  }
  state_.held.release_finished();
}

std::shared_ptr<event_backend> cuda_stream::record() {
  const context_scope scope{context()};
  auto done = std::make_shared<cuda_event>(device_.where(), context(), is_capturing());
  check(cudaEventRecord(done->handle(), handle_), "record");
  return done;
}

void cuda_stream::wait(const event_backend& done) {
  const auto& point = static_cast<const cuda_event&>(done);
  if (!point.is_captured() && is_capturing()) {
    if (point.ready()) return;
    throw unsupported_error{
        "wait: the stream is being captured, and the event is unfinished work outside the graph"};
  }
  const context_scope scope{context()};
  check(cudaStreamWaitEvent(handle_, point.handle()), "wait");
}

bool cuda_stream::is_capturing() const {
  const context_scope scope{context()};
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(handle_, &status), "stream");
  return status != cudaStreamCaptureStatusNone;
}

void* cuda_stream::allocate(std::int64_t bytes) {
  if (is_capturing()) throw unsupported_error{"allocate: the stream is being captured"};
  const context_scope scope{context()};
  const relaxed_capture_scope relaxed;
  if (bytes <= device_.info().memory_bytes) {
    if (void* block = state_.arrays.allocate(bytes, handle_)) return block;
  }
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "allocate");
  throw memory_error{fmt::format("allocate: {} bytes do not fit {}, which has {} of {} free", bytes,
                                 device_.where().to_string(), free, total)};
}

void cuda_stream::deallocate(void* base) noexcept {
  const context_scope scope{context()};
  const relaxed_capture_scope relaxed;
  state_.arrays.deallocate(base, handle_);
}

void cuda_stream::zero(address begin, std::int64_t bytes) {
  const context_scope scope{context()};
  check(cudaMemsetAsync(pointer_to(begin), 0, static_cast<std::size_t>(bytes), handle_), "array");
}

void cuda_stream::copy_bytes(address source, address destination, std::int64_t bytes) {
  queue_memcpy(pointer_to(source), pointer_to(destination), bytes, cudaMemcpyDefault);
}

void cuda_stream::upload(const void* source, address destination, std::int64_t bytes) {
  queue_memcpy(source, pointer_to(destination), bytes, cudaMemcpyHostToDevice);
}

void cuda_stream::download(address source, void* destination, std::int64_t bytes) {
  queue_memcpy(pointer_to(source), destination, bytes, cudaMemcpyDeviceToHost);
}

void cuda_stream::queue_memcpy(const void* source, void* destination, std::int64_t bytes,
                               cudaMemcpyKind kind) {
  const context_scope scope{context()};
  check(cudaMemcpyAsync(destination, source, static_cast<std::size_t>(bytes), kind, handle_),
        "copy");
}

cudaGraph_t cuda_stream::graph_being_captured() const {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  cudaGraph_t graph = nullptr;
  check(cudaStreamGetCaptureInfo(handle_, &status, nullptr, &graph), "copy");
  return status == cudaStreamCaptureStatusActive ? graph : nullptr;
}

void cuda_stream::keep(const resource& needed, std::int64_t bytes, cudaGraph_t graph) {
  if (graph != nullptr) {
    state_.held.hold_with_graph(graph, needed);
    return;
  }
  const std::lock_guard lock{mutex_};
  ++keeps_;
  if (std::ranges::find(kept_, needed) != kept_.end()) return;
  // The newest stays here whatever its size, so that one large plan repeats with no event either.
  if (kept_.size() == kept_per_batch || kept_bytes_ >= kept_bytes_per_batch) {
    state_.held.hold_until_done(handle_, kept_);
    kept_bytes_ = 0;
  }
  kept_.push_back(needed);
  kept_bytes_ += bytes;
}

void cuda_stream::hand_over_kept() noexcept {
  const std::lock_guard lock{mutex_};
  if (kept_.empty()) return;
  const context_scope scope{context()};
  state_.held.hold_until_done(handle_, kept_);
  kept_bytes_ = 0;
}

}  // namespace restride::detail::cuda
