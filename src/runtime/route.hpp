#pragma once

// The ways that elements get from a source to a destination. Making a route prepares all of its
// steps, so whatever a device refuses is refused before anything is written.

#include <array>
#include <memory>
#include <vector>

#include "backend/pinned_bus.hpp"
#include "backend/prepare.hpp"
#include "plan/batch/batch_problem.hpp"
#include "plan/copy/chunks.hpp"

namespace restride::detail {

/// Work that is made of copies within one device each.
class route : public prepared_work {
 public:
  void load_values(const bindings& run, value_tables& tables) const override {
    for (const auto& step : steps_) step->load_values(run, tables);
  }

 protected:
  const prepared_work& add_step(device where, const placed_copy& copy) {
    const prepared_work& step = *steps_.emplace_back(prepare(backend_of(where), copy));
    values = std::max(values, step.values);
    holds_device_memory = holds_device_memory || step.holds_device_memory;
    return step;
  }
  [[nodiscard]] std::size_t step_bytes() const { return heap_bytes(steps_); }

 private:
  std::vector<std::unique_ptr<prepared_work>> steps_;
};

inline void run_step(const prepared_work& step, const work_call& call, stream_backend& queue,
                     address source, address destination) {
  const std::array operands{source, destination};
  step.run(call.step(queue, operands));
}

/// The alignment of an address `offset` bytes after one of alignment `base`.
[[nodiscard]] inline std::int64_t shifted_alignment(std::int64_t base, std::int64_t offset) {
  return (base + offset) & (alignment_period - 1);
}

/// Between views on one device that may overlap.
std::unique_ptr<prepared_work> make_temporary_route(device where, const placed_copy& copy);

/// Between two devices, through pinned host memory. An upload does not wait for the stream's
/// earlier work on a device with a `pinned_bus`, so that work must be unable to write the source.
std::unique_ptr<prepared_work> make_transfer_route(device from, device to, const placed_copy& copy);

/// The same for many copies, as one pipeline. Their operands and options are a batch's, and any
/// list is the run's `host_bytes`.
std::unique_ptr<prepared_work> make_transfer_route(device from, device to,
                                                   std::span<const transfer> transfers,
                                                   const batch_placement& placement);

/// How `gpu` reaches host memory, which decides between the pipeline and working on it where it
/// lies. Throws `device_error` if it is not host memory at all.
host_memory locate_for(device gpu, std::string_view operation, address first, byte_range bytes);

/// Whether a copy engine would move this well between pinned memory and a GPU.
std::optional<row_copy> rows_for_copy_engine(const copy_problem& problem, bool is_upload);

/// Between the host and a device with a `pinned_bus`. Each run looks at its host memory: pinned
/// memory is used where it lies, and the rest is staged. These views say which to prepare at once.
std::unique_ptr<prepared_work> make_host_route(const any_const_view& source,
                                               const any_const_view& destination,
                                               const placed_copy& copy);

}  // namespace restride::detail
