#include <algorithm>
#include <cmath>
#include <ostream>

#include <fmt/core.h>
#include <restride/array.hpp>
#include <restride/copy.hpp>
#include <restride/error.hpp>

#include "backend/timed_choice.hpp"
#include "ops/calibrate.hpp"
#include "ops/checks.hpp"
#include "plan/common/simplify.hpp"
#include "runtime/route.hpp"
#include "runtime/submit.hpp"

namespace restride {
namespace {

using namespace detail;

bool changes_nothing(const any_const_view& source, const any_view& destination,
                     const copy_options& options) {
  return distance_between(memory_of(source), memory_of(destination)) == 0 &&
         source.dtype() == destination.dtype() && !is_affine(options) &&
         same_steps(source.layout(), destination.layout());
}

std::unique_ptr<prepared_work> prepare_copy(std::string_view operation,
                                            const any_const_view& source,
                                            const any_const_view& destination,
                                            const copy_options& options, bool overlaps,
                                            plan_effort effort = plan_effort::estimate) {
  require_distinct_elements(operation, destination);
  const placed_copy copy = place_copy(source, destination, options);
  const device from = source.device();
  const device to = destination.device();
  device_backend& backend = backend_of(from.is_cpu() ? to : from);
  if (from != to) {
    const bool is_on_bus = (from.is_cpu() || to.is_cpu()) && backend.bus() != nullptr;
    return is_on_bus ? make_host_route(source, destination, copy)
                     : make_transfer_route(from, to, copy);
  }
  if (overlaps) return make_temporary_route(from, copy);
  if (effort == plan_effort::estimate || from.is_cpu()) return prepare(backend, copy);
  return prepare_by_timing(static_cast<gpu_device&>(backend), copy, options);
}

/// Axis `i` of the result is axis `i + shift` of the source, wrapping round.
any_const_view rotate_axes(std::string_view operation, const any_const_view& source, int shift) {
  const int rank = source.rank();
  if (rank == 0) {
    throw shape_error{fmt::format("{}: the source has shape (), so no channel axis", operation)};
  }
  dims axes;
  for (int i = 0; i < rank; ++i) axes.push_back((i + shift + rank) % rank);
  return source.permute(axes);
}

/// `copy`, with errors in the name of `operation`.
void copy_as(std::string_view operation, const stream& s, const any_const_view& source,
             const any_view& destination, const copy_options& options) {
  if (options.calibration) return calibrate(operation, s, source, destination, options);
  check_copy(operation, s.device(), source, destination, options);
  if (destination.size() == 0) return;
  const any_const_view written = destination;
  const bool overlaps = share_bytes(source, written);
  if (overlaps) {
    require_distinct_elements(operation, written);
    if (changes_nothing(source, destination, options)) return;
    if (source.device() != destination.device()) {
      // Managed memory, seen from two devices.
      any_array temporary{s, source.dtype(), source.shape(), uninitialized};
      copy_as(operation, s, source, temporary, {});
      copy_as(operation, s, temporary, destination, options);
      return;
    }
  }
  const auto prepare = [&] { return prepare_copy(operation, source, written, options, overlaps); };
  submit(s, {operation, std::array{operand(source), operand(written)}, std::array{&options}},
         plan_key{"copy", source, written, options, overlaps}, std::ref(prepare));
}

void refuse_overlap(const any_const_view& source, const any_const_view& destination) {
  if (!share_bytes(source, destination)) return;
  throw overlap_error{fmt::format(
      "copy_plan: the source, {}, overlaps the destination, {}, which starts {} bytes after it; "
      "use copy, "
      "which goes through a temporary",
      describe(source), describe(destination), first_element(destination) - first_element(source))};
}

}  // namespace

/// Of the views, only the layouts and devices are used.
struct detail::planned_copy {
  device where;
  any_const_view source;
  any_const_view destination;
  copy_options options;
  std::optional<fixed_work> work{};  ///< Unless there are no elements, or a calibration.
};

void copy(const stream& s, const any_const_view& source, const any_view& destination,
          const copy_options& options) {
  copy_as("copy", s, source, destination, options);
}

void interlace(const stream& s, const any_const_view& planes, const any_view& interlaced,
               const copy_options& options) {
  copy_as("interlace", s, rotate_axes("interlace", planes, 1), interlaced, options);
}

void deinterlace(const stream& s, const any_const_view& interlaced, const any_view& planes,
                 const copy_options& options) {
  copy_as("deinterlace", s, rotate_axes("deinterlace", interlaced, -1), planes, options);
}

void device_memcpy(const stream& s, const any_const_view& source, const any_view& destination) {
  const auto message = [&](std::string_view requirement) {
    return fmt::format(
        "device_memcpy: the views must {}, but the source is {} and the destination is {}",
        requirement, describe(source), describe(destination));
  };
  if (source.device() != s.device() || destination.device() != s.device()) {
    throw device_error{message(fmt::format("be on the stream's {}", s.device().to_string()))};
  }
  if (!source.is_dense() || !destination.is_dense()) throw shape_error{message("be dense")};
  const std::int64_t bytes = source.size_bytes();
  if (bytes != destination.size_bytes()) {
    throw shape_error{message(fmt::format("hold the same number of bytes, not {} and {}", bytes,
                                          destination.size_bytes()))};
  }
  if (bytes == 0) return;
  if (share_bytes(source, destination)) throw overlap_error{message("not overlap")};
  submit_command(s, {"device_memcpy", std::array{operand(source), operand(destination)}},
                 [bytes](const work_call& call) {
                   call.queue->copy_bytes(call.operands[0], call.operands[1], bytes);
                 });
}

copy_plan::copy_plan(restride::device where, const any_const_view& source,
                     const any_view& destination, const copy_options& options, plan_effort effort) {
  if (options.calibration)
    check_calibration("copy_plan", where, source.dtype(), destination, options);
  check_copy("copy_plan", where, source, destination,
             options.calibration ? copy_options{} : options);
  require_distinct_elements("copy_plan", destination);
  refuse_overlap(source, destination);
  const std::shared_ptr<planned_copy> plan{new planned_copy{where, source, destination, options}};
  if (destination.size() != 0 && !options.calibration) {
    plan->work.emplace(
        request{"copy_plan", std::array{operand(source), operand(destination)},
                std::array{&options}},
        [&] { return prepare_copy("copy_plan", source, destination, options, false, effort); });
  }
  plan_ = plan;
}

void copy_plan::operator()(const stream& s, const any_const_view& source,
                           const any_view& destination) const {
  const any_const_view written = destination;
  require_stream_on("copy_plan", s, plan_->where);
  require_same("copy_plan", "source", source, plan_->source);
  require_same("copy_plan", "destination", written, plan_->destination);
  refuse_overlap(source, written);
  if (plan_->options.calibration)
    return calibrate("copy_plan", s, source, destination, plan_->options);
  if (plan_->work)
    plan_->work->submit(s, {"copy_plan", std::array{operand(source), operand(written)},
                            std::array{&plan_->options}});
}

device copy_plan::device() const noexcept {
  return plan_->where;
}

std::string copy_plan::describe() const {
  const auto& [where, source, destination, options, work] = *plan_;
  const std::string views =
      fmt::format("from {}\nto {}\n", detail::describe(source), detail::describe(destination));
  if (options.calibration) return views + "by a calibration, which is planned at the first run";
  if (!work) return views + "nothing to do: there are no elements";
  return fmt::format("{}{}\n{}", views,
                     detail::describe(simplify(source.layout(), destination.layout(), options)),
                     work->describe());
}

std::ostream& operator<<(std::ostream& out, const copy_plan& plan) {
  return out << plan.describe();
}

}  // namespace restride
