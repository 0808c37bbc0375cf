// Two views share a byte if a sum of strides, each taken a bounded number of times, can reach the
// distance between them. That is NP-hard in general, but the strides of slices of one array fall
// into groups, one for each axis of the array: the larger strides are all multiples of a number
// that the smaller ones together do not span. Cutting the sum there leaves one way to share the
// target between the halves, and a group has at most two strides, which Euclid's algorithm settles.

#include "plan/common/overlap.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

namespace restride::detail {
namespace {

// Each footprint is shorter than 2^63 bytes, so sums over two of them fit 64 unsigned bits.
using bytes = std::uint64_t;
__extension__ using wide = __int128;

constexpr int max_terms = 2 * max_rank + 1;
// Counted in terms visited. It keeps an undecided search to about a millisecond.
constexpr std::int64_t search_budget = 100'000;

/// Contributes 0, `stride`, ... `steps * stride`.
struct term {
  bytes stride;
  bytes steps;

  [[nodiscard]] bytes reach() const { return stride * steps; }
};

bytes magnitude(std::int64_t value) {
  return value < 0 ? 0 - static_cast<bytes>(value) : static_cast<bytes>(value);
}

bytes divide_up(bytes a, bytes b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

/// Terms by falling stride.
class term_list {
 public:
  void add(bytes stride, bytes steps) {
    if (stride == 0 || steps == 0) return;
    int place = 0;
    while (place < size_ && terms_[place].stride > stride) ++place;
    if (place < size_ && terms_[place].stride == stride) {
      terms_[place].steps += steps;
      return;
    }
    for (int i = size_++; i > place; --i) terms_[i] = terms_[i - 1];
    terms_[place] = {stride, steps};
  }

  void add_axes(const layout& elements) {
    for (int i = 0; i < elements.rank(); ++i) {
      add(magnitude(elements.strides()[i]), elements.shape()[i] - 1);
    }
  }

  [[nodiscard]] std::span<const term> terms() const { return std::span{terms_}.first(size_); }

 private:
  std::array<term, max_terms> terms_;
  int size_ = 0;
};

/// The inverse of `value` modulo `modulus`, to which it is coprime.
wide modular_inverse(bytes value, bytes modulus) {
  wide factor = 1;
  wide next_factor = 0;
  for (bytes next = modulus; next != 0;) {
    factor = std::exchange(next_factor, factor - static_cast<wide>(value / next) * next_factor);
    value = std::exchange(next, value % next);
  }
  return (factor + modulus) % modulus;
}

bool pair_reaches(const term& a, const term& b, bytes target) {
  const bytes common = std::gcd(a.stride, b.stride);
  if (target % common != 0) return false;
  // The numbers of steps along `a` that leave a multiple of `b.stride` repeat with this period.
  const bytes period = b.stride / common;
  const wide residue =
      modular_inverse(a.stride / common, period) * (target / common % period) % period;
  const wide fewest = target > b.reach() ? divide_up(target - b.reach(), a.stride) : 0;
  const wide first = fewest + ((residue - fewest) % period + period) % period;
  return first <= std::min(a.steps, target / a.stride);
}

/// The terms before `position` can contribute `count` sums: `first`, `first + step`, ...
struct cut {
  std::size_t position = 0;
  bytes first = 0;
  bytes step = 0;
  bytes count = std::numeric_limits<bytes>::max();
};

cut narrowest_cut(std::span<const term> terms, bytes reach, bytes target) {
  cut best;
  bytes step = 0;
  bytes upper_reach = 0;
  for (std::size_t position = 1; position < terms.size() && best.count > 1; ++position) {
    step = std::gcd(step, terms[position - 1].stride);
    upper_reach += terms[position - 1].reach();
    const bytes lower_reach = reach - upper_reach;
    const bytes lowest = target > lower_reach ? divide_up(target - lower_reach, step) : 0;
    const bytes highest = std::min(target, upper_reach) / step;
    const bytes count = highest < lowest ? 0 : highest - lowest + 1;
    if (count < best.count) best = {position, lowest * step, step, count};
  }
  return best;
}

/// Also true once the budget is spent.
bool may_reach(std::span<const term> terms, bytes target, std::int64_t& budget) {
  bytes reach = 0;
  for (const term& each : terms) reach += each.reach();
  if (target > reach) return false;
  if (target == 0) return true;
  budget -= std::ssize(terms);
  if (budget < 0) return true;
  if (terms.size() == 1) return target % terms[0].stride == 0;
  if (terms.size() == 2) return pair_reaches(terms[0], terms[1], target);

  const cut best = narrowest_cut(terms, reach, target);
  for (bytes i = 0; i < best.count; ++i) {
    const bytes upper = best.first + i * best.step;
    if (may_reach(terms.subspan(best.position), target - upper, budget) &&
        may_reach(terms.first(best.position), upper, budget)) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool may_overlap(const layout& a, const layout& b, std::int64_t distance) {
  if (a.size() == 0 || b.size() == 0) return false;
  const byte_range in_a = a.footprint();
  const byte_range in_b = b.footprint();
  const wide b_from_a = wide{distance} + a.offset() - b.offset();
  if (b_from_a + in_b.begin >= in_a.end || b_from_a + in_b.end <= in_a.begin) return false;

  // Walk up from the first byte of `a`, and down from the last byte of `b`, until they meet.
  term_list sum;
  sum.add_axes(a);
  sum.add_axes(b);
  sum.add(1, a.dtype().size() - 1);
  sum.add(1, b.dtype().size() - 1);
  std::int64_t budget = search_budget;
  return may_reach(sum.terms(), static_cast<bytes>(b_from_a + in_b.end - 1 - in_a.begin), budget);
}

bool may_overlap_itself(const layout& elements) {
  if (elements.size() == 0) return false;
  term_list axes;
  std::size_t long_axes = 0;
  axes.add_axes(elements);
  for (const std::int64_t extent : elements.shape()) long_axes += extent > 1 ? 1 : 0;
  // An axis is missing from the list if its stride is zero, or that of another.
  if (axes.terms().size() < long_axes) return true;

  // Take each axis as the outermost on which two indices differ. They are at least one step apart
  // on it, and the inner axes may make up for that in either direction.
  std::int64_t budget = search_budget;
  bytes inner_reach = elements.dtype().size() - 1;
  for (std::size_t i = long_axes; i-- > 0;) {
    const term& outer = axes.terms()[i];
    if (outer.stride <= inner_reach) {  // Never so with ordinary, nested strides.
      term_list sum;
      sum.add(outer.stride, outer.steps - 1);
      for (const term& inner : axes.terms().subspan(i + 1)) sum.add(inner.stride, 2 * inner.steps);
      sum.add(1, 2 * static_cast<bytes>(elements.dtype().size() - 1));
      if (may_reach(sum.terms(), inner_reach - outer.stride, budget)) return true;
    }
    inner_reach += outer.reach();
  }
  return false;
}

}  // namespace restride::detail
