#include "backend/cuda/retention.hpp"

#include <new>
#include <utility>

#include "backend/cuda/runtime.hpp"

namespace restride::detail::cuda {

void retention::hold_until_done(cudaStream_t stream, std::vector<resource>& resources) noexcept {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const bool is_running = cudaStreamIsCapturing(stream, &capture) == cudaSuccess &&
                          capture == cudaStreamCaptureStatusNone;
  try {
    std::list<batch> node{{nullptr, resources}};
    cudaEvent_t& done = node.front().done;
    const bool recorded = is_running &&
                          cudaEventCreateWithFlags(&done, cudaEventDisableTiming) == cudaSuccess &&
                          cudaEventRecord(done, stream) == cudaSuccess;
    if (!recorded) cudaGetLastError();
    // With no way to learn when the work ends, a small leak is the safe choice.
    const std::lock_guard lock{mutex_};
    std::list<batch>& held = recorded ? waiting_ : kept_for_good_;
    held.splice(held.end(), node);
  } catch (const std::bad_alloc&) {
    const relaxed_capture_scope relaxed;
    if (is_running) cudaStreamSynchronize(stream);
  }
  resources.clear();
  release_finished();
}

void retention::hold_with_graph(cudaGraph_t graph, resource needed) {
  auto held = std::make_unique<graph_batch>(graph_batch{this, {{nullptr, {std::move(needed)}}}});
  cudaUserObject_t object = nullptr;
  check(cudaUserObjectCreate(&object, held.get(), on_graph_destroyed, 1,
                             cudaUserObjectNoDestructorSync),
        "capture");
  static_cast<void>(held.release());  // NOLINT(bugprone-unused-return-value): the object owns it.
  const cudaError_t status = cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove);
  if (status != cudaSuccess) cudaUserObjectRelease(object);
  check(status, "capture");
}

// CUDA forbids its own calls here, so the resources are only handed over.
void retention::on_graph_destroyed(void* held) {
  const std::unique_ptr<graph_batch> graph{static_cast<graph_batch*>(held)};
  const std::lock_guard lock{graph->owner->orphans_mutex_};
  graph->owner->orphans_.splice(graph->owner->orphans_.end(), graph->node);
}

void retention::put_off(std::list<void*>& blocks) noexcept {
  const std::lock_guard lock{mutex_};
  put_off_.splice(put_off_.end(), blocks);
}

std::list<void*> retention::take_put_off() noexcept {
  const std::lock_guard lock{mutex_};
  return std::exchange(put_off_, {});
}

void retention::release_finished() {
  const relaxed_capture_scope relaxed;
  std::list<batch> finished;
  {
    const std::lock_guard lock{orphans_mutex_};
    finished.swap(orphans_);
  }
  const std::lock_guard lock{mutex_};
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    const auto entry = next++;
    if (cudaEventQuery(entry->done) == cudaErrorNotReady) continue;
    cudaEventDestroy(entry->done);
    finished.splice(finished.end(), waiting_, entry);
  }
}

}  // namespace restride::detail::cuda
