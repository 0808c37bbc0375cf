#pragma once

// Statistics in extended precision, and how results are held against them.

#include <functional>

#include <restride/stats.hpp>

#include "support/numbers.hpp"
#include "support/property.hpp"
#include "support/reference.hpp"

namespace restride::test {

/// Elements in a buffer that ends with the last of them.
struct stats_case {
  layout elements;
  bytes contents;
  stats_options options{};
};

/// Element `i` in row-major order is `value(i)`, cast to the type. The gaps hold random bytes.
stats_case make_case(const layout& elements, const std::function<exact(std::int64_t)>& value,
                     const stats_options& options = {});

/// Any layout, axes and options, on values that are hard to sum.
stats_case random_stats_case(dice& roll, dtype type, std::int64_t elements);

statistics run(const stream& s, const stats_case& job);

/// Whether `actual` is within the documented bounds of the exact statistics.
testing::AssertionResult is_accurate(const stats_case& job, const statistics& actual);

inline testing::AssertionResult is_accurate_on(const stream& s, const stats_case& job) {
  return is_accurate(job, run(s, job));
}

}  // namespace restride::test
