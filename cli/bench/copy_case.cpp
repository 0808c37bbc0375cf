#include "cli/bench/copy_case.hpp"

#include <functional>
#include <numeric>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "cli/slices.hpp"
#include "cli/text.hpp"

namespace restride::cli::bench {
namespace {

struct copy_columns {
  std::size_t name, shape, type, slice, axes, to, affine_axis;
};

/// Neighbouring channels get different values, so that mixing them up fails verification.
copy_options affine_options(const layout& destination, int axis) {
  constexpr std::int64_t most_channels = 1 << 26;  // a gigabyte of scales and biases
  const std::int64_t channels = destination.extent(axis);
  if (channels > most_channels) {
    throw shape_error{fmt::format("affine_axis {} has {} indices; the limit is {}", axis, channels,
                                  most_channels)};
  }
  copy_options options{.channel_axis = axis < 0 ? axis + destination.rank() : axis};
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    options.scale.push_back(0.4 + 0.03 * static_cast<double>(channel % 17));
    options.bias.push_back(-2.1 + 0.7 * static_cast<double>(channel % 23));
  }
  return options;
}

void require_measurable(const copy_case& job) {
  // No device comes near this, and sums of sizes below it cannot overflow.
  constexpr std::int64_t most_bytes = std::int64_t{1} << 60;
  const dtype from = job.source.dtype();
  const dtype to = job.destination.dtype();
  if (job.source.size() == 0) {
    throw shape_error{fmt::format("shape {} has nothing to time", job.source.shape().to_string())};
  }
  if (job.stored_bytes() > most_bytes || job.destination_bytes() > most_bytes) {
    throw shape_error{fmt::format("shape {} fits no device", job.stored.shape().to_string())};
  }
  if (job.converts() &&
      (from.is_opaque() || to.is_opaque() || (from.is_complex() && !to.is_complex()))) {
    throw type_error{fmt::format("{} cannot be converted to {}", from.name(), to.name())};
  }
}

copy_case read_case(const std::vector<std::string>& cells, const copy_columns& at) {
  const layout stored{dtype::parse(cells[at.type]), parse_integers(cells[at.shape])};
  layout source = stored;
  if (cells[at.slice] != table::none) source = apply_slices(source, parse_slices(cells[at.slice]));
  if (cells[at.axes] != table::none) source = source.permute(parse_integers(cells[at.axes]));
  const dtype to = cells[at.to] == table::none ? stored.dtype() : dtype::parse(cells[at.to]);

  copy_case job{cells[at.name], stored, source, layout{to, source.shape()}, {}};
  if (cells[at.affine_axis] != table::none) {
    job.options = affine_options(job.destination, parse_axis(cells[at.affine_axis]));
  }
  require_measurable(job);
  return job;
}

struct stride_columns {
  std::size_t name, shape, type, source_strides, to, destination_strides;
};

layout read_strided(dtype type, const dims& shape, std::string_view cell) {
  dims strides = parse_integers(cell);
  for (std::int64_t& stride : strides) {
    if (__builtin_mul_overflow(stride, type.size(), &stride))
      throw shape_error{fmt::format("the strides {} fit no device", cell)};
  }
  return {type, shape, strides};
}

copy_case read_case(const std::vector<std::string>& cells, const stride_columns& at) {
  const dims shape = parse_integers(cells[at.shape]);
  const layout from = read_strided(dtype::parse(cells[at.type]), shape, cells[at.source_strides]);
  const layout to = read_strided(dtype::parse(cells[at.to]), shape, cells[at.destination_strides]);

  // Verification takes the destination in row-major order.
  dims order = shape;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](auto axis) { return to.strides()[axis]; });
  const layout destination = to.permute(order);
  if (!destination.is_dense()) {
    throw shape_error{
        fmt::format("the destination's strides {} are not those of a dense array in any order",
                    cells[at.destination_strides])};
  }
  const byte_range reach = from.footprint();
  const layout source{from.dtype(), shape, from.strides(), -reach.begin};
  const layout stored{from.dtype(), {(reach.end - reach.begin) / from.dtype().size()}};
  copy_case job{cells[at.name], stored, source.permute(order), destination, {}, true};
  require_measurable(job);
  return job;
}

}  // namespace

std::vector<copy_case> read_copy_cases(const table& cases) {
  if (cases.has_column("source_strides")) {
    const stride_columns at{cases.column("name"),  cases.column("shape"),
                            cases.column("dtype"), cases.column("source_strides"),
                            cases.column("to"),    cases.column("destination_strides")};
    return cases.read_rows([&](const auto& cells) { return read_case(cells, at); });
  }
  const copy_columns at{cases.column("name"),       cases.column("shape"), cases.column("dtype"),
                        cases.column("slice"),      cases.column("axes"),  cases.column("to"),
                        cases.column("affine_axis")};
  return cases.read_rows([&](const auto& cells) { return read_case(cells, at); });
}

}  // namespace restride::cli::bench
