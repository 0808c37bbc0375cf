#include "plan/copy/chunks.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "plan/profile/bus.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail {
namespace {

using i64 = std::int64_t;

/// All that a parcel's two steps depend on. A table of scales is its own copy's.
std::vector<i64> kind_of(const copy_problem& problem, const box& part, i64 transfer) {
  const element_operation& operation = problem.operation;
  std::vector<i64> kind{static_cast<i64>(operation.source.code()),
                        operation.source.size(),
                        static_cast<i64>(operation.destination.code()),
                        static_cast<i64>(operation.rounding),
                        operation.affine ? 1 : 0,
                        problem.only_channel,
                        problem.channels.empty() ? -1 : transfer,
                        offset_of(problem, part.origin, &copy_axis::channel_stride)};
  for (int i = 0; i < part.extents.size(); ++i)
    kind.insert(kind.end(), {part.extents[i], problem.axes[i].source_stride,
                             problem.axes[i].destination_stride});
  return kind;
}

}  // namespace

chunked_transfers::chunked_transfers(std::span<const transfer> transfers, side host) {
  using namespace bus_tuning;
  i64 expected = 0;
  for (const transfer& next : transfers) {
    const copy_problem& problem = next.copy.problem;
    expected +=
        problem.element_count() * buffered_size(problem.operation) * std::max<i64>(next.entries, 1);
  }
  const i64 capacity = std::clamp<i64>(
      static_cast<i64>(std::bit_ceil<std::uint64_t>(expected / wanted_chunks / 3 * 2)),
      smallest_chunk_bytes, largest_chunk_bytes);
  i64 filled = 0;
  const auto add = [&](parcel next) {
    if (filled + bytes_of(next) > capacity) {
      chunk_ends.push_back(parcels.size());
      filled = 0;
    }
    next.in_chunk = filled;
    parcels.push_back(next);
    bytes += bytes_of(next);
    filled += round_up(bytes_of(next), alignment_period);
    chunk_bytes = std::max(chunk_bytes, filled);
  };
  std::map<std::vector<i64>, i64> known;
  for (i64 number = 0; number < std::ssize(transfers); ++number) {
    const copy_problem& problem = transfers[number].copy.problem;
    const i64 entries = std::max<i64>(transfers[number].entries, 1);
    const dims extents = extents_of(problem);
    const dims source_order = innermost_first(problem, &copy_axis::source_stride);
    const dims destination_order = innermost_first(problem, &copy_axis::destination_stride);
    const dims& order = host == side::source ? source_order : destination_order;
    const dims largest =
        choose_box(extents, order, host == side::source ? destination_order : source_order,
                   capacity / buffered_size(problem.operation), host_run_favour);
    for_each_box(extents, largest, order, [&](const box& part) {
      const auto [kind, is_new] =
          known.try_emplace(kind_of(problem, part, number), std::ssize(kinds));
      if (is_new) kinds.push_back(split(problem, part, host));
      const i64 source =
          problem.source_shift + offset_of(problem, part.origin, &copy_axis::source_stride);
      const i64 destination = problem.destination_shift +
                              offset_of(problem, part.origin, &copy_axis::destination_stride);
      const i64 together = capacity / kinds[kind->second].buffer_bytes;
      for (i64 first = 0; first < entries; first += together)
        add({number, kind->second, source, destination, first,
             std::min(together, entries - first)});
    });
  }
  chunk_ends.push_back(parcels.size());
}

}  // namespace restride::detail
