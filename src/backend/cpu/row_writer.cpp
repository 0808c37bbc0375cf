#include "backend/cpu/row_writer.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "backend/cpu/staged_casts.hpp"

namespace restride::detail::cpu {
namespace {

// Measured on Zen 3: at half this the calls cost too much, and twice gains nothing.
constexpr std::int64_t cast_bytes = 2048;

std::int64_t held_line_count(const cpu_plan& plan) {
  if (!plan.streams) return 0;
  return plan.row_period != 0 ? plan.row_period : plan.band_tiles * plan.tile_rows;
}

}  // namespace

row_writer::row_writer(const copy_job& job, std::int64_t most_cells, read_ahead& ahead)
    : job_{job},
      plan_{job.plan},
      ahead_{ahead},
      casts_{!plan_.operation.is_move() && !plan_.gathers_cast()},
      vector_cast_{casts_ ? best_cast_kernel(plan_.operation) : nullptr},
      steps_change_channel_{changes_channel(plan_.steps)},
      cells_mix_channels_{casts_ && (steps_change_channel_ || changes_channel(plan_.cell))},
      rows_share_coefficient_{!cells_mix_channels_ && !changes_channel(plan_.rows)},
      table_size_{cells_mix_channels_ ? plan_.most_tile_steps() * plan_.cell_elements : 0},
      tables_{2 * table_size_},
      cast_cells_{casts_ && (plan_.streams || !plan_.dense_rows)
                      ? most_cells * plan_.cell_destination_bytes()
                      : 0},
      burst_cells_{divide_up(
          cast_bytes, std::max(plan_.cell_gathered_bytes(), plan_.cell_destination_bytes()))},
      line_memory_{held_line_count(plan_)},
      lines_{line_memory_.data(), line_memory_.data() + held_line_count(plan_)} {
  for (unfinished_line& line : lines_) (new (&line) unfinished_line)->delayed = &delayed_;
}

/// A row takes the line of the one that it continues: its own in an earlier tile, or else an
/// earlier row's.
std::int64_t row_writer::line_of(const tile& to, std::int64_t row) const {
  if (plan_.row_period == 0) return to.row_in_band + row;
  return plan_.row_period == 1 ? 0 : (to.first_row + row) % plan_.row_period;
}

open_row row_writer::open(const tile& to, std::int64_t row) {
  const place at = to.origin + to.rows[row];
  return {job_.destination + at.destination,
          casts_ ? coefficients_of(to, at.channel) : row_coefficients{},
          plan_.streams ? &lines_[line_of(to, row)] : nullptr};
}

void row_writer::append(open_row& row, const std::byte* cells, std::int64_t count,
                        bool has_margins) {
  ahead_.advance(count);
  const std::int64_t bytes = count * plan_.cell_destination_bytes();
  if (casts_) {
    const std::int64_t elements = count * plan_.cell_elements;
    std::byte* const result =
        plan_.streams || !plan_.dense_rows ? cast_cells_.data() : row.destination;
    cast_elements(vector_cast_, plan_.operation, cells, result, elements, row.coefficients);
    cells = result;
    if (cells_mix_channels_) {
      const std::int64_t used = elements * (plan_.operation.affine_in_float64 ? 8 : 4);
      row.coefficients.scales = static_cast<const std::byte*>(row.coefficients.scales) + used;
      row.coefficients.biases = static_cast<const std::byte*>(row.coefficients.biases) + used;
    }
  }
  if (plan_.streams) {
    (casts_ || has_margins ? job_.kernels.stream_run : job_.kernels.stream_run_exactly)(
        cells, row.destination, bytes, *row.line);
  } else if (!plan_.dense_rows) {
    scatter(cells, count, row.destination);
  } else if (cells != row.destination) {
    std::memcpy(row.destination, cells, bytes);
  }
  row.destination += plan_.dense_rows ? bytes : count * plan_.steps[0].destination_stride;
}

void row_writer::write_run(const tile& to, std::int64_t row, const std::byte* cells,
                           std::int64_t count) {
  open_row into = open(to, row);
  for (std::int64_t burst = 0; count > 0; count -= burst) {
    burst = count < 2 * burst_cells_ ? count : burst_cells_;
    append(into, cells, burst);
    cells += burst * plan_.cell_gathered_bytes();
  }
}

void row_writer::write_joined(const tile& to, part rows, const std::byte* cells) {
  const std::int64_t end = rows.first + rows.count;
  const std::int64_t extent = plan_.rows[0].extent;
  std::int64_t count = extent - (to.first_row + rows.first) % extent;
  for (std::int64_t row = rows.first; row < end; row += count, count = extent) {
    const std::int64_t joined = std::min(count, end - row) * to.step_count;
    write_run(to, row, cells, joined);
    cells += joined * plan_.cell_gathered_bytes();
  }
}

void row_writer::stream_rows(const tile& to, part rows, const std::byte* cells,
                             std::int64_t pitch) {
  job_.kernels.stream_rows(
      {cells, pitch, job_.destination + to.origin.destination, to.rows + rows.first, rows.count,
       to.step_count * plan_.cell_destination_bytes(), to.step_count, lines_,
       line_of(to, rows.first)},
      ahead_);
}

/// Stores that miss fill the core's queue, so this loop makes few others.
void row_writer::store_rows(const tile& to, part rows, const std::byte* cells, std::int64_t pitch) {
  const std::int64_t bytes = to.step_count * plan_.cell_destination_bytes();
  std::byte* const destination = job_.destination + to.origin.destination;
  for (const place& row : std::span{to.rows + rows.first, to.rows + rows.first + rows.count}) {
    std::memcpy(destination + row.destination, cells, bytes);
    cells += pitch;
  }
  ahead_.advance(rows.count * to.step_count);
}

void row_writer::write(const tile& to, part rows, const std::byte* cells, std::int64_t pitch) {
  const bool is_packed = pitch == to.step_count * plan_.cell_gathered_bytes();
  if (plan_.joins_rows) {
    write_joined(to, rows, cells);
  } else if (plan_.streams && !casts_) {
    stream_rows(to, rows, cells, pitch);
  } else if (plan_.dense_rows && !casts_) {
    store_rows(to, rows, cells, pitch);
  } else if (plan_.streams && is_packed && rows_share_coefficient_ &&
             to.step_count <= burst_cells_) {
    const std::int64_t burst_rows = burst_cells_ / to.step_count;
    for (std::int64_t row = 0; row < rows.count; row += burst_rows) {
      const std::int64_t count = std::min(burst_rows, rows.count - row);
      cast_elements(vector_cast_, plan_.operation, cells + row * pitch, cast_cells_.data(),
                    count * to.step_count * plan_.cell_elements,
                    {job_.channels[to.origin.channel]});
      stream_rows(to, {rows.first + row, count}, cast_cells_.data(),
                  to.step_count * plan_.cell_destination_bytes());
    }
  } else {
    for (std::int64_t row = 0; row < rows.count; ++row) {
      write_run(to, rows.first + row, cells + row * pitch, to.step_count);
    }
  }
}

void row_writer::finish() {
  for (unfinished_line& line : lines_) line.flush();
  delayed_.finish();
  if (plan_.streams) job_.kernels.finish_streaming();
}

template <class Working>
void row_writer::fill_tables(const tile& to, std::int64_t channel) {
  auto* scale = reinterpret_cast<Working*>(tables_.data());
  auto* bias = reinterpret_cast<Working*>(tables_.data() + table_size_);
  for (std::int64_t step = 0; step < to.step_count; ++step) {
    const place at = plan_.even_steps ? along(plan_.steps[0], step) : to.steps[step];
    for (std::int64_t i = 0; i < plan_.cell_elements; ++i) {
      const place in_cell = plan_.even_steps ? plan_.cell_places[i] : place_of(plan_.cell, i);
      const coefficient& entry = job_.channels[channel + at.channel + in_cell.channel];
      *scale++ = static_cast<Working>(entry.scale);
      *bias++ = static_cast<Working>(entry.bias);
    }
  }
}

row_coefficients row_writer::coefficients_of(const tile& to, std::int64_t channel) {
  if (!cells_mix_channels_) return {job_.channels[channel]};
  const table_key wanted{channel, steps_change_channel_ ? to.first_step : 0, to.step_count};
  if (wanted != tables_hold_) {
    plan_.operation.affine_in_float64 ? fill_tables<double>(to, channel)
                                      : fill_tables<float>(to, channel);
    tables_hold_ = wanted;
  }
  return {{}, tables_.data(), tables_.data() + table_size_};
}

void row_writer::scatter(const std::byte* cells, std::int64_t count, std::byte* destination) const {
  const std::int64_t size = plan_.operation.destination.size();
  const std::int64_t run = plan_.destination_run_elements;
  for (std::int64_t i = 0; i < plan_.cell_elements; i += run) {
    job_.kernels.move_runs(cells + i * size, plan_.cell_destination_bytes(),
                           destination + plan_.cell_places[i].destination,
                           plan_.steps[0].destination_stride, count, run * size);
  }
}

}  // namespace restride::detail::cpu
