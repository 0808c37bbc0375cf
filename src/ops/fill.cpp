// Fills and pads.

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstring>
#include <optional>
#include <span>

#include <fmt/core.h>
#include <restride/array.hpp>
#include <restride/detail/rehearsal.hpp>
#include <restride/error.hpp>
#include <restride/fill.hpp>

#include "ops/batch.hpp"
#include "ops/checks.hpp"
#include "ops/mapped.hpp"
#include "plan/common/simplify.hpp"
#include "platform/arithmetic.hpp"
#include "runtime/staging.hpp"

namespace restride {
namespace {

using namespace detail;
using raw_element = std::vector<std::byte>;

/// Converts one element on the host.
void convert(dtype from, const void* source, dtype to, void* destination) {
  const rehearsal real{false};
  copy(internal_stream(device::cpu()), host_view(source, {from, {}}),
       host_view(destination, {to, {}}));
}

/// A float may round the value. No type may saturate it, overflow, or lose a NaN, and an integer
/// must give it back exactly.
void require_to_hold(std::string_view operation, const fill_value& value, dtype type,
                     const raw_element& element) {
  std::complex<double> given;
  std::complex<double> held;
  convert(value.dtype(), value.data(), dtype::complex128, &given);
  convert(type, element.data(), dtype::complex128, &held);
  const bool is_whole = type.is_integer() || type == dtype::boolean;
  const auto is_kept = [&](double wanted, double got) {
    if (!std::isfinite(wanted)) return std::isnan(wanted) ? std::isnan(got) : got == wanted;
    // From 464 on, e4m3 would round to a number that it lacks.
    return is_whole                       ? got == wanted
           : type == dtype::float8_e4m3fn ? std::abs(wanted) <= 464
                                          : std::isfinite(got);
  };
  bool holds = is_kept(given.real(), held.real()) && is_kept(given.imag(), held.imag());
  if (holds && is_whole) {  // float64 cannot tell the largest integers apart.
    const bool is_past_end =
        type.size() == 8 && given.real() == (type.is_signed_integer() ? 0x1p63 : 0x1p64);
    raw_element back(value.dtype().size());
    convert(type, element.data(), value.dtype(), back.data());
    holds = value.dtype().is_integer() ? std::memcmp(back.data(), value.data(), back.size()) == 0
                                       : !is_past_end;
  }
  if (holds) return;
  throw argument_error{
      fmt::format("{}: {} cannot hold the value {}", operation, type.name(), given.real())};
}

/// The value as one element of `type`.
raw_element element_from(std::string_view operation, const fill_value& value, dtype type) {
  const std::span given{static_cast<const std::byte*>(value.data()),
                        static_cast<std::size_t>(value.dtype().size())};
  if (value.dtype() == type) return {given.begin(), given.end()};
  raw_element element(type.size());
  const auto is_clear = [](std::byte next) { return next == std::byte{}; };
  const auto has_zero = [](dtype some) { return some != dtype::float8_e8m0fnu; };
  if (!value.dtype().is_opaque() && !value.dtype().is_complex() && has_zero(value.dtype()) &&
      has_zero(type) && std::ranges::all_of(given, is_clear))
    return element;
  if (type.is_opaque()) {
    throw type_error{fmt::format("{}: the value is {}, but {} takes only its own type, or 0",
                                 operation, value.dtype().name(), type.name())};
  }
  check_conversion(operation, value.dtype(), type, {}, {});
  convert(value.dtype(), value.data(), type, element.data());
  require_to_hold(operation, value, type, element);
  return element;
}

/// The fewest bytes, a power of two up to 16, that `element` repeats; or else all.
std::int64_t period_of(const raw_element& element) {
  for (std::int64_t period = 1; period <= 16 && std::ssize(element) % period == 0; period *= 2) {
    if (std::equal(element.begin() + period, element.end(), element.begin())) return period;
  }
  return std::ssize(element);
}

struct constant_values {
  constant_values(std::string_view operation, std::span<const fill_value> values, dtype type) {
    for (const fill_value& value : values) {
      const raw_element element = element_from(operation, value, type);
      elements.insert(elements.end(), element.begin(), element.end());
    }
    layout = {values.empty() ? 0 : type.size(), values.size() > 1};
    // Only these can be long, and they are never converted.
    if (type.is_opaque() && values.size() == 1) elements.resize(layout.bytes = period_of(elements));
  }

