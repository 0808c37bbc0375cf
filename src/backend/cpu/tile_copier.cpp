#include "backend/cpu/tile_copier.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "backend/cpu/row_writer.hpp"
#include "backend/cpu/source_lines.hpp"
#include "backend/cpu/tile_reader.hpp"
#include "backend/cpu/tile_walk.hpp"

namespace restride::detail::cpu {
namespace {

// The rows of a larger strip are padded, or those of a power of two would crowd a few cache sets.
constexpr std::int64_t largest_unpadded_strip = std::int64_t{16} << 10;

/// Each cell counts as one unit of work for `ahead_` when it is gathered, and one when it is
/// written.
class tile_copier {
 public:
  explicit tile_copier(const copy_job& job)
      : job_{job},
        plan_{job.plan},
        transposes_{plan_.gather == gather_kind::transpose},
        most_strip_rows_{plan_.most_strip_rows()},
        strip_bytes_{plan_.gather == gather_kind::none ? 0 : most_strip_bytes()},
        listed_steps_{plan_.even_steps ? 0 : plan_.most_tile_steps()},
        places_{tiles_in_use * (listed_steps_ + plan_.tile_rows)},
        strips_{(transposes_ ? 2 : 1) * strip_bytes_},
        walk_{job},
        source_lines_{job},
        reader_{job, ahead_},
        writer_{job, most_strip_rows_ * most_strip_steps(), ahead_} {
    if (plan_.streams_from_registers && walk_.cuts_at_lines()) {
      const auto size = static_cast<std::uint64_t>(plan_.cell_source_bytes());
      transpose_lines_ = job.kernels.transpose_lines[std::countr_zero(size)];
    }
  }

  void copy(std::int64_t begin, std::int64_t end, const std::function<std::int64_t()>& extend) {
    std::array<tile, tiles_in_use> tiles;
    for (int i = 0; i < tiles_in_use; ++i) {
      tiles[i].steps = places_.data() + i * (listed_steps_ + plan_.tile_rows);
      tiles[i].rows = tiles[i].steps + listed_steps_;
    }
    walk_.locate(tiles[begin % tiles_in_use], begin);
    for (std::int64_t number = begin; number < end; ++number) {
      const tile& current = tiles[number % tiles_in_use];
      tile& next = tiles[(number + 1) % tiles_in_use];
      ahead_ = {};
      if (number + 1 == end && extend) end = extend();
      if (number + 1 < end) walk_.locate(next, number + 1);
      if (current.step_count == 0) {
        write_waiting(waiting_.rows.count);
        continue;
      }
      if (number + 1 < end && next.step_count != 0 && plan_.prefetches) {
        ahead_ = source_lines_.of(next, 2 * current.row_count * current.step_count);
      }
      copy_tile(current);
    }
    write_waiting(waiting_.rows.count);
    writer_.finish();
  }

 private:
  /// The one being gathered, the next, and the one before, whose last strip may still be waiting.
  static constexpr int tiles_in_use = 3;

  /// Rows that have been gathered and are yet to be written.
  struct strip {
    const tile* of = nullptr;
    part rows{};
    const std::byte* cells = nullptr;
    std::int64_t pitch = 0;
  };

  [[nodiscard]] std::int64_t most_strip_steps() const {
    if (transposes_) return plan_.most_tile_steps();
    return std::min(plan_.most_tile_steps(), plan_.most_piece_steps());
  }

  [[nodiscard]] std::int64_t most_strip_bytes() const {
    const std::int64_t row_bytes = most_strip_steps() * plan_.cell_gathered_bytes();
    if (!transposes_) return most_strip_rows_ * row_bytes;
    return round_up(most_strip_rows_ * pitch_for(row_bytes) + window_bytes, line_bytes);
  }

  [[nodiscard]] std::int64_t pitch_for(std::int64_t row_bytes) const {
    const bool pads = !plan_.joins_rows && row_bytes * plan_.strip_rows > largest_unpadded_strip;
    return pads ? (divide_up(row_bytes, line_bytes) | 1) * line_bytes : row_bytes;
  }

  [[nodiscard]] part piece_from(std::int64_t step, const tile& at) const {
    const std::int64_t left = at.step_count - step;
    return {step, left <= plan_.most_piece_steps() ? left : plan_.piece_steps};
  }

