#pragma once

// Seeded property tests. RESTRIDE_TEST_SEED picks other cases, and RESTRIDE_TEST_SCALE multiplies
// their number: below 1 for slow checkers, far above it for a soak.

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <utility>

#include <gtest/gtest.h>

namespace restride::test {

std::uint64_t test_seed();

/// `count` times RESTRIDE_TEST_SCALE, and at least 1.
int scaled(int count);

/// The choices that make a random case. A failing case shrinks towards low numbers, first options
/// and `one_in` being false, so those should mean "simple".
class dice {
 public:
  /// `draw(n)` gives a number in [0, n).
  explicit dice(std::function<std::int64_t(std::int64_t)> draw) : draw_{std::move(draw)} {}
  /// For use outside `for_all`. Nothing shrinks.
  explicit dice(std::uint64_t seed);

  std::int64_t below(std::int64_t bound) { return draw_(bound); }
  /// Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high) { return low + below(high - low + 1); }
  bool one_in(std::int64_t times) { return below(times) == times - 1; }
  template <class T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[below(std::ssize(options))];
  }

 private:
  std::function<std::int64_t(std::int64_t)> draw_;
};

/// Whether `property` holds for `scaled(count)` cases. A failure shows the simplest case found.
/// Each test gets cases of its own, the same on every run and every device.
testing::AssertionResult for_all(int count,
                                 const std::function<testing::AssertionResult(dice&)>& property);

}  // namespace restride::test