  raw_element elements;
  constant_layout layout;
};

void check_padding(const dims& inner, const dims& outer, const dims& before) {
  if (inner.size() != outer.size() || (!before.empty() && before.size() != outer.size())) {
    throw shape_error{fmt::format(
        "pad: the source has shape {}, the destination {} and before is {}: their ranks differ",
        inner.to_string(), outer.to_string(), before.to_string())};
  }
  for (int axis = 0; axis < outer.size(); ++axis) {
    const std::int64_t start = before.empty() ? 0 : before[axis];
    if (start >= 0 && start <= outer[axis] - inner[axis]) continue;
    throw range_error{
        fmt::format("pad: a source of shape {} from index {} of axis {} does not fit shape {}",
                    inner.to_string(), start, axis, outer.to_string())};
  }
}

void check_values(std::size_t count, const dims& shape, const copy_options& options) {
  if (count <= 1) return;
  if (!options.channel_axis)
    throw argument_error{fmt::format("pad: there are {} values, but no channel_axis", count)};
  const std::int64_t extent = shape[modulo(*options.channel_axis, shape.size())];
  if (std::cmp_equal(count, extent)) return;
  throw shape_error{fmt::format("pad: there are {} values, but channel_axis {} of shape {} has {}",
                                count, *options.channel_axis, shape.to_string(), extent)};
}

/// The same scales and biases, by the destination's channels.
copy_options padded_options(copy_options options, const mapped_axis& channels) {
  for (std::vector<double>* values : {&options.scale, &options.bias}) {
    if (values->size() <= 1) continue;
    std::vector<double> padded(channels.extent);
    for (std::int64_t i = 0; i < channels.extent; ++i)
      padded[i] = (*values)[std::max<std::int64_t>(run_from(channels, i).source_index, 0)];
    *values = std::move(padded);
  }
  return options;
}

/// A pad that has been checked.
struct padding {
  any_const_view source;
  any_view destination;
  dims before;
  index_rule rule;
  std::span<const fill_value> values;
  copy_options options;

