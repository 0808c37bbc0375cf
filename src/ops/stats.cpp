#include <array>
#include <cmath>
#include <mutex>
#include <optional>
#include <ostream>

#include <fmt/core.h>

#include <restride/array.hpp>
#include <restride/copy.hpp>
#include <restride/error.hpp>
#include <restride/stats.hpp>

#include "backend/access.hpp"
#include "backend/prepare.hpp"
#include "core/axis.hpp"
#include "ops/checks.hpp"
#include "ops/crossing.hpp"
#include "ops/summary.hpp"
#include "plan/stats/no_data.hpp"
#include "plan/stats/stats_problem.hpp"
#include "platform/float_mode.hpp"
#include "runtime/submit.hpp"

namespace restride {
namespace {

using namespace detail;

constexpr std::array<std::string_view, kernels::FIELDS> field_names{"count", "mean", "var",
                                                                    "std",   "min",  "max"};

stats_problem problem_of(std::string_view operation, const layout& source,
                         const stats_options& options) {
  const default_float_mode mode;
  stats_problem problem =
      simplify_stats(source, reduced_axes(operation, source.rank(), options.axis));
  problem.ddof = options.ddof;
  problem.skip_nan = options.skip_nan;
  if (!options.no_data) return problem;
  const auto* real = std::get_if<double>(&options.no_data->value());
  if (real != nullptr && std::isnan(*real)) {
    problem.skip_nan = true;
  } else {
    problem.no_data = no_data_bits(problem.type, *options.no_data);
  }
  return problem;
}

void check_output(int field, const any_view& output, device where, const dims& shape) {
  if (output.device() != where) {
    throw device_error{fmt::format("stats_plan: {} is on {}, but the plan is for {}",
                                   field_names[field], output.device().to_string(),
                                   where.to_string())};
  }
  const bool is_count = field == kernels::FIELD_COUNT;
  const auto message = [&] {
    return fmt::format("stats_plan: {} is {}, but must be dense {} {}, aligned to its elements",
                       field_names[field], describe(output), is_count ? "int64" : "floats",
                       shape.to_string());
  };
  if (is_count ? output.dtype() != dtype::int64 : !output.dtype().is_float())
    throw type_error{message()};
  if (output.shape() != shape || !output.is_dense()) throw shape_error{message()};
  if (first_element(output).alignment() % output.dtype().size() != 0)
    throw argument_error{message()};
}

void refuse_overlapping_outputs(std::string_view name, const any_const_view& other, int field,
                                const any_view& output) {
  if (!share_bytes(other, output)) return;
  throw overlap_error{fmt::format("stats_plan: {} overlaps {}, and starts {} bytes after it",
                                  field_names[field], name,
                                  first_element(output) - first_element(other))};
}

}  // namespace

detail::axis_set detail::reduced_axes(std::string_view operation, int rank,
                                      const axis_list& wanted) {
  const std::optional<dims>& listed = wanted.listed();
  if (!listed) return axis_set{}.set();
  axis_set reduced;
  for (const std::int64_t axis : *listed) {
    const int index = resolve_axis(operation, axis, rank);
    if (reduced[index]) {
      throw shape_error{
          fmt::format("{}: axis {} is repeated in {}", operation, index, listed->to_string())};
    }
    reduced.set(index);
  }
  return reduced;
}

dims detail::kept_shape(std::string_view operation, const layout& source,
                        const stats_options& options) {
  const dtype type = source.dtype();
  if (type.is_complex() || type.is_opaque()) {
    throw type_error{fmt::format("{}: {} elements have no order; {}", operation, type.name(),
                                 type.is_complex()
                                     ? "view them as real numbers with components"
                                     : "convert them to numbers with the library that made them")};
  }
  if (options.ddof < 0) {
    throw argument_error{fmt::format("{}: ddof is {}, below 0", operation, options.ddof)};
  }
  const axis_set reduced = reduced_axes(operation, source.rank(), options.axis);
  dims shape;
  double bytes = sizeof(kernels::moments);
  for (int axis = 0; axis < source.rank(); ++axis) {
    if (reduced[axis] && options.keepdims) shape.push_back(1);
    if (reduced[axis]) continue;
    shape.push_back(source.shape()[axis]);
    bytes *= static_cast<double>(source.shape()[axis]);
  }
  if (bytes >= 0x1p62) {
    throw shape_error{
        fmt::format("{}: results of shape {} fit no device", operation, shape.to_string())};
  }
  return shape;
}

void detail::submit_stats(const stream& s, const request& call, const any_const_view& source,
                          const stats_options& options) {
  const stats_problem problem = problem_of(call.operation, source.layout(), options);
  const plan_key key{"stats",
                     source,
                     static_cast<int>(s.device().kind()),
                     s.device().index(),
                     reduced_axes(call.operation, source.rank(), options.axis).to_ullong(),
                     problem.ddof,
                     problem.skip_nan,
                     problem.no_data.has_value(),
                     problem.no_data.value_or(0)};
  submit(s, call, key, [&] { return prepare(backend_of(s.device()), problem); });
}

void detail::write_fields(const stream& s, std::string_view operation, const any_const_view& source,
                          const field_views& outputs, field_formats formats,
                          const std::function<void(const request&)>& work) {
  std::array<memory, 1 + kernels::FIELDS> operands{operand(source)};
  std::array<std::optional<any_array>, kernels::FIELDS> temporaries;
  for (int field = 0; field < kernels::FIELDS; ++field) {
    if (!outputs[field]) continue;
    any_view written = *outputs[field];
    const dtype type = written.dtype();
    const bool is_known = s.device().is_cpu() || type.is_integer() || type.size() >= 2;
    if (!is_known || !written.is_dense() || first_element(written).alignment() % type.size() != 0)
      written = temporaries[field].emplace(s, is_known ? type : dtype::float64, written.shape(),
                                           uninitialized);
    operands[1 + field] = operand(written);
    formats.types[field] = written.dtype();
  }
  work({operation, operands, {}, std::as_bytes(std::span{&formats, 1})});
  for (int field = 0; field < kernels::FIELDS; ++field) {
    if (temporaries[field]) copy(s, *temporaries[field], outputs[field].value());
  }
}

/// Moments that stay on the stream's device until they are asked for.
class detail::queued_stats {
 public:
  queued_stats(const stream& s, const any_const_view& source, const stats_options& options) {
    sums_->shape = kept_shape("stats", source.layout(), options);
    sums_->ddof = options.ddof;
    const std::int64_t results = layout{dtype::uint8, sums_->shape}.size();
    memory moments;
    if (s.device().is_cpu()) {
      sums_->sets.resize(results);
      moments.base = sums_->sets.data();
    } else {
      moments =
          operand(on_device_.emplace(s, dtype::of<kernels::moments>(), dims{results}, uninitialized)
                      .view());
    }
    if (results == 0) return;
    submit_stats(s, {"stats", std::array{operand(source), moments}}, source, options);
  }

