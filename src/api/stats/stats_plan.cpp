#include <array>
#include <ostream>

#include <fmt/core.h>
#include <restride/error.hpp>
#include <restride/stats.hpp>

#include "api/copy_checks.hpp"
#include "api/live_arrays.hpp"
#include "api/placement.hpp"
#include "api/stats/planned_stats.hpp"
#include "api/trace.hpp"
#include "plan/overlap.hpp"

namespace restride {
namespace {

using namespace detail;

constexpr std::array<std::string_view, kernels::FIELDS> field_names{"count", "mean", "var",
                                                                    "std",   "min",  "max"};

void require_device(std::string_view what, device actual, device planned) {
  if (actual == planned) return;
  throw device_error{fmt::format("stats_plan: {} is on {}, but the plan is for {}", what,
                                 actual.to_string(), planned.to_string())};
}

void check_source(const planned_stats& plan, const any_const_view& source) {
  require_device("the source", source.device(), plan.where());
  const layout& planned = plan.source();
  const auto message = [&] {
    return fmt::format("stats_plan: the source is {}, but the plan is for {}",
                       describe(source.layout(), source.device()), describe(planned, plan.where()));
  };
  if (source.dtype() != planned.dtype()) throw type_error{message()};
  if (source.shape() != planned.shape() ||
      (source.size() != 0 && !same_steps(source.layout(), planned))) {
    throw shape_error{message()};
  }
}

void check_output(const planned_stats& plan, int field, const any_view& output) {
  require_device(field_names[field], output.device(), plan.where());
  const dtype type = field == kernels::FIELD_COUNT ? dtype::int64 : dtype::float64;
  const auto message = [&] {
    return fmt::format("stats_plan: {} is {}, but must be dense {} {}, aligned to 8 bytes",
                       field_names[field], describe(output.layout(), output.device()), type.name(),
                       plan.results().shape().to_string());
  };
  if (output.dtype() != type) throw type_error{message()};
  if (output.shape() != plan.results().shape() || !output.is_dense()) throw shape_error{message()};
  if (output.size() != 0 && position_of(output) % 8 != 0) throw argument_error{message()};
}

void refuse_overlap(std::string_view name, const any_const_view& other, int field,
                    const any_view& output) {
  const auto distance = distance_between(other, output);
  if (!distance || !may_overlap(other.layout(), output.layout(), *distance)) return;
  throw overlap_error{fmt::format("stats_plan: {} overlaps {}, and starts {} bytes after it",
                                  field_names[field], name, *distance)};
}

}  // namespace

stats_plan::stats_plan(restride::device where, const any_const_view& source,
                       const stats_options& options) {
  const default_float_mode mode;
  require_device("the source", source.device(), where);
  plan_ = std::make_shared<const planned_stats>("stats_plan", where, source.layout(), options);
}

void stats_plan::operator()(const stream& s, const any_const_view& source,
                            const stats_outputs& outputs) const {
  const detail::operation_scope scope{"stats_plan"};
  require_device("the stream", s.device(), plan_->where());
  check_source(*plan_, source);
  const std::array fields{&outputs.count, &outputs.mean, &outputs.var,
                          &outputs.std,   &outputs.min,  &outputs.max};
  stats_destination to;
  for (int field = 0; field < kernels::FIELDS; ++field) {
    const std::optional<any_view>& output = *fields[field];
    if (!output) continue;
    check_output(*plan_, field, *output);
    refuse_overlap("the source", source, field, *output);
    for (int earlier = 0; earlier < field; ++earlier) {
      const std::optional<any_view>& other = *fields[earlier];
      if (other) refuse_overlap(field_names[earlier], *other, field, *output);
    }
    to.fields[field] = first_element(*output);
    to.wanted |= 1U << field;
  }
  if (to.wanted == 0) return;
  plan_->run(s, source, to);
  for (const auto* output : fields) {
    if (*output) note_use(memory_of(**output), s);
  }
}

device stats_plan::device() const noexcept {
  return plan_->where();
}

const dims& stats_plan::shape() const& noexcept {
  return plan_->results().shape();
}

std::string stats_plan::describe() const {
  return plan_->describe();
}

std::ostream& operator<<(std::ostream& out, const stats_plan& plan) {
  return out << plan.describe();
}

}  // namespace restride
