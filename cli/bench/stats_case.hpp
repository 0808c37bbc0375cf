#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <restride/layout.hpp>

#include "cli/bench/table.hpp"

namespace restride::cli::bench {

/// Statistics to measure. They refer to no memory.
struct stats_case {
  static constexpr std::int64_t fields = 6;

  std::string name;
  layout stored;   ///< The dense array that holds the source.
  layout source;   ///< The elements read from it.
  dims reduced;    ///< Axes of the source, from 0 up,
  dims kept;       ///< and the others.
  layout results;  ///< One field, as float64.

  [[nodiscard]] std::int64_t stored_bytes() const { return stored.footprint().end; }
  [[nodiscard]] std::int64_t traffic_bytes() const {
    return source.size() * source.dtype().size() + fields * results.footprint().end;
  }
};

/// Whether the table is of statistics, and not of copies.
bool holds_statistics(const table& cases);

/// Reads every row, so that a bad one is refused before any time is spent measuring.
std::vector<stats_case> read_stats_cases(const table& cases);

}  // namespace restride::cli::bench
