// Bins are statistics over a view in which each axis is split in two.

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>
#include <restride/bin.hpp>
#include <restride/error.hpp>

#include "ops/checks.hpp"
#include "ops/crossing.hpp"
#include "ops/summary.hpp"
#include "platform/arithmetic.hpp"
#include "runtime/staging.hpp"

namespace restride {
namespace {

using namespace detail;

void check_bin_types(dtype source, dtype result) {
  for (const dtype type : {source, result}) {
    if (type.is_complex() || type.is_opaque())
      throw type_error{fmt::format("bin: the elements must be real numbers, not {}", type.name())};
  }
  if (source.is_integer() && source.size() == 8 && result.is_integer()) {
    throw type_error{
        fmt::format("bin: {} is binned in float64, which would round it. Ask for float64, or cast "
                    "it to 32 bits first",
                    source.name())};
  }
}

/// Each lies from 1 to its axis's extent, unless that is 0.
dims bin_extents(const dims& shape, dims bins) {
  if (bins.size() != shape.size() ||
      std::ranges::any_of(bins, [](std::int64_t n) { return n < 1 && n != -1; })) {
    throw shape_error{fmt::format(
        "bin: the bins are {}, but each of the {} axes of shape {} needs one: a positive "
        "extent, or -1 for all of it",
        bins.to_string(), shape.size(), shape.to_string())};
  }
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (bins[axis] < 0 || bins[axis] > shape[axis])
      bins[axis] = std::max<std::int64_t>(shape[axis], 1);
  }
  return bins;
}

/// Every bin is whole.
void bin_evenly(const stream& s, any_const_view source, any_view destination, bin_rule how) {
  // The results come in the order of the source's memory.
  dims order = axes_by_stride(source.layout());
  std::ranges::reverse(order);
  source = source.permute(order);
  destination = destination.permute(order);
  dims shape;
  dims reduced;
  for (int axis = 0; axis < source.rank(); ++axis) {
    if (source.stride(axis) < 0) {
      source = source.flip(axis);
      destination = destination.flip(axis);
    }
    const std::int64_t count = destination.extent(axis);
    if (count > 1) shape.push_back(count);
    if (source.extent(axis) == count) continue;
    reduced.push_back(shape.size());
    shape.push_back(source.extent(axis) / count);
  }
  const any_const_view split = source.reshape(shape);
  field_views outputs;
  outputs.at(how == bin_rule::min   ? kernels::FIELD_MIN
             : how == bin_rule::max ? kernels::FIELD_MAX
                                    : kernels::FIELD_MEAN) = destination;
  write_fields(s, "bin", split, outputs,
               {.sums = how == bin_rule::sum, .are_whole = source.dtype().is_integer()},
               [&](const request& call) { submit_stats(s, call, split, {.axis = reduced}); });
}

/// Cuts off the short bins of each axis from `axis` on.
void bin_boxes(const stream& s, const any_const_view& source, const any_view& destination,
               const dims& bins, bin_rule how, int axis) {
  if (axis == source.rank()) return bin_evenly(s, source, destination, how);
  const std::int64_t whole = source.extent(axis) / bins[axis];
  bin_boxes(s, source.slice(axis, 0, whole * bins[axis]), destination.slice(axis, 0, whole), bins,
            how, axis + 1);
  if (whole == destination.extent(axis)) return;
  bin_boxes(s, source.slice(axis, whole * bins[axis], source.extent(axis)),
            destination.slice(axis, whole, whole + 1), bins, how, axis + 1);
}

class binned_store final : public sliceable {
 public:
  binned_store(const stored_view& source, const dims& bins, bin_rule how, dtype type,
               std::int64_t memory)
      : sliceable{{},
                  type,
                  binned_shape(source.elements.shape(), bins),
                  binned_shape(source.store->chunk_of(source.elements), bins)},
        source_{source},
        bins_{bins},
        how_{how},
        memory_{memory} {}

