#include "backend/cpu/mapped/band_maker.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "backend/cpu/mapped/recipe_kernel.hpp"
#include "backend/cpu/mapped/weaver.hpp"
#include "backend/cpu/staged_casts.hpp"
#include "backend/cpu/tile.hpp"

namespace restride::detail::cpu {
namespace {

using i64 = std::int64_t;

// Shorter runs are streamed only if they are whole lines.
constexpr i64 shortest_streamed_bytes = 512;
// Prefetches and streaming stores take turns this often, which keeps both in flight. Measured on
// an EPYC (Zen 3).
constexpr i64 turn_bytes = 512;

/// Repeats the first `made` bytes until there are `wanted`.
void repeat(std::byte* first, i64 made, i64 wanted) {
  for (; made < wanted; made *= 2) std::memcpy(first + made, first, std::min(made, wanted - made));
}

/// For `ahead_`, the work is the bytes that are gathered, or the units that are transposed, and the
/// bytes that are written.
class band_maker {
 public:
  explicit band_maker(const band_job& job)
      : job_{job},
        plan_{job.plan},
        cell_{job.cell},
        steps_{plan_.steps},
        casts_{!plan_.operation.is_move()},
        is_in_place_{cell_.is_band_contiguous && !plan_.streams},
        gathered_bytes_{plan_.cell_source_bytes()},
        cell_bytes_{plan_.cell_destination_bytes()},
        casts_each_cell_{steps_.channel_stride != 0 && cell_.channels.empty() &&
                         plan_.cell_elements >= cast_block},
        table_size_{!casts_each_cell_ && (steps_.channel_stride != 0 || !cell_.channels.empty())
                        ? cell_.band_steps * plan_.cell_elements
                        : 0},
        vector_cast_{casts_ ? best_cast_kernel(plan_.operation) : nullptr},
        inputs_(plan_.sources.size() + 1),
        gathered_{casts_ ? cell_.band_steps * gathered_bytes_ : 0},
        made_{is_in_place_ ? 0 : cell_.band_steps * cell_bytes_},
        constants_{plan_.has_constants ? cell_.band_steps * cell_bytes_ : 0},
        tables_{2 * table_size_},
        weaver_{job} {
    inputs_.back() = {constants_.data(), cell_bytes_};
    // The places of constants are cast too, though nothing is gathered there.
    if (casts_ && plan_.has_constants)
      std::memset(gathered_.data(), 0, cell_.band_steps * gathered_bytes_);
  }

  void make(i64 begin, i64 end) {
    const auto [unit, planes] = cell_.weave;
    const i64 cell_work =
        (unit == 0 ? gathered_bytes_ : planes + gathered_bytes_ / unit) + cell_bytes_;
    std::array<band, 2> bands;
    locate(job_, begin, bands[begin % 2]);
    for (i64 number = begin; number < end; ++number) {
      const band& current = bands[number % 2];
      band& next = bands[(number + 1) % 2];
      ahead_ = {};
      if (number + 1 < end) {
        locate(job_, number + 1, next);
        if (plan_.prefetches) {
          const i64 turns = list_source_lines(job_, next, source_lines_);
          ahead_ = {source_lines_, turns, current.count * cell_work};
        }
      }
      write(current, compose(current));
    }
    held_.flush();
    if (plan_.streams) kernels_.finish_streaming();
  }

 private:
  [[nodiscard]] input_cells source_of(const band& at, const stretch& cells, i64 source) const {
    const i64 stride = steps_.source_strides[source];
    if (steps_.gathers()) return {at.sources[source], stride, at.lists.source};
    return {at.sources[source] + cells.source_index * stride, cells.step * stride};
  }

  [[nodiscard]] result_cells destination_of(const band& at) const {
    if (steps_.scatters()) return {at.destination, steps_.destination_stride, at.lists.destination};
    return {at.destination + at.first_step * steps_.destination_stride, steps_.destination_stride};
  }

  /// The band's source, if it can be cast or streamed from where it is.
  [[nodiscard]] std::optional<input_cells> ungathered(const band& at) const {
    if (at.stretches[0].count != at.count || !cell_.gather.is_one_segment_of(gathered_bytes_) ||
        cell_.gather.segments[0].input == std::ssize(at.sources)) {
      return std::nullopt;
    }
    input_cells cells = source_of(at, at.stretches[0], cell_.gather.segments[0].input);
    cells.first += cell_.gather.segments[0].from;
    if (cells.are_packed(gathered_bytes_)) return cells;
    // Only a tight loop keeps enough short cells on their way from memory.
    if (!casts_ && cell_bytes_ >= shortest_streamed_bytes && can_stream(at, largest_cell_bytes))
      return cells;
    return std::nullopt;
  }