  [[nodiscard]] int channel_axis() const {
    return options.channel_axis ? static_cast<int>(modulo(*options.channel_axis, source.rank()))
                                : -1;
  }
};

void submit_padding(const stream& s, padding call) {
  if (call.destination.size() == 0) return;
  const constant_values constants{"pad", call.values, call.destination.dtype()};
  const bool has_source = call.source.size() != 0;
  if (!has_source && call.destination.device() != s.device() && !rehearsal::is_on()) {
    s.synchronize();
    return submit_padding(internal_stream(device::cpu()), call);
  }
  if (!has_source) call.options = {.channel_axis = call.options.channel_axis};
  std::array<index_map, max_rank> maps;
  for (int axis = 0; has_source && axis < call.source.rank(); ++axis) {
    const mapped_axis padded{
        {call.rule, call.before[axis]}, call.destination.extent(axis), call.source.extent(axis)};
    if (padded.before == 0 && padded.extent == padded.reach) continue;
    maps[axis] = padded;
    if (axis == call.channel_axis()) call.options = padded_options(call.options, padded);
  }
  submit_mapped(s, {"pad",
                    {&call.source, has_source ? 1U : 0U},
                    call.destination,
                    std::span{maps}.first(call.source.rank()),
                    call.options,
                    constants.elements,
                    constants.layout});
}

/// A view like the destination, with the axes from `first` on cut to where the source goes.
any_view inside_of(const padding& call, any_view inside, int first) {
  for (int axis = first; axis < inside.rank(); ++axis)
    inside = inside.slice(axis, call.before[axis], call.before[axis] + call.source.extent(axis));
  return inside;
}

bool is_in_place(const padding& call) {
  if (call.source.size() == 0 || call.source.dtype() != call.destination.dtype() ||
      is_affine(call.options) || call.source.device() != call.destination.device())
    return false;
  const any_const_view inside = inside_of(call, call.destination, 0);
  return distance_between(memory_of(call.source), memory_of(inside)) == 0 &&
         same_steps(call.source.layout(), inside.layout());
}

void fill_margins(const stream& s, padding call) {
  // A value that is refused must be so before the first margin is written.
  const constant_values checked{"pad", call.values, call.destination.dtype()};
  for (int axis = 0; axis < call.source.rank(); ++axis) {
    const auto part = [&](std::int64_t begin, std::int64_t end) {
      padding cut = call;
      cut.destination = call.destination.slice(axis, begin, end);
      if (axis == call.channel_axis() && call.values.size() > 1)
        cut.values = call.values.subspan(begin, end - begin);
      return cut;
    };
    const std::int64_t end = call.before[axis] + call.source.extent(axis);
    for (padding margin : {part(0, call.before[axis]), part(end, call.destination.extent(axis))}) {
      margin.source = call.source.slice(axis, 0, 0);
      submit_padding(s, margin);
    }
    call = part(call.before[axis], end);
  }
}

/// Each run of an axis's margins is a copy. One batch takes their products for as many axes as it
/// can.
void repeat_into_margins(const stream& s, const padding& call) {
  constexpr std::size_t most_pairs = 256;
  struct box {
    any_view source;
    any_view destination;
  };
  // The first box is the source itself.
  std::vector<box> boxes{{inside_of(call, call.destination, 0), call.destination}};
  for (int axis = 0; axis < call.source.rank(); ++axis) {
    const mapped_axis padded{
        {call.rule, call.before[axis]}, call.destination.extent(axis), call.source.extent(axis)};
    const std::int64_t inner_end = padded.before + padded.reach;
    const std::size_t count = boxes.size();
    for (std::int64_t i = 0, end = 0; i < padded.extent; i = end) {
      const margin_run run = i == padded.before ? margin_run{inner_end, 0, 1} : run_from(padded, i);
      end = std::min(run.end, i < padded.before ? padded.before : padded.extent);
      const std::int64_t first =
          run.source_index + std::min<std::int64_t>(run.step, 0) * (end - i - 1);
      for (std::size_t k = 0; i != padded.before && k < count; ++k) {
        const any_view read =
            boxes[k].source.slice(axis, first, first + (run.step == 0 ? 1 : end - i));
        boxes.push_back(
            {run.step < 0 ? read.flip(axis) : read, boxes[k].destination.slice(axis, i, end)});
      }
    }
    for (std::size_t k = 0; k < count; ++k)
      boxes[k].destination = boxes[k].destination.slice(axis, padded.before, inner_end);
    if (boxes.size() * 3 <= most_pairs && axis + 1 < call.source.rank()) continue;
    std::vector<copy_pair> pairs;
    for (const box& next : std::span{boxes}.subspan(1)) {
      const any_view written = inside_of(call, next.destination, axis + 1);
      pairs.push_back({next.source.broadcast(written.shape()), written});
    }
    if (!pairs.empty()) copy_checked_pairs(s, "pad", pairs);
    boxes = {{inside_of(call, call.destination, axis + 1), call.destination}};
  }
}

void check_and_pad(const stream& s, padding call) {
  const dims& outer = call.destination.shape();
  check_padding(call.source.shape(), outer, call.before);
  // Another GPU's source comes over as an ordinary copy.
  const bool is_from_other_gpu =
      !call.source.device().is_cpu() && call.source.device() != s.device();
  require_reachable("pad", s.device(),
                    {{"destination", call.destination.device()},
                     {"source", is_from_other_gpu ? device::cpu() : call.source.device()}});
  require_distinct_elements("pad", call.destination);
  while (call.before.size() < outer.size()) call.before.push_back(0);
  const bool stays = is_in_place(call);
  if (!stays && share_bytes(call.source, call.destination)) {
    throw overlap_error{fmt::format(
        "pad: the source, {}, overlaps the destination, {}; to pad in place it must be the part "
        "that starts at `before`, which is {}, with no cast or scale",
        describe(call.source), describe(call.destination), call.before.to_string())};
  }
  check_conversion("pad", call.source.dtype(), call.destination.dtype(), call.source.shape(),
                   call.options);
  check_values(call.values.size(), outer, call.options);
  if (call.rule != index_rule::constant && call.source.size() == 0 &&
      call.destination.size() != 0) {
    throw shape_error{fmt::format("pad: the source has shape {}, and so no element to repeat",
                                  call.source.shape().to_string())};
  }
  if (stays)
    return call.rule == index_rule::constant ? fill_margins(s, call) : repeat_into_margins(s, call);
  std::optional<any_array> nearer;
  if (is_from_other_gpu && !rehearsal::is_on()) {
    copy(s, call.source,
         nearer.emplace(s, call.source.dtype(), call.source.shape(), uninitialized));
    call.source = *nearer;
  }
  submit_padding(s, call);
}

}  // namespace

void fill(const stream& s, const any_view& destination, const fill_value& value) {
  require_on("fill", "destination", destination, s.device());
  require_distinct_elements("fill", destination);
  const constant_values constant{"fill", {&value, 1}, destination.dtype()};
  if (destination.size() == 0) return;
  const std::array<index_map, max_rank> maps;
  submit_mapped(s, {"fill",
                    {},
                    destination,
                    std::span{maps}.first(destination.rank()),
                    {},
                    constant.elements,
                    constant.layout});
}

void pad(const stream& s, const any_const_view& source, const any_view& destination,
         const dims& before, const fill_value& value, const copy_options& options) {
  check_and_pad(s, {source, destination, before, index_rule::constant, {&value, 1}, options});
}

void pad(const stream& s, const any_const_view& source, const any_view& destination,
         const dims& before, const std::vector<fill_value>& values, const copy_options& options) {
  check_and_pad(s, {source, destination, before, index_rule::constant, values, options});
}

void pad(const stream& s, const any_const_view& source, const any_view& destination,
         const dims& before, pad_mode mode, const copy_options& options) {
  constexpr std::array rules{index_rule::constant, index_rule::edge, index_rule::reflect,
                             index_rule::wrap};
  const fill_value zero = 0;
  check_and_pad(s, {source,
                    destination,
                    before,
                    rules.at(static_cast<int>(mode)),
                    {&zero, mode == pad_mode::constant ? 1U : 0U},
                    options});
}

}  // namespace restride
