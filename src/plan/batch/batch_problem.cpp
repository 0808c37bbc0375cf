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

std::optional<mapped_copy> batch_problem::as_one_copy() const {
  std::optional<mapped_copy> all =
      copies.size() > 1 && are_alike() ? as_mapped(copies[0]) : std::nullopt;
  if (!all) return std::nullopt;
  const bool joins = placement.destination_spacing != 0;
  const bool splits = !joins && placement.source_spacing != 0;
  std::vector<mapped_operand> sources;
  std::vector<mapped_operand> destinations;
  for (int i = 0; i < std::ssize(copies); ++i) {
    if (placement.buffers[2 * i + 1] != placement.buffers[1]) return std::nullopt;
    if (!splits)
      sources.push_back({2 * i, copies[i].source_alignment, 0, placement.buffers[2 * i]});
    if (!joins) destinations.push_back({2 * i + 1, copies[i].destination_alignment});
  }
  const i64 spacing = joins ? placement.destination_spacing : placement.source_spacing;
  const auto place = std::ranges::count_if(all->axes, [&](const mapped_axis& axis) {
    return !joins || axis.destination_stride < std::abs(spacing);
  });
  all->join_arrays(static_cast<int>(place), sources, std::move(destinations), spacing);
  all->is_across_bus = placement.is_across_bus;
  return all;
}

}  // namespace restride::detail