 private:
  [[nodiscard]] any_const_view read_slices(const slices& box, block_buffer& buffer) const override {
    layout part = source_.elements;
    dims spans = box.count;
    for (int axis = 0; axis < part.rank(); ++axis) {
      spans[axis] = (box.count[axis] - 1) * box.step[axis] + 1;
      part = part.slice(axis, box.first[axis] * bins_[axis],
                        std::min((box.first[axis] + spans[axis]) * bins_[axis], part.extent(axis)));
    }
    any_view results = buffer.take(whole().dtype(), spans);
    block_buffer read;
    bin_part(part, results, read);
    for (int axis = 0; axis < part.rank(); ++axis)
      results = results.slice(axis, 0, spans[axis], box.step[axis]);
    return results;
  }

  void bin_part(const layout& part, const any_view& results, block_buffer& buffer) const {
    if (part.size() * part.dtype().size() <= memory_)
      return bin(internal_stream(device::cpu()), source_.store->read(part, buffer), results, bins_,
                 how_);
    int axis = 0;
    for (const std::int64_t next : axes_by_stride(part)) {
      if (results.shape()[next] > 1) axis = static_cast<int>(next);
    }
    const std::int64_t half = results.extent(axis) / 2;
    bin_part(part.slice(axis, 0, half * bins_[axis]), results.slice(axis, 0, half), buffer);
    bin_part(part.slice(axis, half * bins_[axis], part.extent(axis)),
             results.slice(axis, half, results.extent(axis)), buffer);
  }

  stored_view source_;
  dims bins_;
  bin_rule how_;
  std::int64_t memory_;
};

}  // namespace

dims binned_shape(const dims& shape, const dims& bins) {
  dims counts = bin_extents(shape, bins);
  for (int axis = 0; axis < shape.size(); ++axis)
    counts[axis] = divide_up(shape[axis], counts[axis]);
  return counts;
}

dtype binned_type(dtype source, bin_rule how) {
  if (!source.is_integer() && source != dtype::boolean) return source;
  if (how == bin_rule::mean) return source.size() <= 2 ? dtype::float32 : dtype::float64;
  return how == bin_rule::sum ? dtype::int64 : source;
}

void bin(const stream& s, const any_const_view& source, const any_view& destination,
         const dims& bins, bin_rule how) {
  const dims shape = binned_shape(source.shape(), bins);
  if (shape != destination.shape()) {
    throw shape_error{
        fmt::format("bin: shape {} in bins of {} makes shape {}, but the destination has shape {}",
                    source.shape().to_string(), bins.to_string(), shape.to_string(),
                    destination.shape().to_string())};
  }
  check_bin_types(source.dtype(), destination.dtype());
  const bool crosses = require_reachable(
      "bin", s.device(), {{"source", source.device()}, {"destination", destination.device()}});
  require_distinct_elements("bin", destination);
  require_disjoint("bin", "source", source, destination);
  if (source.size() == 0) return;
  any_const_view read = source;
  any_view written = destination;
  const auto work = [&] { bin_boxes(s, read, written, bin_extents(source.shape(), bins), how, 0); };
  crosses ? across_bus(s, "bin", {&read, 1}, {&written, 1}, host_access::scattered, work) : work();
}

stored_view binned(const stored_view& source, const dims& bins, bin_rule how, dtype type,
                   std::int64_t memory) {
  const layout one{source.elements.dtype(), bin_extents(source.elements.shape(), bins)};
  check_bin_types(one.dtype(), type);
  if (const std::int64_t bytes = one.size() * one.dtype().size(); bytes > memory)
    throw argument_error{fmt::format(
        "bin: one bin has {} bytes, but only {} may be held; allow more memory", bytes, memory)};
  const auto store = std::make_shared<binned_store>(source, one.shape(), how, type, memory);
  return {store, store->whole()};
}

}  // namespace restride