  input_cells compose(const band& at) {
    if (plan_.has_constants) make_constants(at);
    if (at.stretches.empty()) return {constants_.data(), cell_bytes_};
    const std::optional<input_cells> source = ungathered(at);
    if (source && !casts_) return *source;
    std::byte* const result =
        is_in_place_ ? destination_of(at).first + cell_.write.segments[0].to : made_.data();
    if (source) {
      ahead_.advance(at.count * gathered_bytes_);
    } else {
      gather(at, casts_ ? gathered_.data() : result);
    }
    if (casts_) cast(at, source ? source->first : gathered_.data(), result);
    if (plan_.has_constants) overlay(at, result);
    return {result, cell_bytes_};
  }

  /// Writes `count` indices of an axis: one of the cell's, or after them the steps.
  void spread_constants(std::size_t level, i64 count, i64 bytes, const std::byte* constants,
                        std::byte* result) const {
    const i64 stride = (level == plan_.cell.size() ? steps_ : plan_.cell[level]).constant_stride;
    const i64 distinct = stride == 0 ? 1 : count;
    if (level == 0 && (stride == bytes || stride == 0)) {
      std::memcpy(result, constants, distinct * bytes);
    } else {
      const i64 inner = level == 0 ? 1 : plan_.cell[level - 1].extent;
      for (i64 i = 0; i < distinct; ++i) {
        if (level == 0) {
          std::memcpy(result + i * bytes, constants + i * stride, bytes);
        } else {
          spread_constants(level - 1, inner, bytes / inner, constants + i * stride,
                           result + i * bytes);
        }
      }
    }
    repeat(result, distinct * bytes, count * bytes);
  }

  /// What the band would be if all of it were constant.
  void make_constants(const band& at) {
    const i64 first = at.constant + at.first_step * steps_.constant_stride;
    if (first == constants_hold_.first && at.count <= constants_hold_.count) return;
    spread_constants(plan_.cell.size(), at.count, cell_bytes_, job_.constants + first,
                     constants_.data());
    constants_hold_ = {first, at.count};
  }

  void gather(const band& at, std::byte* result) {
    for (const stretch& cells : at.stretches) {
      if (cells.source_index < 0) continue;
      for (i64 i = 0; i < std::ssize(at.sources); ++i) inputs_[i] = source_of(at, cells, i);
      std::byte* const first = result + cells.first * gathered_bytes_;
      const i64 distinct = cells.step == 0 ? 1 : cells.count;
      if (cells.step > 0 && weaver_.can_weave(distinct)) {
        weaver_.weave(inputs_.data(), distinct, first, ahead_);
      } else {
        follow_(cells.step < 0 ? cell_.gather_backwards : cell_.gather, inputs_.data(),
                {first, gathered_bytes_}, distinct, ahead_);
      }
      repeat(first, distinct * gathered_bytes_, cells.count * gathered_bytes_);
    }
    const stretch& last = at.stretches.back();
    repeat(result, (last.first + last.count) * gathered_bytes_, at.count * gathered_bytes_);
  }

  [[nodiscard]] i64 channel_of(const band& at, i64 cell) const {
    const i64 index = steps_.scatters() ? at.lists.destination[cell] : at.first_step + cell;
    return at.channel + index * steps_.channel_stride;
  }

  template <class Working>
  void fill_tables(const band& at) {
    auto* scale = reinterpret_cast<Working*>(tables_.data());
    auto* bias = reinterpret_cast<Working*>(tables_.data() + table_size_);
    for (i64 cell = 0; cell < at.count; ++cell) {
      const coefficient* const channels = job_.channels + channel_of(at, cell);
      for (i64 i = 0; i < plan_.cell_elements; ++i) {
        const coefficient& entry = channels[cell_.channels.empty() ? 0 : cell_.channels[i]];
        *scale++ = static_cast<Working>(entry.scale);
        *bias++ = static_cast<Working>(entry.bias);
      }
    }
  }

