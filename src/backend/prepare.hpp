#pragma once

#include <memory>
#include <utility>

#include "backend/cpu/operations.hpp"
#include "backend/gpu_device.hpp"

namespace restride::detail {

/// Plans any operation for one device. An operation's `Problem` has a `prepare_on_cpu`, and a
/// `plan_launches` that serves every GPU. Throws `unsupported_error` if the device cannot do it.
template <class Problem>
std::unique_ptr<prepared_work> prepare(device_backend& where, const Problem& problem) {
  if (where.where().is_cpu()) return prepare_on_cpu(problem);
  auto& gpu = static_cast<gpu_device&>(where);
  std::unique_ptr<gpu::launch_plan> plan = plan_launches(problem, gpu.traits());
  const gpu::device_traits allowed = gpu.traits_for(*plan);
  if (allowed.max_block_threads < gpu.traits().max_block_threads)
    plan = plan_launches(problem, allowed);
  return gpu.load(std::move(plan));
}

}  // namespace restride::detail
