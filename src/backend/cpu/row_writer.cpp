#include "backend/cpu/row_writer.hpp"

#include <algorithm>
#include <cstring>

#include "backend/cpu/scalar_rows.hpp"

namespace restride::detail::cpu {
namespace {

bool changes_channel(const std::vector<copy_axis>& axes) {
  return std::ranges::any_of(axes, [](const copy_axis& axis) { return axis.channel_stride != 0; });
}

bool casts_into_scratch(const cpu_plan& plan) {
  return !plan.operation.is_move() && (plan.streams || !plan.dense_rows);
}

}  // namespace

row_writer::row_writer(const copy_job& job, std::int64_t most_rows)
    : job_{job},
      plan_{job.plan},
      vector_cast_{plan_.operation.is_move() ? nullptr : best_cast_kernel(plan_.operation)},
      steps_change_channel_{changes_channel(plan_.steps)},
      rows_mix_channels_{steps_change_channel_ || changes_channel(plan_.cell)},
      table_size_{rows_mix_channels_ ? plan_.tile_steps * plan_.cell_elements : 0},
      tables_{2 * table_size_},
      cast_rows_{casts_into_scratch(plan_)
                     ? most_rows * plan_.tile_steps * plan_.cell_destination_bytes()
                     : 0},
      lines_(plan_.streams ? (plan_.row_period != 0 ? plan_.row_period : plan_.tile_rows) : 0) {}

void row_writer::write(const tile& to, std::int64_t first, std::int64_t count,
                       const std::byte* rows, std::int64_t pitch, read_ahead& ahead) {
  const std::int64_t row_bytes = to.step_count * plan_.cell_destination_bytes();
  const bool may_join = plan_.row_period == 1 && !rows_mix_channels_ &&
                        pitch == to.step_count * plan_.cell_source_bytes();
  const place* const places = to.rows + first;
  if (plan_.streams && plan_.operation.is_move() && !may_join) {
    stream(to, first, count, rows, pitch, row_bytes, ahead);
    return;
  }
  for (std::int64_t row = 0, joined = 0; row < count; row += joined) {
    // Rows that follow each other on both sides are written as one.
    joined = 1;
    while (may_join && row + joined < count &&
           places[row + joined].destination == places[row].destination + joined * row_bytes &&
           places[row + joined].channel == places[row].channel) {
      ++joined;
    }
    const place at = to.origin + places[row];
    std::byte* const destination = job_.destination + at.destination;
    const std::byte* finished = rows + row * pitch;
    if (!plan_.operation.is_move()) {
      std::byte* const result = casts_into_scratch(plan_) ? cast_rows_.data() : destination;
      cast(finished, result, joined * to.step_count * plan_.cell_elements,
           coefficients_of(to, at.channel), ahead);
      finished = result;
    }
    if (plan_.streams) {
      stream(to, first + row, 1, finished, 0, joined * row_bytes, ahead);
    } else if (!plan_.dense_rows) {
      scatter(finished, to.step_count, destination);
    } else if (finished != destination) {
      std::memcpy(destination, finished, joined * row_bytes);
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
  if (!rows_mix_channels_) return {job_.channels[channel]};
  const table_key wanted{channel, steps_change_channel_ ? to.first_step : 0, to.step_count};
  if (wanted != tables_hold_) {
    plan_.operation.affine_in_float64 ? fill_tables<double>(to, channel)
                                      : fill_tables<float>(to, channel);
    tables_hold_ = wanted;
  }
  return {{}, tables_.data(), tables_.data() + table_size_};
}

void row_writer::cast(const std::byte* source, std::byte* result, std::int64_t count,
                      const row_coefficients& coefficients, read_ahead& ahead) const {
  if (vector_cast_ != nullptr && count >= cast_block) {
    vector_cast_(plan_.operation, source, result, count, coefficients, ahead);
  } else {
    cast_one_by_one(plan_.operation, source, result, count, coefficients);
  }
}

void row_writer::stream(const tile& to, std::int64_t first, std::int64_t count,
                        const std::byte* rows, std::int64_t pitch, std::int64_t bytes,
                        read_ahead& ahead) {
  // A row takes the line of the one that it continues: its own in the tile before, or else an
  // earlier row's.
  const std::int64_t line =
      plan_.row_period == 0 ? first : (to.first_row + first) % plan_.row_period;
  job_.kernels.stream({rows, pitch, job_.destination + to.origin.destination, to.rows + first,
                       count, bytes, lines_, line},
                      ahead);
}

void row_writer::scatter(const std::byte* row, std::int64_t steps, std::byte* destination) const {
  const std::int64_t size = plan_.operation.destination.size();
  for (std::int64_t i = 0; i < plan_.cell_elements; ++i) {
    move_strided(row + i * size, plan_.cell_destination_bytes(),
                 destination + plan_.cell_places[i].destination, plan_.steps[0].destination_stride,
                 steps, size);
  }
}

}  // namespace restride::detail::cpu
