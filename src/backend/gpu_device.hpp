#pragma once

// What CUDA and OpenCL have in common: they run the launches of any plan, and know no operation.

#include <memory>

#include <restride/detail/late_values.hpp>

#include "backend/prepared_work.hpp"
#include "plan/common/launch.hpp"

namespace restride::detail {

class gpu_device : public device_backend {
 public:
  [[nodiscard]] virtual const gpu::device_traits& traits() const noexcept = 0;
  /// Readies a kernel, and gives the most threads that a block of it may have.
  virtual int load_kernel(gpu::kernel_id kernel) = 0;
  /// A table that `gpu_stream::launch` can use once this returns, even during a capture.
  virtual resource upload_table(std::vector<std::byte> bytes) = 0;
  /// The memory that such a table takes, on the device and the host.
  [[nodiscard]] virtual std::size_t table_bytes(std::size_t size) const { return size; }

  /// The device's traits, less what the plan's kernels turn out not to allow.
  gpu::device_traits traits_for(const gpu::launch_plan& plan);
  /// Takes a plan's tables to the device. Tests and tuning come here with plans of their own.
  std::unique_ptr<prepared_work> load(std::unique_ptr<gpu::launch_plan> plan);
};

/// What the pointers of one run's launches point to.
struct launch_memory {
  std::span<const address> operands;
  const void* tables = nullptr;
  const void* values = nullptr;
  const void* scratch = nullptr;
  const void* index_fault = nullptr;
  std::array<address, late_values::count> late{};

  [[nodiscard]] const void* operator[](std::int32_t role) const {
    switch (role) {
      case gpu::no_pointer:
        return nullptr;
      case gpu::plan_tables:
        return tables;
      case gpu::value_table:
      case gpu::scale_table:
        return values;
      case gpu::scratch_memory:
        return scratch;
      case gpu::index_fault_word:
        return index_fault;
      default:
        return role < 0 ? late[gpu::first_late_value - role].base : operands[role].base;
    }
  }
};

class stream_trail;

class gpu_stream : public stream_backend {
 public:
  explicit gpu_stream(device_backend& gpu);

  /// Queues all the launches, or refuses them all. `memory` has the operands and what
  /// `upload_table` gave; the stream supplies the rest.
  virtual void launch(const gpu::launch_list& launches, launch_memory memory,
                      const work_call& call) = 0;

  std::shared_ptr<trail> follow(bool is_captured) override;

 protected:
  /// Marks the work so far for whatever follows the stream, which it will not touch again. A
  /// stream calls this before it is destroyed or given back.
  void leave_trail() noexcept;

 private:
  std::shared_ptr<stream_trail> trail_;
};

}  // namespace restride::detail