  [[nodiscard]] part strip_from(std::int64_t row, const tile& at) const {
    std::int64_t left = at.row_count - row;
    if (transposes_ && plan_.segment_rows > plan_.strip_rows) {
      left = std::min(left, rows_to_segment_end(plan_, at, row));
    }
    return {row, left <= most_strip_rows_ ? left : plan_.strip_rows};
  }

  void copy_tile(const tile& at) {
    if (transpose_lines_ != nullptr) {
      transpose_in_lines(at);
    } else if (transposes_into_destination(at)) {
      reader_.transpose(at, {0, at.row_count}, {0, at.step_count},
                        job_.destination + (at.origin.destination + at.rows[0].destination),
                        plan_.rows[0].destination_stride, true);
    } else if (transposes_) {
      transpose_in_strips(at);
    } else if (plan_.moves_runs()) {
      move_runs(at);
    } else if (plan_.gather == gather_kind::none ||
               (plan_.gather == gather_kind::runs && !plan_.even_steps &&
                plan_.cell_source_bytes() >= shortest_direct_run)) {
      copy_directly(at);
    } else if (plan_.strip_rows == 1 || at.step_count > plan_.most_piece_steps() ||
               gathers_into_destination()) {
      copy_in_pieces(at);
    } else {
      copy_in_strips(at);
    }
  }

  [[nodiscard]] bool gathers_into_destination() const {
    return (plan_.operation.is_move() || plan_.gathers_cast()) && plan_.dense_rows &&
           !plan_.streams;
  }

  /// The rows must be evenly spaced, and not so that their lines crowd a few sets of the cache.
  [[nodiscard]] bool transposes_into_destination(const tile& at) const {
    const std::int64_t cell = plan_.cell_source_bytes();
    return transposes_ && gathers_into_destination() && plan_.rows.size() == 1 &&
           plan_.rows[0].destination_stride % crowding_pitch != 0 &&
           std::has_single_bit(static_cast<std::uint64_t>(cell)) &&
           at.step_count * cell >= window_bytes;
  }

  void move_runs(const tile& at) {
    const copy_axis& axis = plan_.steps[0];
    for (std::int64_t row = 0; row < at.row_count; ++row) {
      for (std::int64_t step = 0; step < at.step_count;) {
        const part piece = piece_from(step, at);
        const place first = at.origin + at.rows[row] + along(axis, step);
        ahead_.advance(2 * piece.count);
        job_.kernels.move_runs(job_.source + first.source, axis.source_stride,
                               job_.destination + first.destination, axis.destination_stride,
                               piece.count, plan_.cell_source_bytes());
        step += piece.count;
      }
    }
  }

  void copy_directly(const tile& at) {
    const std::int64_t cell_bytes = plan_.cell_source_bytes();
    const bool is_whole = plan_.moves_rows();
    for (std::int64_t row = 0; row < at.row_count; ++row) {
      const std::byte* const source = job_.source + (at.origin.source + at.rows[row].source);
      open_row into = writer_.open(at, row);
      for (std::int64_t step = 0, count = 0; step < at.step_count; step += count) {
        count = is_whole ? at.step_count : plan_.even_steps ? piece_from(step, at).count : 1;
        ahead_.advance(count);
        const std::byte* const cells =
            source + (plan_.even_steps ? step * cell_bytes : at.steps[step].source);
        writer_.append(into, cells, count,
                       cells - job_.source_begin >= line_bytes &&
                           job_.source_end - cells >= count * cell_bytes + line_bytes);
      }
    }
  }

  /// Steps that repeat one cell, as those of a fill do, are only gathered once.
  const std::byte* gathered(const tile& at, std::int64_t row, part piece) {
    const std::int64_t source = at.origin.source + at.rows[row].source;
    if (source == repeated_source_ && piece.count <= repeated_steps_) {
      ahead_.advance(piece.count);
      return strips_.data();
    }
    reader_.gather_row(at, row, piece, strips_.data());
    if (plan_.even_steps && plan_.steps[0].source_stride == 0 && !plan_.gathers_cast()) {
      repeated_source_ = source;
      repeated_steps_ = piece.count;
    }
    return strips_.data();
  }

  void copy_in_pieces(const tile& at) {
    const bool is_final = gathers_into_destination();
    for (std::int64_t row = 0; row < at.row_count; ++row) {
      open_row into = writer_.open(at, row);
      for (std::int64_t step = 0; step < at.step_count;) {
        const part piece = piece_from(step, at);
        if (is_final) {
          reader_.gather_row(at, row, piece,
                             into.destination + step * plan_.cell_destination_bytes());
          ahead_.advance(piece.count);
        } else {
          writer_.append(into, gathered(at, row, piece), piece.count);
        }
        step += piece.count;
      }
    }
  }

