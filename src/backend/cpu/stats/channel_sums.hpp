#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backend/cpu/stats/elements.hpp"
#include "backend/cpu/stats/sweep.hpp"

namespace restride::detail::cpu {

/// Works out the moments of several results side by side, a chunk of their elements at a time.
///
/// The vector loops sum a chunk in float64 about each channel's first element. What they give is
/// checked afterwards: a chunk where too much cancelled is summed again about its mean, and one
/// with a NaN, an extreme magnitude or a value to skip goes element by element.
class channel_sums {
 public:
  /// The channels of one index lie `channels.stride` bytes apart.
  channel_sums(const stats_problem& problem, source_axis channels, bool is_aligned);

  [[nodiscard]] std::int64_t channels() const { return channels_.extent; }

  /// Writes, for each channel, the moments of the reduced indices from `begin` to `end`.
  void compute(const std::byte* base, std::int64_t begin, std::int64_t end, kernels::moments* out);

 private:
  void compute_chunk(const std::byte* base, std::int64_t count, kernels::moments* out);
  void sum_chunk(const std::byte* base);
  void add_run(const std::byte* first, const run& line);
  void add_rows(const std::byte* first, std::int64_t count, std::int64_t stride);
  void add_packed();
  void collect_lanes();
  [[nodiscard]] bool is_trusted(std::int64_t channel) const;

  const stats_problem& problem_;
  source_axis channels_;
  std::int64_t size_;
  sweeper sweeper_;
  bool is_exact_;  ///< 8- and 16-bit integers, which need no pivot.
  bool is_wide_;   ///< Float64 has no bits to spare.
  bool is_direct_;
  double no_data_;
  std::int64_t fold_ = 1;  ///< Rows that are taken as one, to fill the strips.
  std::int64_t width_ = 0;
  std::int64_t rows_at_once_ = 0;

  // A lane for each column of a folded row, and for each that the last strip repeats. Once they are
  // collected, the first lanes hold the channels.
  std::vector<double> pivot_, sum_, squares_, low_, high_;
  std::vector<double> values_;
  std::vector<std::byte> packed_;
  std::int64_t packed_rows_ = 0;
  std::vector<run> runs_;
  std::vector<kernels::moments> chunk_;
};

}  // namespace restride::detail::cpu
