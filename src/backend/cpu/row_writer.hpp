#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backend/cpu/tile.hpp"

namespace restride::detail::cpu {

/// Casts gathered rows and stores them. Each thread has its own.
class row_writer {
 public:
  /// A call to `write` has at most `most_rows` rows.
  row_writer(const copy_job& job, std::int64_t most_rows);

  /// Writes `count` rows of a tile, from its row `first` on. They are `pitch` bytes apart.
  void write(const tile& to, std::int64_t first, std::int64_t count, const std::byte* rows,
             std::int64_t pitch, read_ahead& ahead);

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
  void cast(const std::byte* source, std::byte* result, std::int64_t count,
            const row_coefficients& coefficients, read_ahead& ahead) const;
  void stream(const tile& to, std::int64_t first, std::int64_t count, const std::byte* rows,
              std::int64_t pitch, std::int64_t bytes, read_ahead& ahead);
  void scatter(const std::byte* row, std::int64_t steps, std::byte* destination) const;

  const copy_job& job_;
  const cpu_plan& plan_;
  cast_kernel vector_cast_;
  bool steps_change_channel_;
  bool rows_mix_channels_;
  std::int64_t table_size_;
  scratch<double> tables_;
  table_key tables_hold_;
  scratch<std::byte> cast_rows_;
  std::vector<unfinished_line> lines_;
};

}  // namespace restride::detail::cpu
