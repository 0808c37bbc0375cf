// An ordinary copy, which is the row kernel's if it has small elements with gaps between them in
// the destination. The other kernels would map each element by itself, which costs more than moving
// it.

#include <utility>

#include "plan/common/late_plan.hpp"
#include "plan/copy/gpu/gpu_plan.hpp"
#include "plan/mapped/gpu/mapped_form.hpp"
#include "plan/profile/gpu.hpp"

namespace restride::detail {
namespace {

using namespace gpu;

class gapped_plan final : public launch_plan {
 public:
  gapped_plan(placed_copy copy, std::unique_ptr<launch_plan> in_rows, const device_traits& traits)
      : copy_{std::move(copy)}, in_rows_{std::move(in_rows)}, traits_{traits} {
    kernels = in_rows_->kernels;
    values = in_rows_->values;
  }

  void bind(const bindings& run, launch_list& launches) const override {
    const std::int64_t source = run.operands[0].offset;
    const std::int64_t destination = run.operands[1].offset;
    if (((source - copy_.source_alignment) | (destination - copy_.destination_alignment)) %
            kernels::VECTOR_BYTES ==
        0)
      return in_rows_->bind(run, launches);
    const copy_problem& problem = copy_.problem;
    bind_in_boxes(problem, traits_, source + problem.source_shift,
                  destination + problem.destination_shift,
                  coefficient_at(*run.options[0], problem.only_channel), launches);
  }
  [[nodiscard]] std::vector<std::byte> tabulate(const bindings& run) const override {
    return in_rows_->tabulate(run);
  }
  [[nodiscard]] std::string describe() const override { return in_rows_->describe(); }
  [[nodiscard]] std::size_t held_bytes() const override { return bytes_of(*this, copy_, in_rows_); }

 private:
  placed_copy copy_;
  std::unique_ptr<launch_plan> in_rows_;
  device_traits traits_;
};

std::unique_ptr<launch_plan> plan_if_gapped(const placed_copy& copy, const device_traits& traits) {
  const copy_problem& problem = copy.problem;
  const std::int64_t size = problem.operation.destination.size();
  std::int64_t run = size;
  for (const copy_axis& axis : problem.axes)
    run *= axis.destination_stride == run ? axis.extent : 1;
  if (size > tuning::largest_gapped_element || run >= kernels::VECTOR_BYTES ||
      problem.element_count() < tuning::fewest_gapped_elements)
    return nullptr;
  const auto mapped = as_mapped(copy);
  std::unique_ptr<launch_plan> in_rows = mapped ? plan_in_rows(*mapped, traits) : nullptr;
  return in_rows ? std::make_unique<gapped_plan>(copy, std::move(in_rows), traits) : nullptr;
}

}  // namespace

std::unique_ptr<launch_plan> plan_launches(const placed_copy& copy, const device_traits& traits) {
  std::unique_ptr<launch_plan> plan = plan_if_gapped(copy, traits);
  if (!plan)
    plan = std::make_unique<gpu_plan>(copy.problem, traits, copy.source_alignment,
                                      copy.destination_alignment);
  return folding_late_values(std::move(plan), copy.problem.operation, copy.problem.channels,
                             traits);
}

}  // namespace restride::detail
