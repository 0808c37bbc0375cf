// Sets the row kernel up for a mapped copy.

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "plan/common/encoding.hpp"
#include "plan/mapped/gpu/mapped_form.hpp"
#include "plan/profile/gpu.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

/// The tiles of a copy whose first `rank` axes make a row.
class row_layout {
 public:
  row_layout(const mapped_form& form, int rank)
      : form_{form},
        rank_{rank},
        elements_{form.elements_inside(rank)},
        row_bytes_{elements_ * form.operation.destination.size()} {
    mapped_copy row{form.operation, {form.axes.begin(), form.axes.begin() + rank}};
    for (const mapped_source& source : form.sources) spans_.push_back(row.footprint(source));
    const i64 size = form.operation.destination.size();
    const bool scatters = std::ranges::any_of(form.axes, &mapped_axis::scatters);
    bool is_one_run = true;
    i64 bits = form.destination.alignment + form.destination.shift;
    for (int axis = 0; axis < form.rank(); ++axis) {
      const mapped_axis& next = form.axes[axis];
      if (axis >= rank) bits |= next.destination_stride;
      if (axis > rank) continue;
      is_one_run = is_one_run && (!next.scatters() || next.destination_reach == next.extent) &&
                   next.destination_stride == form.elements_inside(axis) * size;
    }
    const i64 pitch = form.axes[rank].destination_stride;
    has_gaps_ = !is_one_run && pitch > 0 && pitch <= SECTOR_BYTES;
    is_in_order_ = is_one_run && !scatters;
    composes_ =
        is_one_run && (scatters || (size == 1 && row_bytes_ <= tuning::widest_composed_byte_row) ||
                       bits % SECTOR_BYTES != 0);
  }

  [[nodiscard]] std::optional<mapped_design> design(const device_traits& traits) const {
    i64 first_row = 0;
    i64 next_row = 0;
    for (std::size_t i = 0; i < spans_.size(); ++i) {
      first_row += spans_[i].end - spans_[i].begin;
      next_row += std::abs(form_.sources[i].strides[rank_]);
    }
    const i64 room = traits.shared_bytes - tuning::spare_shared_bytes;
    const i64 composed = composes_ ? row_bytes_ : 0;
    if (first_row + composed > room ||
        std::abs(form_.axes[rank_].destination_stride) > tuning::furthest_rows ||
        next_row > tuning::most_staged_per_used_byte *
                       std::max<i64>(elements_ * form_.operation.source.size(), SECTOR_BYTES))
      return std::nullopt;
    const i64 extent = form_.axes[rank_].extent;
    const i64 enough_tiles =
        divide_up(form_.element_count() / elements_, traits.sm_count * tuning::row_tiles_per_sm);
    const i64 each_row = next_row + std::max(composed, elements_ / 4 + 1);
    const i64 paying_rows = tuning::least_column_bytes / form_.operation.destination.size();
    const i64 bytes = std::min(std::max(tuning::row_tile_bytes, paying_rows * each_row),
                               room - (std::ssize(spans_) + 1) * 2 * line_bytes - elements_ / 8);
    i64 height = std::min((bytes - first_row + next_row) / each_row,
                          std::max(enough_tiles, tuning::smallest_row_tile / elements_));
    if (has_gaps_)
      height = std::min(height, tuning::gapped_tile_bytes / form_.axes[rank_].destination_stride);
    height = divide_up(extent, divide_up(extent, std::clamp<i64>(height, 1, extent)));
    // Tiles that end at a sector boundary write no sector twice.
    if (const i64 unit = SECTOR_BYTES / std::gcd(row_bytes_, i64{SECTOR_BYTES});
        height > unit && height < extent)
      height -= height % unit;
    mapped_design made = of_height(height, traits);
    if (made.shared_bytes > room) return std::nullopt;
    return made;
  }

 private:
  /// The rows that a block's threads take side by side, and the threads, for the least idle time.
  struct thread_layout {
    i64 rows_together = 1;
    int threads = 1;
    double instructions = 0;  ///< For each element.
  };

  [[nodiscard]] thread_layout choose_threads(i64 height, const device_traits& traits) const {
    const i64 most = std::min<i64>(MAX_TILE_THREADS, traits.max_block_threads);
    const i64 warp = std::min<i64>(WARP_SIZE, std::bit_floor<u64>(most));
    thread_layout best;
    const i64 fewest = std::clamp<i64>(most / 2 / elements_, 1, height);
    for (i64 rows = fewest; rows <= std::min(height, 4 * fewest); rows += divide_up(fewest, 8)) {
      const i64 passes = divide_up(rows * elements_, most / warp * warp);
      const i64 threads = round_up(divide_up(rows * elements_, passes), warp);
      const double each = tuning::column_instructions +
                          tuning::staged_element_instructions *
                              real(round_up(divide_up(height, rows), row_kernel_lanes / 2));
      const double instructions = real(passes * threads) * each / real(height * elements_);
      if (best.instructions == 0 || instructions < best.instructions)
        best = {rows, static_cast<int>(threads), instructions};
    }
    return best;
  }

