#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backend/cpu/tile.hpp"

namespace restride::detail::cpu {

/// Where the next cells of a row go.
struct open_row {
  std::byte* destination;
  row_coefficients coefficients;
  unfinished_line* line;
};

/// Casts gathered rows and stores them. Each thread has its own.
class row_writer {
 public:
  /// No call writes more than `most_cells`. Every cell that is written is reported to `ahead`.
  row_writer(const copy_job& job, std::int64_t most_cells, read_ahead& ahead);

  /// The result is valid until the next call to this or `write`.
  [[nodiscard]] open_row open(const tile& to, std::int64_t row);
  /// `has_margins` says that a line may be read on either side of the cells, as in `scratch`.
  void append(open_row& row, const std::byte* cells, std::int64_t count, bool has_margins = true);

  /// Writes whole rows of a tile, which are `pitch` bytes apart in a `scratch`.
  void write(const tile& to, part rows, const std::byte* cells, std::int64_t pitch);

  /// Writes what has been held back, and makes everything visible to other threads.
  void finish();

 private:
  /// What the tables of scale and bias were last filled for.
  struct table_key {
    std::int64_t channel = 0;
    std::int64_t first_step = 0;
    std::int64_t step_count = 0;

    friend bool operator==(const table_key&, const table_key&) = default;
  };

  template <class Working>
  void fill_tables(const tile& to, std::int64_t channel);
  row_coefficients coefficients_of(const tile& to, std::int64_t channel);
  [[nodiscard]] std::int64_t line_of(const tile& to, std::int64_t row) const;
  /// Writes `count` cells from the start of `row` on, a burst at a time.
  void write_run(const tile& to, std::int64_t row, const std::byte* cells, std::int64_t count);
  void stream_rows(const tile& to, part rows, const std::byte* cells, std::int64_t pitch);
  void store_rows(const tile& to, part rows, const std::byte* cells, std::int64_t pitch);
  void write_joined(const tile& to, part rows, const std::byte* cells);
  void scatter(const std::byte* cells, std::int64_t count, std::byte* destination) const;

  const copy_job& job_;
  const cpu_plan& plan_;
  read_ahead& ahead_;
  bool casts_;
  cast_kernel vector_cast_;
  bool steps_change_channel_;
  bool cells_mix_channels_;
  bool rows_share_coefficient_;
  std::int64_t table_size_;
  scratch<double> tables_;
  table_key tables_hold_;
  scratch<std::byte> cast_cells_;
  std::int64_t burst_cells_;
  delayed_writes delayed_;
  scratch<unfinished_line> line_memory_;
  std::span<unfinished_line> lines_;
};

}  // namespace restride::detail::cpu