  void copy_in_strips(const tile& at) {
    repeated_steps_ = 0;
    const std::int64_t pitch = at.step_count * plan_.cell_gathered_bytes();
    for (std::int64_t row = 0; row < at.row_count;) {
      const part rows = strip_from(row, at);
      for (std::int64_t i = 0; i < rows.count; ++i) {
        reader_.gather_row(at, row + i, {0, at.step_count}, strips_.data() + i * pitch);
      }
      writer_.write(at, rows, strips_.data(), pitch);
      row += rows.count;
    }
  }

  void write_waiting(std::int64_t rows) {
    if (rows == 0) return;
    writer_.write(*waiting_.of, {waiting_.rows.first, rows}, waiting_.cells, waiting_.pitch);
    waiting_.rows = {waiting_.rows.first + rows, waiting_.rows.count - rows};
    waiting_.cells += rows * waiting_.pitch;
  }

  /// No row of a strip is ready until all are, so the strip before is written meanwhile.
  void transpose_in_strips(const tile& at) {
    const std::int64_t size = plan_.cell_source_bytes();
    const std::int64_t pitch = pitch_for(at.step_count * size);
    const std::int64_t rows_per_piece =
        divide_up(plan_.strip_rows * plan_.piece_steps, at.step_count);
    for (std::int64_t row = 0; row < at.row_count;) {
      const part rows = strip_from(row, at);
      second_strip_ = !second_strip_;
      std::byte* const cells = strips_.data() + (second_strip_ ? strip_bytes_ : 0);
      for (std::int64_t step = 0; step < at.step_count;) {
        const part piece = piece_from(step, at);
        step += piece.count;
        reader_.transpose(at, rows, piece, cells + piece.first * size, pitch);
        write_waiting(step == at.step_count ? waiting_.rows.count
                                            : std::min(rows_per_piece, waiting_.rows.count));
      }
      waiting_ = {&at, rows, cells, pitch};
      row += rows.count;
    }
  }

  void transpose_in_lines(const tile& at) {
    const std::int64_t size = plan_.cell_source_bytes();
    const auto steps_of = [&](std::int64_t begin, std::int64_t end) {
      tile some = at;
      some.origin.destination += begin * size;
      some.steps += begin;
      some.step_count = end - begin;
      return some;
    };
    const auto transpose_now = [&](const tile& some) {
      if (some.step_count == 0) return;
      transpose_in_strips(some);
      write_waiting(waiting_.rows.count);
    };
    const std::int64_t begin = at.first_step == 0 ? walk_.cut_shift() : 0;
    const std::int64_t end = at.step_count - (at.step_count - begin) % (line_bytes / size);
    const tile whole = steps_of(begin, end);
    bool has_thin_segment = false;
    for_each_segment(plan_, at, {0, at.row_count},
                     [&](part rows) { has_thin_segment |= rows.count * size < window_bytes; });
    if (has_thin_segment) {
      transpose_now(whole);
    } else {
      for_each_segment(plan_, at, {0, at.row_count}, [&](part rows) {
        const place* const places = at.rows + rows.first;
        transpose_lines_(
            {job_.source + (at.origin.source + places->source), whole.steps, whole.step_count,
             places, rows.count, job_.destination + whole.origin.destination},
            ahead_);
      });
    }
    transpose_now(steps_of(0, begin));
    transpose_now(steps_of(end, at.step_count));
  }

  const copy_job& job_;
  const cpu_plan& plan_;
  bool transposes_;
  std::int64_t most_strip_rows_;
  std::int64_t strip_bytes_;
  std::int64_t listed_steps_;
  scratch<place> places_;
  scratch<std::byte> strips_;
  tile_walk walk_;
  source_lines source_lines_;
  read_ahead ahead_;
  tile_reader reader_;
  row_writer writer_;
  void (*transpose_lines_)(const line_transposition&, read_ahead&) = nullptr;
  std::int64_t repeated_source_ = 0;
  std::int64_t repeated_steps_ = 0;
  strip waiting_;
  bool second_strip_ = false;
};

}  // namespace

void copy_tiles(const copy_job& job, std::int64_t begin, std::int64_t end,
                const std::function<std::int64_t()>& extend) {
  tile_copier{job}.copy(begin, end, extend);
}

}  // namespace restride::detail::cpu