  /// Gives the offset after the last source's.
  i64 place_sources(i64 height, source_table& table) const {
    const i64 count = std::ssize(spans_);
    i64 smem_offset = round_up(4 * count, VECTOR_BYTES);
    for (i64 i = 0; i < count; ++i) {
      const i64 bytes = spans_[i].end - spans_[i].begin;
      i32* const words = &table.words[i * (form_.rank() + STAGING_WORDS) + form_.rank()];
      words[ROW_BEGIN] = static_cast<i32>(spans_[i].begin);
      words[ROW_BYTES] = static_cast<i32>(bytes);
      words[FIRST_SMEM] = static_cast<i32>(smem_offset);
      const i64 staged = bytes + (height - 1) * std::abs(form_.sources[i].strides[rank_]);
      // A warp reads a little of each source, so they start in different banks.
      const i64 stagger = round_up(WARP_SIZE * form_.operation.source.size(), count * VECTOR_BYTES);
      smem_offset += round_up(staged + VECTOR_BYTES, line_bytes) + stagger / count;
    }
    return smem_offset;
  }

  [[nodiscard]] mapped_design of_height(i64 height, const device_traits& traits) const {
    const thread_layout chosen = choose_threads(height, traits);
    const i64 extent = form_.axes[rank_].extent;
    const i64 tiles = divide_up(extent, height);
    const bool has_marks =
        composes_ && !is_in_order_ &&
        (form_.lists.destination.is_on_device || form_.lists.destination.ignored);
    const i64 mark_words = has_marks ? divide_up(elements_, 32) : 0;
    const i64 subgroup =
        std::bit_floor<u64>(std::max<i64>(chosen.threads / std::max<i64>(std::ssize(spans_), 1),
                                          std::min<i64>(WARP_SIZE, chosen.threads)));

    mapped_args args = form_.encode(rank_);
    source_table sources = form_.tabulate_sources(STAGING_WORDS);
    const i64 result_smem = place_sources(height, sources);
    const i64 mark_smem =
        result_smem + (composes_ ? round_up(height * row_bytes_ + VECTOR_BYTES, VECTOR_BYTES) : 0);
    args.rows = {.by_tiles = divisor_of(tiles),
                 .by_row_elements = divisor_of(elements_),
                 .by_rows_together = divisor_of(chosen.rows_together),
                 .tiles = static_cast<u32>(tiles),
                 .height = static_cast<u32>(height),
                 .rows_together = static_cast<u32>(chosen.rows_together),
                 .subgroup_shift = static_cast<u32>(std::countr_zero<u64>(subgroup)),
                 .composes = composes_ ? 1U : 0U,
                 .is_in_order = is_in_order_ ? 1U : 0U,
                 .has_gaps = has_gaps_ ? 1U : 0U,
                 .result_smem = static_cast<u32>(result_smem),
                 .mark_smem = static_cast<u32>(mark_smem),
                 .mark_words = static_cast<u32>(mark_words)};
    args.channels.vary_by_lane = form_.channel_axis() >= rank_ ? 1 : 0;
    const double staged = real(result_smem) / real(height * elements_);
    const int conversion = conversion_of(form_.operation);
    return {{kernel_family::rows, conversion,
             conversion == CONVERSION_NONE ? form_.operation.source.size() : 0},
            tiles * (form_.element_count() / elements_ / extent),
            chosen.threads,
            round_up(mark_smem + 4 * (mark_words + 1), VECTOR_BYTES),
            chosen.instructions + tuning::staged_byte_instructions * staged,
            args,
            std::move(sources)};
  }

  const mapped_form& form_;
  int rank_;
  i64 elements_;
  i64 row_bytes_;
  std::vector<byte_range> spans_;  ///< Of each source's part of a row.
  bool has_gaps_;
  bool is_in_order_;
  bool composes_;
};

/// One list, which leads somewhere.
bool suits_rows(const mapped_axis& listed) {
  return listed.gathers() != listed.scatters() && listed.reach + listed.destination_reach != 0;
}

/// A few planes that are woven into pixels become sources of their own, to be staged one by one.
std::optional<mapped_form> with_planes_joined(const mapped_form& form) {
  const mapped_axis& first = form.axes[0];
  if (form.sources.size() != 1 || form.list_axis() >= 0 || !first.is_plain() ||
      first.extent > tuning::most_joined_planes ||
      std::abs(form.sources[0].strides[0]) < line_bytes)
    return std::nullopt;
  mapped_form joined = form;
  joined.axes[0].source_rule = index_rule::joined;
  joined.sources.assign(first.extent, form.sources[0]);
  for (i64 i = 0; i < first.extent; ++i) {
    mapped_source& plane = joined.sources[i];
    plane.shift += i * std::exchange(plane.strides[0], 0);
    plane.joined_extent = 1;
  }
  return joined;
}

}  // namespace

std::optional<mapped_design> design_rows(const mapped_form& form, const device_traits& traits) {
  const int listed = form.list_axis();
  if (form.source_unaligned || form.destination_unaligned ||
      std::max(form.operation.source.size(), form.operation.destination.size()) > 8 ||
      !source_table::fit_arguments(form.sources.size(),
                                   form.sources.size() * (form.rank() + STAGING_WORDS)) ||
      form.destinations_axis() >= 0 || (listed >= 0 && !suits_rows(form.axes[listed])))
    return std::nullopt;
  std::optional<mapped_design> best;
  if (const std::optional<mapped_form> joined = with_planes_joined(form))
    best = design_rows(*joined, traits);
  for (int rank = form.rank() - 1; rank >= 0 && form.axes[rank].is_plain(); --rank) {
    // A thread keeps to one part of an element.
    if (form.elements_inside(rank) % form.parts != 0) break;
    const std::optional<mapped_design> next = row_layout{form, rank}.design(traits);
    if (next && (!best || next->instructions < best->instructions)) best = next;
  }
  return best;
}

}  // namespace restride::detail::gpu
