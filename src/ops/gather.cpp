#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <utility>

#include <fmt/core.h>
#include <restride/error.hpp>
#include <restride/gather.hpp>

#include "backend/prepare.hpp"
#include "core/axis.hpp"
#include "ops/checks.hpp"
#include "plan/gather/indexed_copy.hpp"
#include "runtime/submit.hpp"

namespace restride {
namespace {

using namespace detail;
using i64 = std::int64_t;

struct indexed_call {
  std::string_view operation;
  bool scatters;
  any_const_view source;
  any_view destination;
  int axis;
  any_const_view indices;
  copy_options options;

  [[nodiscard]] i64 indexed_extent() const {
    return scatters ? destination.extent(axis) : source.extent(axis);
  }
  [[nodiscard]] bool has_channels_on_axis() const {
    return (options.scale.size() > 1 || options.bias.size() > 1) &&
           resolve_axis(operation, options.channel_axis.value_or(0), source.rank()) == axis;
  }
};

/// The same first element and strides, with another extent on one axis and no step along it.
layout with_extent(const layout& elements, int axis, i64 extent) {
  dims shape = elements.shape();
  dims strides = elements.strides();
  shape[axis] = extent;
  strides[axis] = 0;
  return {elements.dtype(), shape, strides, elements.offset()};
}

void check_shapes(const indexed_call& call) {
  if (!call.indices.dtype().is_integer()) {
    throw type_error{fmt::format("{}: the indices are {}, not integers", call.operation,
                                 call.indices.dtype().name())};
  }
  if (call.indices.rank() != 1) {
    throw shape_error{fmt::format("{}: the indices have shape {}, but must have one axis",
                                  call.operation, call.indices.shape().to_string())};
  }
  dims wanted = call.scatters ? call.destination.shape() : call.source.shape();
  wanted[call.axis] = call.indices.size();
  const dims& given = call.scatters ? call.source.shape() : call.destination.shape();
  if (given == wanted) return;
  throw shape_error{fmt::format(
      "{}: the source has shape {} and the destination {}, but with {} indices on axis {} the {} "
      "must have shape {}",
      call.operation, call.source.shape().to_string(), call.destination.shape().to_string(),
      call.indices.size(), call.axis, call.scatters ? "source" : "destination",
      wanted.to_string())};
}

void check_call(const indexed_call& call, device where) {
  check_shapes(call);
  require_on(call.operation, "source", call.source, where);
  require_on(call.operation, "destination", call.destination, where);
  if (!call.indices.device().is_cpu())
    require_on(call.operation, "index list", call.indices, where);
  const layout stretched =
      with_extent(call.source.layout(), call.axis, call.destination.extent(call.axis));
  check_copy(call.operation, where, make_view<any_const_view>(memory_of(call.source), stretched),
             call.destination, call.options);
  require_distinct_elements(call.operation, call.destination);
  require_disjoint(call.operation, "source", call.source, call.destination);
  // A host list is read before anything is written.
  if (!call.indices.device().is_cpu()) {
    require_disjoint(call.operation, "index list", call.indices, call.destination);
  }
}

void refuse_repeats(const indexed_call& call, const std::vector<i64>& indices) {
  std::vector<i64> sorted = indices;
  std::ranges::sort(sorted);
  const auto repeated = std::ranges::adjacent_find(sorted);
  if (repeated == sorted.end()) return;
  const auto first = std::ranges::find(indices, *repeated);
  throw overlap_error{fmt::format(
      "{}: index {} is repeated, at positions {} and {}", call.operation, *repeated,
      first - indices.begin(), std::find(first + 1, indices.end(), *repeated) - indices.begin())};
}

std::vector<i64> read_host_indices(const indexed_call& call) {
  std::vector<i64> indices(call.indices.size());
  if (indices.empty()) return indices;
  const dtype type = call.indices.dtype();
  const auto* const first = static_cast<const std::byte*>(call.indices.data());
  const i64 stride = call.indices.stride(0);
  const i64 extent = call.indexed_extent();
  const i64 lowest = type.is_signed_integer() && !call.scatters ? -extent : 0;
  const i64 spare_bits = 64 - 8 * type.size();
  for (i64 position = 0; position < std::ssize(indices); ++position) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, first + position * stride, type.size());
    const i64 index = type.is_signed_integer() ? static_cast<i64>(bits << spare_bits) >> spare_bits
                                               : static_cast<i64>(bits);
    if (index < lowest || index >= extent) {
      throw range_error{fmt::format(
          "{}: index {}, at position {}, is out of range for axis {}, whose extent is {}",
          call.operation, type.is_signed_integer() ? std::to_string(index) : std::to_string(bits),
          position, call.axis, extent)};
    }
    indices[position] = index < 0 ? index + extent : index;
  }
  if (call.scatters) refuse_repeats(call, indices);
  return indices;
}