  row_coefficients coefficients_of(const band& at, i64 cell) {
    const i64 channel = channel_of(at, cell);
    if (table_size_ == 0) return {job_.channels[channel]};
    // No list repeats an index of the destination, so the first channel tells the rest.
    if (channel != tables_hold_.first || at.count > tables_hold_.count) {
      plan_.operation.affine_in_float64 ? fill_tables<double>(at) : fill_tables<float>(at);
      tables_hold_ = {channel, at.count};
    }
    return {{}, tables_.data(), tables_.data() + table_size_};
  }

  void cast(const band& at, const std::byte* cells, std::byte* result) {
    const i64 together = casts_each_cell_ ? 1 : at.count;
    for (i64 cell = 0; cell < at.count; cell += together) {
      cast_elements(vector_cast_, plan_.operation, cells + cell * gathered_bytes_,
                    result + cell * cell_bytes_, together * plan_.cell_elements,
                    coefficients_of(at, cell));
    }
  }

  /// Adds the constants that were not gathered.
  void overlay(const band& at, std::byte* result) {
    if (!cell_.overlay.segments.empty())
      follow_(cell_.overlay, inputs_.data(), {result, cell_bytes_}, at.count, ahead_);
    for (const stretch& cells : at.stretches) {
      const i64 first = cells.first * cell_bytes_;
      if (cells.source_index < 0)
        std::memcpy(result + first, constants_.data() + first, cells.count * cell_bytes_);
    }
  }

  /// What `is_source` was not gathered, so this is all its work, and has no margins to read.
  void stream(const std::byte* from, std::byte* to, i64 bytes, bool is_source) {
    const auto stream_run = is_source ? kernels_.stream_run_exactly : kernels_.stream_run;
    for (i64 piece = turn_bytes + bytes_to_line(to); bytes > 0; piece = turn_bytes) {
      if (bytes < piece + turn_bytes / 2) piece = bytes;
      ahead_.advance(is_source ? 2 * piece : piece);
      stream_run(from, to, piece, held_);
      from += piece;
      to += piece;
      bytes -= piece;
    }
  }

  /// Whether each run of each cell is whole lines of the destination, or has `enough` bytes.
  [[nodiscard]] bool can_stream(const band& at, i64 enough) const {
    const result_cells to = destination_of(at);
    return plan_.streams && std::ranges::all_of(cell_.write.segments, [&](const segment& run) {
             return run.bytes >= enough ||
                    (bytes_to_line(to.first + run.to) | run.bytes | to.stride) % line_bytes == 0;
           });
  }

  void write(const band& at, const input_cells& cells) {
    const result_cells to = destination_of(at);
    const bool is_source = cells.first != made_.data() && cells.first != constants_.data();
    if (cell_.is_band_contiguous && cells.are_packed(cell_bytes_)) {
      std::byte* const first = to.first + cell_.write.segments[0].to;
      const i64 bytes = at.count * cell_bytes_;
      if (plan_.streams) return stream(cells.first, first, bytes, is_source);
      ahead_.advance(bytes);
      if (cells.first != first) std::memcpy(first, cells.first, bytes);
    } else if (can_stream(at, shortest_streamed_bytes)) {
      for (i64 i = 0; i < at.count; ++i) {
        for (const segment& run : cell_.write.segments)
          stream(cells[i] + run.from, to[i] + run.to, run.bytes, is_source);
      }
    } else {
      follow_(cell_.write, &cells, to, at.count, ahead_);
    }
  }

  const band_job& job_;
  const band_plan& plan_;
  const cell_plan& cell_;
  const band_axis& steps_;
  const move_kernels& kernels_ = best_move_kernels();
  recipe_kernel follow_ = best_recipe_kernel();
  bool casts_;
  bool is_in_place_;  ///< Whether bands are composed in the destination itself.
  i64 gathered_bytes_;
  i64 cell_bytes_;
  bool casts_each_cell_;
  i64 table_size_;
  cast_kernel vector_cast_;
  std::vector<input_cells> inputs_;
  scratch<std::byte> gathered_;
  scratch<std::byte> made_;
  scratch<std::byte> constants_;
  scratch<double> tables_;  ///< A scale for each element of a band, and then a bias.
  weaver weaver_;
  // The first constant or channel, and the number of cells.
  part constants_hold_{};
  part tables_hold_{};
  std::vector<line_bundle> source_lines_;
  read_ahead ahead_;
  unfinished_line held_;
};

}  // namespace

void make_bands(const band_job& job, i64 begin, i64 end) {
  band_maker{job}.make(begin, end);
}

}  // namespace restride::detail::cpu
