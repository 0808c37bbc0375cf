#include "ops/checks.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <restride/error.hpp>

#include "plan/common/overlap.hpp"
#include "plan/common/simplify.hpp"

namespace restride::detail {
namespace {

void check_types(std::string_view operation, dtype source, dtype destination, bool affine) {
  const auto refusal = [&](std::string_view reason) {
    return type_error{fmt::format("{}: cannot convert {} to {}: {}", operation, source.name(),
                                  destination.name(), reason)};
  };
  if (source.is_opaque() || destination.is_opaque()) {
    if (source != destination) {
      throw refusal(
          "restride moves opaque elements without knowing their values; convert them with the "
          "library that made them");
    }
    if (affine) throw refusal("scale and bias do not apply to opaque elements");
  }
  if (source.is_complex() && !destination.is_complex()) {
    throw refusal("the imaginary part would be lost; view it as pairs with components");
  }
}

void check_channels(std::string_view operation, const dims& shape, const copy_options& options) {
  const int axis = options.channel_axis.value_or(0);
  if (options.channel_axis && (axis < -shape.size() || axis >= shape.size())) {
    throw range_error{fmt::format("{}: channel_axis {} is out of range for shape {}", operation,
                                  axis, shape.to_string())};
  }
  const auto check_count = [&](std::string_view name, std::int64_t count) {
    if (count <= 1) return;
    if (!options.channel_axis) {
      throw argument_error{fmt::format("{}: {} has {} values, but no channel_axis is given",
                                       operation, name, count)};
    }
    const std::int64_t extent = shape[axis < 0 ? axis + shape.size() : axis];
    if (count != extent) {
      throw shape_error{fmt::format("{}: {} has {} values, but channel_axis {} of shape {} has {}",
                                    operation, name, count, axis, shape.to_string(), extent)};
    }
  };
  check_count("scale", std::ssize(options.scale));
  check_count("bias", std::ssize(options.bias));
}

void check_devices(std::string_view operation, device where, device source, device destination) {
  if (where == source || where == destination || (source.is_cpu() && destination.is_cpu())) return;
  throw device_error{
      fmt::format("{}: cannot run on {}, with the source on {} and the destination on {}",
                  operation, where.to_string(), source.to_string(), destination.to_string())};
}

[[noreturn]] void refuse_device(std::string_view operation, std::string_view role, device place,
                                device where) {
  throw device_error{fmt::format("{}: the {} is on {}, but the work is to be done on {}", operation,
                                 role, place.to_string(), where.to_string())};
}

}  // namespace

void check_conversion(std::string_view operation, dtype source, dtype destination,
                      const dims& shape, const copy_options& options) {
  if (options.calibration) {
    throw argument_error{
        fmt::format("{}: a scale, bias, mean or std has many values, but no channel_axis is given. "
                    "Arrays broadcast only in copy, rearrange, joins, roll and unpack",
                    operation)};
  }
  check_types(operation, source, destination, is_affine(options));
  check_channels(operation, shape, options);
}

void require_same_shape(std::string_view operation, const dims& source, const dims& destination) {
  if (source == destination) return;
  throw shape_error{fmt::format("{}: the source has shape {} but the destination has shape {}",
                                operation, source.to_string(), destination.to_string())};
}

void check_copy(std::string_view operation, device where, const any_const_view& source,
                const any_view& destination, const copy_options& options) {
  require_same_shape(operation, source.shape(), destination.shape());
  check_conversion(operation, source.dtype(), destination.dtype(), destination.shape(), options);
  check_devices(operation, where, source.device(), destination.device());
  if (!options.late || source.device() == destination.device()) return;
  throw unsupported_error{
      fmt::format("{}: in a graph, a copy between devices cannot read its scale or bias from a GPU",
                  operation)};
}

void require_on(std::string_view operation, std::string_view role, const any_const_view& elements,
                device where) {
  if (elements.device() != where) refuse_device(operation, role, elements.device(), where);
}

bool require_reachable(std::string_view operation, device where,
                       std::initializer_list<std::pair<std::string_view, device>> arrays) {
  const auto here = static_cast<std::size_t>(
      std::ranges::count(arrays, where, &std::pair<std::string_view, device>::second));
  for (const auto& [role, place] : arrays) {
    if (place != where && (here == 0 || !place.is_cpu()))
      refuse_device(operation, role, place, where);
  }
  return here != arrays.size();
}

void require_stream_on(std::string_view operation, const stream& s, device planned) {
  if (s.device() == planned) return;
  throw device_error{fmt::format("{}: the stream is on {}, but the plan is for {}", operation,
                                 s.device().to_string(), planned.to_string())};
}

void require_same(std::string_view operation, std::string_view role, const any_const_view& given,
                  const any_const_view& planned) {
  const auto message = [&] {
    return fmt::format("{}: the {} is {}, but the plan is for {}", operation, role, describe(given),
                       describe(planned));
  };
  if (given.device() != planned.device()) throw device_error{message()};
  if (given.dtype() != planned.dtype()) throw type_error{message()};
  if (given.shape() != planned.shape() ||
      (given.size() != 0 && !same_steps(given.layout(), planned.layout())))
    throw shape_error{message()};
}

void require_distinct_elements(std::string_view operation, const any_const_view& destination) {
  if (destination.size() == 0 || !may_overlap_itself(destination.layout())) return;
  throw overlap_error{
      fmt::format("{}: the destination, {}, overlaps itself", operation, describe(destination))};
}

bool share_bytes(const any_const_view& a, const any_const_view& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const auto distance = distance_between(memory_of(a), memory_of(b));
  return distance && may_overlap(a.layout(), b.layout(), *distance);
}

void require_disjoint(std::string_view operation, std::string_view role,
                      const any_const_view& elements, const any_const_view& destination) {
  if (!share_bytes(elements, destination)) return;
  throw overlap_error{fmt::format("{}: the {}, {}, overlaps the destination, {}", operation, role,
                                  describe(elements), describe(destination))};
}

}  // namespace restride::detail
