#include "backend/cpu/row_writer.hpp"

#include <algorithm>
#include <cstring>

#include "backend/cpu/scalar_rows.hpp"

namespace restride::detail::cpu {
namespace {

bool changes_channel(const std::vector<copy_axis>& axes) {
  return std::ranges::any_of(axes, [](const copy_axis& axis) { return axis.channel_stride != 0; });
}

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
      lines_(held_line_count(plan_)) {}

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

/// Rows that follow each other on both sides are written as one.
void row_writer::write_joined(const tile& to, part rows, const std::byte* cells) {
  const std::int64_t row_bytes = to.step_count * plan_.cell_destination_bytes();
  const place* const places = to.rows + rows.first;
  for (std::int64_t row = 0, joined = 0; row < rows.count; row += joined) {
    joined = 1;
    while (row + joined < rows.count &&
           places[row + joined].destination == places[row].destination + joined * row_bytes &&
           places[row + joined].channel == places[row].channel) {
      ++joined;
    }
    open_row into = open(to, rows.first + row);
    append(into, cells + row * to.step_count * plan_.cell_gathered_bytes(), joined * to.step_count);
  }
}

void row_writer::write(const tile& to, part rows, const std::byte* cells, std::int64_t pitch) {
  const bool is_packed = pitch == to.step_count * plan_.cell_gathered_bytes();
  if (is_packed && plan_.row_period == 1 && !cells_mix_channels_) {
    write_joined(to, rows, cells);
  } else if (plan_.streams && (!casts_ || (is_packed && rows_share_coefficient_))) {
    const std::int64_t row_bytes = to.step_count * plan_.cell_destination_bytes();
    if (casts_) {
      cast_elements(vector_cast_, plan_.operation, cells, cast_cells_.data(),
                    rows.count * to.step_count * plan_.cell_elements,
                    {job_.channels[to.origin.channel]});
      cells = cast_cells_.data();
      pitch = row_bytes;
    }
    job_.kernels.stream_rows(
        {cells, pitch, job_.destination + to.origin.destination, to.rows + rows.first, rows.count,
         row_bytes, to.step_count, lines_, line_of(to, rows.first)},
        ahead_);
  } else {
    for (std::int64_t row = 0; row < rows.count; ++row) {
      open_row into = open(to, rows.first + row);
      append(into, cells + row * pitch, to.step_count);
    }
  }
}

void row_writer::finish() {
  for (unfinished_line& line : lines_) line.flush();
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
  for (std::int64_t i = 0; i < plan_.cell_elements; ++i) {
    move_strided(cells + i * size, plan_.cell_destination_bytes(),
                 destination + plan_.cell_places[i].destination, plan_.steps[0].destination_stride,
                 count, size);
  }
}

}  // namespace restride::detail::cpu
