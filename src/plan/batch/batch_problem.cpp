#include "plan/batch/batch_problem.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <unordered_map>

#include "platform/arithmetic.hpp"

namespace restride::detail {
namespace {

using i64 = std::int64_t;

// Slices that start further apart than a cache line gain nothing from being walked together.
constexpr i64 farthest_interlaced_bytes = 128;

bool same_bits(const std::vector<double>& a, const std::vector<double>& b) {
  const auto bits = [](double value) { return std::bit_cast<i64>(value); };
  return std::ranges::equal(a, b, {}, bits, bits);
}

i64 close_spacing(std::span<const memory> operands, std::size_t side) {
  if (operands.size() < 4) return 0;
  const i64 step = distance_between(operands[side], operands[side + 2]).value_or(0);
  for (std::size_t i = side + 4; i < operands.size(); i += 2) {
    if (distance_between(operands[i - 2], operands[i]) != step) return 0;
  }
  return std::abs(step) < farthest_interlaced_bytes ? step : 0;
}

}  // namespace

batch_placement::batch_placement(std::span<const memory> operands,
                                 std::span<const copy_options* const> options)
    : source_spacing{close_spacing(operands, 0)}, destination_spacing{close_spacing(operands, 1)} {
  std::unordered_map<const void*, std::int32_t> firsts;
  buffers.reserve(operands.size());
  for (const memory& block : operands)
    buffers.push_back(firsts.try_emplace(buffer_of(block), buffers.size()).first->second);
  shares_values = std::ranges::all_of(options, [&](const copy_options* next) {
    return same_bits(next->scale, options[0]->scale) && same_bits(next->bias, options[0]->bias);
  });
}

bool batch_problem::are_alike() const {
  return placement.shares_values && std::ranges::all_of(copies, [&](const placed_copy& next) {
           return next.problem == copies[0].problem;
         });
}

std::optional<indexed_copy> batch_problem::as_interlacing() const {
  const bool scatters = placement.destination_spacing == 0;
  const i64 spacing = scatters ? placement.source_spacing : placement.destination_spacing;
  if (spacing == 0 || !are_alike()) return std::nullopt;

  // The stride is what tells the kernel's planner how the separate arrays are aligned.
  const std::size_t separate = scatters ? 1 : 0;
  const auto alignment =
      scatters ? &placed_copy::destination_alignment : &placed_copy::source_alignment;
  i64 low_bits = 16;
  for (std::size_t i = 0; i < copies.size(); ++i) {
    if (placement.buffers[2 * i + separate] != placement.buffers[separate]) return std::nullopt;
    low_bits |= copies[i].*alignment - copies[0].*alignment;
  }
  indexed_copy result{.slice = copies[0],
                      .scatters = scatters,
                      .count = std::ssize(copies),
                      .source_stride = scatters ? spacing : lowest_bit(low_bits),
                      .destination_stride = scatters ? lowest_bit(low_bits) : spacing,
                      .walk_stride = scatters ? 0 : std::abs(spacing) - 1,
                      .list = list_place::operands};
  // Where a gather back would walk it: outside the axes that lie between two arrays' elements.
  for (const copy_axis& axis : copies[0].problem.axes) {
    if (!scatters || std::abs(axis.source_stride) >= std::abs(spacing)) break;
    result.walk_stride = axis.destination_stride;
  }
  return result;
}

}  // namespace restride::detail
