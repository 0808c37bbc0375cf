#include "ops/calibrate.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <restride/array.hpp>
#include <restride/detail/late_values.hpp>
#include <restride/detail/rehearsal.hpp>
#include <restride/error.hpp>

#include "backend/prepare.hpp"
#include "ops/checks.hpp"
#include "ops/crossing.hpp"
#include "plan/calibrate/calibration_problem.hpp"
#include "plan/common/simplify.hpp"
#include "runtime/staging.hpp"
#include "runtime/submit.hpp"

namespace restride::detail {
namespace {

constexpr std::array value_names{"scale", "bias", "mean", "std"};
/// A table of so many channels stays in a cache, and the copy kernels take any layout at full
/// speed.
constexpr std::int64_t most_tabled_channels = 4096;

std::array<const number_or_array*, late_values::count> values_of(const calibration& by) {
  return {&by.scale, &by.bias, &by.mean, &by.deviation};
}

template <class Visit>
void for_each_array(const calibration& by, const Visit& visit) {
  for (int i = 0; const number_or_array* value : values_of(by)) {
    if (const auto* array = std::get_if<any_const_view>(value)) visit(value_names.at(i), *array);
    ++i;
  }
}

bool broadcasts(const dims& from, const dims& to) {
  const int added = to.size() - from.size();
  for (int axis = 0; added >= 0 && axis < from.size(); ++axis) {
    if (from[axis] != 1 && from[axis] != to[added + axis]) return false;
  }
  return added >= 0;
}

/// The one axis along which the arrays vary, counted from the last, if it is short.
std::optional<int> only_short_axis(const calibration& by) {
  std::optional<int> found;
  for (const number_or_array* value : values_of(by)) {
    const auto* const array = std::get_if<any_const_view>(value);
    for (int axis = -1; array != nullptr && axis >= -array->rank(); --axis) {
      if (array->extent(axis) == 1) continue;
      if (found.value_or(axis) != axis || array->extent(axis) > most_tabled_channels) return {};
      found = axis;
    }
  }
  return found;
}

/// The same options, by channel. A GPU reads its own arrays late, and the host reads its own now.
std::optional<copy_options> as_channels(const stream& s, bool is_within_device,
                                        const copy_options& options) {
  const std::optional<int> axis = only_short_axis(*options.calibration);
  if (!axis) return {};
  late_values values;
  bool is_late = false;
  for (int i = 0; const number_or_array* value : values_of(*options.calibration)) {
    std::vector<double>& numbers = values.on_host[i++];
    if (const auto* number = std::get_if<double>(value)) numbers = {*number};
    const auto* const array = std::get_if<any_const_view>(value);
    if (array == nullptr) continue;
    numbers.resize(array->size());
    if (!array->device().is_cpu()) {
      if (!is_within_device || memory_of(*array).is_owned) return {};
      values.on_device[i - 1] = array->reshape({-1});
      is_late = true;
    } else if (!s.device().is_cpu() && locate(s, "copy", *array) != host_memory::pageable) {
      return {};  // Queued work may yet write it.
    } else {
      if (s.is_capturing()) return {};
      copy(internal_stream(device::cpu()), *array,
           host_view(static_cast<void*>(numbers.data()), {dtype::float64, array->shape()}));
    }
  }
  const auto& [scale, bias, mean, deviation] = values.on_host;
  const copy_options plain{scale, bias, axis, options.rounding};
  return is_late ? with_late_values(plain, values) : folded(plain, mean, deviation);
}

void submit_calibration(std::string_view operation, const stream& s,
                        std::span<const any_const_view> read, const any_const_view& destination,
                        const copy_options& options) {
  constexpr std::array<double, late_values::count> absent{1, -0.0, 0, 1};
  std::array numbers = absent;
  std::array<std::optional<layout>, late_values::count> arrays;
  std::array<memory, 2 + late_values::count> operands;
  operands.fill(operand(read[0]));
  operands[1] = operand(destination);
  plan_key key{"calibrate", read[0], destination, options};
  const any_const_view* next = &read[0];
  for (int i = 0; const number_or_array* value : values_of(*options.calibration)) {
    key.add(value->index());
    if (const auto* number = std::get_if<double>(value)) numbers[i] = *number;
    if (std::holds_alternative<any_const_view>(*value)) {
      key.add(*++next);
      operands[2 + i] = operand(*next);
      arrays[i] = next->layout().broadcast(destination.shape());
    }
    ++i;
  }
  const auto prepare_work = [&] {
    return prepare(backend_of(s.device()),
                   simplify_calibration(read[0].layout(), destination.layout(), arrays, options));
  };
  submit(s, {operation, operands, {}, std::as_bytes(std::span{numbers})}, key,
         std::ref(prepare_work));
}

}  // namespace

void check_broadcasts(std::string_view operation, dtype source, const layout& destination,
                      const copy_options& options) {
  if (!options.scale.empty() || !options.bias.empty() || options.channel_axis)
    throw argument_error{fmt::format(
        "{}: a calibration takes the place of scale, bias and channel_axis", operation)};
  check_conversion(operation, source, destination.dtype(), destination.shape(), {.scale = {1}});
  if (source.is_complex())
    throw type_error{fmt::format(
        "{}: for complex elements, many scales or biases need a channel_axis", operation)};
  for_each_array(*options.calibration, [&](std::string_view name, const any_const_view& array) {
    if (array.dtype().is_complex() || array.dtype().is_opaque())
      throw type_error{fmt::format("{}: {} must hold real numbers, not {}", operation, name,
                                   array.dtype().name())};
    if (!broadcasts(array.shape(), destination.shape())) {
      throw shape_error{fmt::format(
          "{}: {} has shape {}, which does not broadcast to {}, and no channel_axis is given",
          operation, name, array.shape().to_string(), destination.shape().to_string())};
    }
  });
}

void check_calibration(std::string_view operation, device where, dtype source,
                       const any_const_view& destination, const copy_options& options) {
  check_broadcasts(operation, source, destination.layout(), options);
  require_distinct_elements(operation, destination);
  for_each_array(*options.calibration, [&](std::string_view name, const any_const_view& array) {
    if (!array.device().is_cpu()) require_on(operation, name, array, where);
    require_disjoint(operation, name, array, destination);
  });
}

calibration cut_to_block(calibration by, const dims& origin, const dims& extents) {
  for (number_or_array* value : {&by.scale, &by.bias, &by.mean, &by.deviation}) {
    auto* const array = std::get_if<any_const_view>(value);
    for (int axis = 0; array != nullptr && axis < array->rank(); ++axis) {
      const int own = origin.size() - array->rank() + axis;
      if (array->extent(axis) != 1)
        *array = array->slice(axis, origin[own], origin[own] + extents[own]);
    }
  }
  return by;
}

void calibrate(std::string_view operation, const stream& s, const any_const_view& source,
               const any_view& destination, const copy_options& options) {
  require_same_shape(operation, source.shape(), destination.shape());
  check_calibration(operation, s.device(), source.dtype(), destination, options);
  if (!source.device().is_cpu()) require_on(operation, "source", source, s.device());
  if (!destination.device().is_cpu()) require_on(operation, "destination", destination, s.device());
  if (destination.size() == 0 || rehearsal::is_on()) return;
  const bool is_within_device = source.device() == s.device() && destination.device() == s.device();
  if (const std::optional<copy_options> by_channel = as_channels(s, is_within_device, options))
    return copy(s, source, destination, *by_channel);

  std::vector read{source};
  std::optional<any_array> temporary;
  const bool is_in_place = distance_between(memory_of(source), memory_of(destination)) == 0 &&
                           source.dtype().size() == destination.dtype().size() &&
                           same_steps(source.layout(), destination.layout());
  if (!is_in_place && share_bytes(source, destination)) {
    read[0] = temporary.emplace(s, source.dtype(), source.shape(), uninitialized);
    copy(s, source, *temporary);
  }
  for_each_array(*options.calibration, [&](std::string_view /*name*/, const any_const_view& array) {
    read.push_back(array);
  });
  any_view written = destination;
  const auto work = [&] { submit_calibration(operation, s, read, written, options); };
  s.device().is_cpu() ? work()
                      : across_bus(s, operation, read, {&written, 1}, host_access::scattered, work);
}

void calibrate_result(std::string_view operation, const stream& s, dtype source,
                      const any_view& destination, const copy_options& options,
                      const std::function<void(const any_view&, const copy_options&)>& work) {
  check_calibration(operation, s.device(), source, destination, options);
  if (rehearsal::is_on() || destination.size() == 0) return work(destination, {.scale = {1}});
  if (const std::optional<copy_options> by_channel = as_channels(s, false, options))
    return work(destination, *by_channel);
  any_array result{s, source, destination.shape(), uninitialized};
  work(result, {});
  calibrate(operation, s, result, destination, options);
}

}  // namespace restride::detail
