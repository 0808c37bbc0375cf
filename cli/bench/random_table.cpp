#include "cli/bench/random_table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include <fmt/format.h>

#include <restride/dtype.hpp>

namespace restride::cli::bench {
namespace {

constexpr double traffic_bytes = 400e6;

constexpr std::array moved_types{dtype::uint8,   dtype::int16,   dtype::float16,  dtype::float32,
                                 dtype::float32, dtype::float64, dtype::complex64};
constexpr std::array<std::array<dtype, 2>, 9> casts{{{dtype::uint8, dtype::float16},
                                                     {dtype::uint8, dtype::float32},
                                                     {dtype::int16, dtype::float32},
                                                     {dtype::float16, dtype::float32},
                                                     {dtype::float32, dtype::float16},
                                                     {dtype::float32, dtype::bfloat16},
                                                     {dtype::float32, dtype::uint8},
                                                     {dtype::int32, dtype::float32},
                                                     {dtype::float64, dtype::float32}}};

// The standard's distributions differ between libraries, so only its engine is used.
class dice {
 public:
  explicit dice(std::uint64_t seed) : engine_{seed} {}

  std::size_t below(std::size_t bound) { return engine_() % bound; }
  double fraction() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }

 private:
  std::mt19937_64 engine_;
};

std::int64_t nearest_extent(double wanted, bool odd) {
  if (odd) return std::max<std::int64_t>(std::llround(wanted) | 1, 3);
  // Round numbers have three significant bits.
  const double step = std::exp2(std::max(std::floor(std::log2(wanted)) - 2, 1.0));
  return std::max<std::int64_t>(std::llround(std::round(wanted / step) * step), 2);
}

std::vector<std::int64_t> random_shape(dice& roll, double elements, bool odd) {
  std::vector<double> shares(2 + roll.below(6));
  for (double& share : shares) share = 0.15 + roll.fraction();
  // The largest comes last, to take up what rounding the others leaves.
  std::ranges::sort(shares);
  double shares_left = std::accumulate(shares.begin(), shares.end(), 0.0);
  std::vector<std::int64_t> shape;
  for (const double share : shares) {
    shape.push_back(nearest_extent(std::pow(elements, share / shares_left), odd));
    elements /= static_cast<double>(shape.back());
    shares_left -= share;
  }
  return shape;
}

void shuffle(dice& roll, std::vector<std::int64_t>& values) {
  for (std::size_t i = values.size(); i > 1; --i) std::swap(values[i - 1], values[roll.below(i)]);
}

// Grows each long axis by a margin, and returns the slice that takes it off again.
std::string add_margins(dice& roll, std::vector<std::int64_t>& shape) {
  std::vector<std::string> slices;
  for (std::int64_t& extent : shape) {
    const auto widest = static_cast<std::size_t>(extent / 16);
    const auto before = static_cast<std::int64_t>(widest > 0 ? 1 + roll.below(widest) : 0);
    slices.push_back(fmt::format("{}:{}", before, before + extent));
    extent += before + static_cast<std::int64_t>(roll.below(widest + 1));
  }
  return fmt::format("{}", fmt::join(slices, ","));
}

std::string random_row(dice& roll, int number) {
  const dtype moved = moved_types[roll.below(moved_types.size())];
  const auto [from, to] =
      roll.below(3) == 0 ? casts[roll.below(casts.size())] : std::array{moved, moved};
  const double elements = traffic_bytes / static_cast<double>(from.size() + to.size());
  std::vector<std::int64_t> shape = random_shape(roll, elements, number % 2 == 1);
  shuffle(roll, shape);
  // Cropped cases are odd and round in turn.
  const bool cropped = number % 12 == 4 || number % 12 == 11;
  const std::string slice = cropped ? add_margins(roll, shape) : "-";

  std::vector<std::int64_t> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  while (std::ranges::is_sorted(axes)) shuffle(roll, axes);
  return fmt::format("random{:03}\trandom\t{}\t{}\t{}\t{}\t{}\t-\n", number, fmt::join(shape, ","),
                     from.name(), slice, fmt::join(axes, ","), from == to ? "-" : to.name());
}

}  // namespace

table random_table(int count, std::uint64_t seed) {
  dice roll{seed};
  std::string text = "name\tgroup\tshape\tdtype\tslice\taxes\tto\taffine_axis\n";
  for (int number = 0; number < count; ++number) text += random_row(roll, number);
  return {text, fmt::format("the random table of seed {}", seed)};
}

}  // namespace restride::cli::bench
