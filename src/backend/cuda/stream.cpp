#include "backend/cuda/stream.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "backend/cuda/index_faults.hpp"
#include "backend/device_buffer.hpp"

namespace restride::detail::cuda {
namespace {

class cuda_event final : public event_backend {
 public:
  cuda_event(device gpu, CUcontext context, bool captured, unsigned flags)
      : where_{gpu}, context_{context}, captured_{captured} {
    check(cudaEventCreateWithFlags(&handle_, flags), "record");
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

/// It ends once the graph and all that was made of it are destroyed, and their launches are over.
class graph_trail final : public trail {
 public:
  static std::shared_ptr<trail> attach_to(cudaGraph_t graph) {
    auto made = std::make_shared<graph_trail>();
    cudaUserObject_t object = nullptr;
    check(
        cudaUserObjectCreate(&object, made.get(), on_destroyed, 1, cudaUserObjectNoDestructorSync),
        "capture");
    made->self_ = made;
    const cudaError_t status = cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove);
    if (status != cudaSuccess) cudaUserObjectRelease(object);
    check(status, "capture");
    return made;
  }

  [[nodiscard]] std::optional<std::shared_ptr<event_backend>> mark() override {
    if (!has_ended_) return std::nullopt;
    return nullptr;
  }
  [[nodiscard]] bool has_ended() const noexcept override { return has_ended_; }

 private:
  // CUDA forbids its own calls here, so nothing can be freed yet.
  static void on_destroyed(void* attached) {
    std::exchange(static_cast<graph_trail*>(attached)->self_, nullptr)->has_ended_ = true;
  }

  std::shared_ptr<graph_trail> self_;
  std::atomic<bool> has_ended_{false};
};

}  // namespace

cuda_stream::cuda_stream(cuda_device& gpu, cudaStream_t foreign)
    : gpu_stream{gpu}, device_{gpu}, state_{gpu.state()}, handle_{foreign} {}

cuda_stream::cuda_stream(cuda_device& gpu) : cuda_stream{gpu, nullptr} {
  const context_scope scope{context()};
  check(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking), "stream");
  owns_handle_ = true;
}

cuda_stream::~cuda_stream() {
  if (!owns_handle_) return;
  forget_index_fault(device_, handle_);
  leave_trail();
  const context_scope scope{context()};
  // The driver lets queued work finish.
  if (cudaStreamDestroy(handle_) != cudaSuccess) cudaGetLastError();
}

void cuda_stream::synchronize() {
  if (is_capturing()) throw unsupported_error{"synchronize: the stream is being captured"};
  const context_scope scope{context()};
  const relaxed_capture_scope relaxed;
  check(cudaStreamSynchronize(handle_), "synchronize");
}

std::shared_ptr<event_backend> cuda_stream::record() {
  return record_event(cudaEventDefault);
}

std::shared_ptr<event_backend> cuda_stream::record_untimed() {
  return record_event(cudaEventDisableTiming);
}

std::shared_ptr<event_backend> cuda_stream::record_event(unsigned flags) {
  const context_scope scope{context()};
  auto done = std::make_shared<cuda_event>(device_.where(), context(), is_capturing(), flags);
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
  check(cudaMemsetAsync(begin.pointer(), 0, static_cast<std::size_t>(bytes), handle_), "array");
}

void cuda_stream::copy_bytes(address source, address destination, std::int64_t bytes) {
  queue_memcpy(source.pointer(), destination.pointer(), bytes, cudaMemcpyDefault);
}

void cuda_stream::upload(const void* source, address destination, std::int64_t bytes) {
  queue_memcpy(source, destination.pointer(), bytes, cudaMemcpyHostToDevice);
}

void cuda_stream::download(address source, void* destination, std::int64_t bytes) {
  queue_memcpy(source.pointer(), destination, bytes, cudaMemcpyDeviceToHost);
}

void cuda_stream::queue_memcpy(const void* source, void* destination, std::int64_t bytes,
                               cudaMemcpyKind kind) {
  const context_scope scope{context()};
  check(cudaMemcpyAsync(destination, source, static_cast<std::size_t>(bytes), kind, handle_),
        "copy");
}

std::shared_ptr<trail> cuda_stream::follow(bool is_captured) {
  if (!is_captured) return gpu_stream::follow(false);
  const context_scope scope{context()};
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  unsigned long long capture = 0;
  cudaGraph_t graph = nullptr;
  check(cudaStreamGetCaptureInfo(handle_, &status, &capture, &graph), "capture");
  const std::lock_guard lock{graph_mutex_};
  if (!graph_ || capture != capture_) graph_ = graph_trail::attach_to(graph);
  capture_ = capture;
  return graph_;
}

// A graph with allocation nodes cannot be cloned, nested or instantiated twice.
resource cuda_stream::allocate_for_graph(std::int64_t bytes) {
  const relaxed_capture_scope relaxed;
  resource block = device_.allocate_table(bytes);
  check(cudaStreamSynchronize(state_.table_stream), "allocate");
  return block;
}

void cuda_stream::launch(const gpu::launch_list& launches, launch_memory memory,
                         const work_call& call) {
  const context_scope scope{context()};
  const std::int64_t scratch_bytes = gpu::scratch_bytes_of(launches);
  const device_buffer scratch{*this, call.is_captured ? 0 : scratch_bytes};
  memory.scratch = scratch.begin().base;
  if (call.is_captured && scratch_bytes != 0) {
    memory.scratch = call.for_graph->emplace_back(allocate_for_graph(scratch_bytes)).get();
  }
  if (gpu::any_uses(launches, gpu::index_fault_word))
    memory.index_fault = index_fault_word(device_, handle_);
  for (const gpu::launch& next : launches) {
    const loaded_kernel& kernel = device_.kernel(next.kernel);
    std::array<const void*, gpu::most_pointers> pointers;
    std::array<void*, gpu::most_pointers + 1> arguments;
    for (int i = 0; i < kernel.compiled.pointer_count; ++i) {
      pointers[i] = memory[next.pointers[i]];
      arguments[i] = static_cast<void*>(&pointers[i]);
    }
    arguments[kernel.compiled.pointer_count] = const_cast<std::byte*>(next.arguments.data());
    launch_kernel(kernel.function, next.blocks, next.threads, next.shared_bytes, handle_,
                  arguments.data(), next.may_start_early && kernel.can_start_early);
  }
}

}  // namespace restride::detail::cuda
