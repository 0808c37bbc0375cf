#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "plan/gpu/gpu_plan.hpp"

namespace restride::detail {

class prepared_work;
namespace gpu {
struct launch_list;
}

/// A device that runs the shared kernels from the shared planner's plans.
class gpu_device : public device_backend {
 public:
  [[nodiscard]] virtual const gpu::device_traits& traits() const noexcept = 0;
  /// Takes the plan's tables to the device. Tests and tuning come here with plans of their own.
  virtual std::unique_ptr<prepared_copy> load(gpu::gpu_plan plan) = 0;
  /// Likewise, for a batch, a gather, a scatter or a fill.
  virtual std::unique_ptr<prepared_work> load_launches(gpu::launch_list list) = 0;
  /// Whether the stream's finished work has skipped an index since this was last asked.
  virtual bool take_index_fault(stream_backend& stream) = 0;

  std::unique_ptr<prepared_copy> prepare(const copy_problem& problem,
                                         copy_alignment alignment) final {
    return load({problem, traits(), alignment.source, alignment.destination});
  }
};

}  // namespace restride::detail