indexed_copy problem_of(const indexed_call& call, std::span<const memory> operands) {
  const bool is_listed = call.has_channels_on_axis();
  const copy_options one_channel{.scale = {1}, .rounding = call.options.rounding};
  indexed_copy copy{
      .slice = {simplify(with_extent(call.source.layout(), call.axis, 1),
                         with_extent(call.destination.layout(), call.axis, 1),
                         is_listed ? one_channel : call.options),
                first_element(operands[0]).alignment(), first_element(operands[1]).alignment()},
      .scatters = call.scatters,
      .has_listed_channels = is_listed,
      .count = call.indices.size(),
      .extent = call.indexed_extent(),
      .source_stride = call.source.stride(call.axis),
      .destination_stride = call.destination.stride(call.axis),
      .walk_stride = std::abs(call.destination.stride(call.axis))};
  if (is_listed) {
    copy.slice.problem.channels.resize(call.destination.extent(call.axis));
    std::iota(copy.slice.problem.channels.begin(), copy.slice.problem.channels.end(), 0);
  }
  if (!call.indices.device().is_cpu()) {
    copy.list = list_place::device;
    copy.index_type = call.indices.dtype();
    copy.index_stride = call.indices.stride(0);
    copy.index_alignment = first_element(call.indices).alignment();
  }
  return copy;
}

void submit_indexed(const stream& s, const indexed_call& call,
                    const std::vector<i64>& host_indices) {
  const any_const_view destination = call.destination;
  // A side with no elements has no memory to give the kernel, which will find every index out of
  // range.
  std::array operands{operand(call.source.size() == 0 ? destination : call.source),
                      operand(destination.size() == 0 ? call.source : destination), memory{}};
  plan_key key{"indexed", call.scatters, call.axis, call.source, destination, call.options};
  if (!call.indices.device().is_cpu()) {
    operands[2] = operand(call.indices);
    key.add(call.indices);
  }
  const auto prepare = [&] {
    return detail::prepare(backend_of(s.device()), problem_of(call, operands));
  };
  submit(
      s,
      {call.operation, operands, std::array{&call.options}, std::as_bytes(std::span{host_indices})},
      key, std::ref(prepare));
}

/// The real or the imaginary parts, of which only the real ones get the bias.
indexed_call part_of(indexed_call call, int part) {
  const auto take = [&]<class View>(const View& whole) -> View {
    const dtype real = whole.dtype().part();
    return make_view<View>(memory_of(whole),
                           layout{real, whole.shape(), whole.strides(), part * real.size()});
  };
  call.source = take(call.source);
  call.destination = take(call.destination);
  if (part == 1) call.options.bias = {-0.0};
  return call;
}

void run(const stream& s, indexed_call call) {
  call.axis = resolve_axis(call.operation, call.axis,
                           call.scatters ? call.destination.rank() : call.source.rank());
  check_call(call, s.device());
  std::vector<i64> indices;
  if (call.indices.device().is_cpu()) indices = read_host_indices(call);
  if ((call.scatters ? call.source.size() : call.destination.size()) == 0) return;

  // An entry of the list has one scale and bias, and a complex element would need two.
  if (call.source.dtype().is_complex() && call.has_channels_on_axis() &&
      !call.options.bias.empty()) {
    for (const int part : {0, 1}) submit_indexed(s, part_of(call, part), indices);
  } else {
    submit_indexed(s, call, indices);
  }
}

any_const_view view_of(const std::vector<i64>& indices) {
  return host_view(static_cast<const void*>(indices.data()), {dtype::int64, {indices.size()}});
}

}  // namespace

void gather(const stream& s, const any_const_view& source, const any_view& destination,
            const any_const_view& indices, int axis, const copy_options& options) {
  run(s, {"gather", false, source, destination, axis, indices, options});
}

void gather(const stream& s, const any_const_view& source, const any_view& destination,
            const std::vector<i64>& indices, int axis, const copy_options& options) {
  gather(s, source, destination, view_of(indices), axis, options);
}

void scatter(const stream& s, const any_const_view& source, const any_view& destination,
             const any_const_view& indices, int axis, const copy_options& options) {
  run(s, {"scatter", true, source, destination, axis, indices, options});
}

void scatter(const stream& s, const any_const_view& source, const any_view& destination,
             const std::vector<i64>& indices, int axis, const copy_options& options) {
  scatter(s, source, destination, view_of(indices), axis, options);
}

}  // namespace restride