  [[nodiscard]] const dims& shape() const noexcept { return sums_->shape; }

  std::shared_ptr<const summary> fetch() {
    const std::lock_guard lock{mutex_};
    if (!on_device_) return sums_;
    const stream owner = on_device_->stream();
    // A borrowed stream may have been destroyed since.
    const stream s = access::backend(owner).may_be_gone() ? stream{owner.device()} : owner;
    if (s.is_capturing())
      throw unsupported_error{"stats: the results cannot be read while the stream is captured"};
    sums_->sets.resize(on_device_->size());
    if (on_device_->size() != 0) {
      stream_backend& queue = access::backend(s);
      if (s != owner) wait_for_owner(memory_of(on_device_->view()), queue);
      queue.download(first_element(on_device_->view()), sums_->sets.data(),
                     on_device_->size_bytes());
      queue.synchronize();
    }
    on_device_.reset();
    report_index_fault("stats", owner);
    return sums_;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<summary> sums_ = std::make_shared<summary>();
  std::optional<any_array> on_device_;
};

const dims& pending_statistics::shape() const& noexcept {
  return queued_->shape();
}

std::shared_ptr<const detail::summary> detail::stats_access::sums_of(
    const pending_statistics& pending) {
  return pending.queued_->fetch();
}

statistics pending_statistics::get() const {
  return stats_access::finish(queued_->fetch());
}

pending_statistics stats(const stream& s, const any_const_view& source,
                         const stats_options& options) {
  if (s.is_capturing()) {
    throw unsupported_error{"stats: the stream is being captured; use a stats_plan"};
  }
  if (source.device() == s.device()) {
    return stats_access::make_pending(std::make_shared<queued_stats>(s, source, options));
  }
  if (!source.device().is_cpu()) {
    throw device_error{fmt::format("stats: cannot run on {}, with the source on {}",
                                   s.device().to_string(), source.device().to_string())};
  }
  kept_shape("stats", source.layout(), options);
  any_const_view uploaded = source;
  std::shared_ptr<queued_stats> queued;
  across_bus(s, "stats", {&uploaded, 1}, {}, host_access::scattered,
             [&] { queued = std::make_shared<queued_stats>(s, uploaded, options); });
  return stats_access::make_pending(std::move(queued));
}

struct detail::planned_stats {
  any_const_view source;  ///< Only its layout and device are used.
  dims shape;
  std::optional<fixed_work> work{};  ///< Unless there are no results.
};

stats_plan::stats_plan(restride::device where, const any_const_view& source,
                       const stats_options& options) {
  require_on("stats_plan", "source", source, where);
  const std::shared_ptr<planned_stats> plan{
      new planned_stats{source, kept_shape("stats_plan", source.layout(), options)}};
  if (layout{dtype::uint8, plan->shape}.size() != 0) {
    plan->work.emplace(request{"stats_plan", {}}, [&] {
      return prepare(backend_of(where), problem_of("stats_plan", source.layout(), options));
    });
  }
  plan_ = plan;
}

void stats_plan::operator()(const stream& s, const any_const_view& source,
                            const stats_outputs& outputs) const {
  require_stream_on("stats_plan", s, device());
  require_same("stats_plan", "source", source, plan_->source);
  const field_views fields{outputs.count, outputs.mean, outputs.var,
                           outputs.std,   outputs.min,  outputs.max};
  bool is_wanted = false;
  for (int field = 0; field < kernels::FIELDS; ++field) {
    const std::optional<any_view>& output = fields[field];
    if (!output) continue;
    check_output(field, *output, device(), plan_->shape);
    refuse_overlapping_outputs("the source", source, field, *output);
    for (int earlier = 0; earlier < field; ++earlier) {
      const std::optional<any_view>& other = fields[earlier];
      if (other) refuse_overlapping_outputs(field_names[earlier], *other, field, *output);
    }
    is_wanted = true;
  }
  if (!is_wanted || !plan_->work) return;
  write_fields(s, "stats_plan", source, fields, {},
               [&](const request& call) { plan_->work->submit(s, call); });
}

device stats_plan::device() const noexcept {
  return plan_->source.device();
}

const dims& stats_plan::shape() const& noexcept {
  return plan_->shape;
}

std::string stats_plan::describe() const {
  return fmt::format("statistics of {}, into shape {}\n{}", detail::describe(plan_->source),
                     plan_->shape.to_string(),
                     plan_->work ? plan_->work->describe() : "there are no results");
}

std::ostream& operator<<(std::ostream& out, const stats_plan& plan) {
  return out << plan.describe();
}

void device_read(const stream& s, const any_const_view& source) {
  constexpr std::int64_t vector = kernels::ROW_VECTOR_BYTES;
  const auto message = [&](std::string_view requirement) {
    return fmt::format("device_read: the view must {}, but it is {}", requirement,
                       describe(source));
  };
  if (source.device() != s.device())
    throw device_error{message(fmt::format("be on the stream's {}", s.device().to_string()))};
  if (!source.is_dense()) throw shape_error{message("be dense")};
  const std::int64_t head = -first_element(source).offset & (vector - 1);
  const read_problem read{(source.size_bytes() - head) / vector};
  if (read.vectors <= 0) return;
  memory aligned = memory_of(source);
  aligned.offset += head;
  submit(s, {"device_read", {&aligned, 1}}, plan_key{"read", source},
         [&] { return prepare(backend_of(s.device()), read); });
}

}  // namespace restride
