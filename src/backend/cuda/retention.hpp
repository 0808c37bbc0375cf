#pragma once

#include <cuda_runtime_api.h>

#include <list>
#include <memory>
#include <mutex>
#include <vector>

namespace restride::detail::cuda {

using resource = std::shared_ptr<const void>;

/// Keeps what queued work needs, such as a plan's tables, until the device has done with it.
/// One serves a whole device, whose context must be current, and it is never destroyed.
class retention {
 public:
  /// Takes `resources`, and holds them until `stream` has finished its present work. The vector
  /// keeps its capacity.
  void hold_until_done(cudaStream_t stream, std::vector<resource>& resources) noexcept;
  /// Holds `needed` for as long as `graph`, or anything made of it, exists.
  void hold_with_graph(cudaGraph_t graph, resource needed);
  /// Lets go of whatever is no longer needed. It never waits.
  void release_finished();

  /// Takes blocks of arrays that can be freed only after a wait for the whole device.
  void put_off(std::list<void*>& blocks) noexcept;
  /// Gives them all back, for a caller that is about to wait so.
  [[nodiscard]] std::list<void*> take_put_off() noexcept;

 private:
  struct batch {
    cudaEvent_t done = nullptr;  // Null if nothing is left to wait for.
    std::vector<resource> resources;
  };

  struct graph_batch {
    retention* owner;
    std::list<batch> node;  // Allocated early, since the graph's callback cannot fail.
  };

  static void on_graph_destroyed(void* held);

  std::mutex mutex_;
  std::list<batch> waiting_;
  std::list<void*> put_off_;
  // Apart from the above, because CUDA's callback must never wait for a thread that is calling
  // CUDA.
  std::mutex orphans_mutex_;
  std::list<batch> orphans_;
  std::list<batch> kept_for_good_;
};

}  // namespace restride::detail::cuda
