#include "plan/mapped/cpu/parts.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "plan/common/simplify.hpp"
#include "plan/mapped/cpu/band_plan.hpp"
#include "plan/profile/cpu.hpp"

namespace restride::detail::cpu {
namespace {

using i64 = std::int64_t;
using part_list = std::vector<mapped_copy>;

using namespace tuning::parts;

/// Whether the destination's order leaves most of each of the source's lines for much later.
bool is_transposed(const mapped_copy& copy, const mapped_source& source) {
  i64 run = copy.operation.source.size();
  i64 far = 0;
  for (std::size_t i = 0; i < copy.axes.size(); ++i) {
    const i64 stride = std::abs(source.strides[i]);
    if (stride == 0) continue;
    if (far != 0 && stride < far) return far > most_shuffled_channels * stride;
    if (far == 0 && stride != run) far = stride;
    const bool is_joined = copy.axes[i].source_rule == index_rule::joined;
    if (far == 0) run *= is_joined ? source.joined_extent : copy.axes[i].extent;
    if (run >= shortest_transposed_bytes) return false;
  }
  return false;
}

bool needs_box(const mapped_copy& copy) {
  return copy.sources.size() == 1 && is_transposed(copy, copy.sources[0]) &&
         copy.element_count() * wider_size(copy.operation) >= smallest_cut_bytes;
}

/// Cuts the margins off a transposed source.
void cut_margins(mapped_copy copy, part_list& parts) {
  int at = static_cast<int>(copy.axes.size()) - 1;
  while (at >= 0 && !has_margins(copy.axes[at].source_rule)) --at;
  if (at < 0 || !needs_box(copy)) return parts.push_back(std::move(copy));
  const mapped_axis& axis = copy.axes[at];
  const std::array<i64, 4> cuts{0, std::clamp<i64>(axis.before, 0, axis.extent),
                                std::clamp<i64>(axis.before + axis.reach, 0, axis.extent),
                                axis.extent};
  for (int i = 0; i < 3; ++i) {
    if (cuts[i] == cuts[i + 1]) continue;
    mapped_copy part = slice_of(copy, at, cuts[i], cuts[i + 1]);
    if (part.axes[at].is_plain()) {
      cut_margins(std::move(part), parts);
    } else {
      parts.push_back(std::move(part));
    }
  }
}

/// Sources with short rows are grouped, so that the destination is written only once.
void cut_join(mapped_copy whole, int at, part_list& parts) {
  const std::vector<mapped_source> sources = std::exchange(whole.sources, {});
  i64 inner_bytes = wider_size(whole.operation);
  for (int i = 0; i < at; ++i) inner_bytes *= whole.axes[i].extent;
  i64 rows = 1;
  for (int i = at + 1; i < std::ssize(whole.axes); ++i) rows *= whole.axes[i].extent;
  const auto stands_alone = [&](const mapped_source& source) {
    const i64 bytes = inner_bytes * source.joined_extent;
    return rows == 1 || bytes >= long_row_bytes ||
           (bytes >= shortest_transposed_bytes && is_transposed(whole, source) &&
            source.strides[at + 1] != whole.operation.source.size());
  };

  i64 start = 0;
  for (auto first = sources.begin(), last = first; first != sources.end(); first = last) {
    i64 extent = (last++)->joined_extent;
    while (last != sources.end() && last - first < most_grouped_sources && !stands_alone(*first) &&
           !stands_alone(*last) &&
           (extent + last->joined_extent) * inner_bytes <= largest_cell_bytes) {
      extent += (last++)->joined_extent;
    }
    // Slicing the whole would copy every source for each part.
    mapped_copy part = whole;
    part.axes[at].source_rule = index_rule::same;
    part = slice_of(std::move(part), at, start, start + extent);
    part.sources.assign(first, last);
    if (part.sources.size() > 1) part.axes[at].source_rule = index_rule::joined;
    parts.push_back(std::move(part));
    start += extent;
  }
}

}  // namespace

std::vector<mapped_copy> cut_into_parts(const mapped_copy& whole) {
  part_list parts;
  const int joined = whole.axis_with(index_rule::joined);
  joined < 0 ? cut_margins(whole, parts) : cut_join(whole, joined, parts);
  return parts;
}

std::optional<copy_problem> as_box(const mapped_copy& part) {
  if (part.sources.size() != 1) return std::nullopt;
  if (const int at = part.list_axis(); at >= 0) {
    mapped_copy entry = part;
    entry.axes.erase(entry.axes.begin() + at);
    entry.sources[0].strides.erase(entry.sources[0].strides.begin() + at);
    const bool shares_lines = std::min(std::abs(part.sources[0].strides[at]),
                                       std::abs(part.axes[at].destination_stride)) < line_bytes;
    if (shares_lines || part.axes[at].has_channels || !needs_box(entry)) return std::nullopt;
    return as_box(entry);
  }
  std::vector<copy_axis> axes;
  for (int i = 0; i < std::ssize(part.axes); ++i) {
    const mapped_axis& axis = part.axes[i];
    if (!axis.is_plain()) return std::nullopt;
    axes.push_back({axis.extent, part.sources[0].strides[i], axis.destination_stride,
                    channel_stride(part, i)});
  }
  return simplify_axes(part.operation, std::move(axes), part.channels(),
                       part.first_channel * entries_per_channel(part));
}

}  // namespace restride::detail::cpu
