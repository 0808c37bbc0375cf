#include "backend/cpu/stats/elements.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <span>
#include <utility>

#include "backend/cpu/scalar_cast.hpp"

namespace restride::detail::cpu {
namespace {

using kernels::moments;

// Few enough that plain sums of them are accurate.
constexpr std::int64_t piece_size = 256;

template <class T>
T load(const std::byte* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

/// Unlike `std::ranges::minmax`, it has no branch that depends on the data.
template <class T>
std::pair<T, T> extremes_of(std::span<const T> values) {
  T low = values.front();
  T high = low;
  for (const T x : values) {
    low = std::min(low, x);
    high = std::max(high, x);
  }
  return {low, high};
}

/// Two passes over `values`, which are finite unless `low` or `high` is not.
moments moments_of(std::span<const double> values, double scale, double low, double high) {
  double total = 0;
  for (const double x : values) total += x * scale;
  const auto [least, most] = extremes_of(values);
  const double pivot = least == most ? least * scale : total / static_cast<double>(values.size());
  double sum = 0;
  double squares = 0;
  for (const double x : values) {
    const double distance = x * scale - pivot;
    sum += distance;
    squares += distance * distance;
  }
  return kernels::moments_about(pivot, std::ssize(values), sum, squares, low, high);
}

moments piece_of_reals(const stats_problem& problem, const std::byte* first, std::int64_t stride,
                       std::int64_t count) {
  double no_data = std::numeric_limits<double>::quiet_NaN();
  if (problem.no_data) {
    decode(problem.type, reinterpret_cast<const std::byte*>(&*problem.no_data), 0, 1, &no_data);
  }
  double values[piece_size];
  decode(problem.type, first, stride, count, values);
  std::size_t taken = 0;
  bool has_nan = false;
  for (const double x : std::span{values, values + count}) {
    has_nan |= std::isnan(x);
    values[taken] = x;
    taken += static_cast<std::size_t>(x != no_data && !(problem.skip_nan && std::isnan(x)));
  }
  if (taken == 0) return kernels::no_moments();
  auto [low, high] = extremes_of<double>({values, taken});
  if (has_nan && !problem.skip_nan) low = std::numeric_limits<double>::quiet_NaN();
  return moments_of({values, taken}, kernels::scale_for(low, high), low, high);
}

/// They count from the one nearest zero, since float64 may not tell them apart.
template <class T>
moments piece_of_integers(const stats_problem& problem, const std::byte* first, std::int64_t stride,
                          std::int64_t count) {
  T values[piece_size];
  std::size_t taken = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    values[taken] = load<T>(first + i * stride);
    taken += static_cast<std::size_t>(problem.no_data != static_cast<std::uint64_t>(values[taken]));
  }
  if (taken == 0) return kernels::no_moments();
  const auto [low, high] = extremes_of<T>({values, taken});
  const T base = std::clamp<T>(0, low, high);
  double distances[piece_size];
  for (std::size_t i = 0; i < taken; ++i) distances[i] = static_cast<double>(values[i] - base);
  moments m =
      moments_of({distances, taken}, 1, static_cast<double>(low), static_cast<double>(high));
  // Each piece has few enough bits to be exact.
  const auto n = static_cast<double>(taken);
  kernels::add_product_to_sum(&m, n, static_cast<double>(base & ~T{0xffff}));
  kernels::add_product_to_sum(&m, n, static_cast<double>(base & T{0xffff}));
  return m;
}

/// Exact sums, for integers of at most 16 bits.
moments piece_of_small_integers(const stats_problem& problem, const std::byte* first,
                                std::int64_t stride, std::int64_t count) {
  moments m = piece_of_reals(problem, first, stride, count);
  m.sum = std::rint(m.sum);
  m.residual = 0;
  return m;
}

}  // namespace

void list_runs(const stats_problem& problem, std::int64_t begin, std::int64_t end,
               std::vector<run>& runs) {
  runs.clear();
  const auto& axes = problem.reduced;
  const source_axis inner = axes.empty() ? source_axis{1, problem.type.size()} : axes.front();
  while (begin < end) {
    const std::int64_t count = std::min(end - begin, inner.extent - begin % inner.extent);
    runs.push_back({offset_at(axes.data(), axes.size(), begin), count, inner.stride});
    begin += count;
  }
}

void decode(dtype type, const std::byte* first, std::int64_t stride, std::int64_t count,
            double* values) {
  with_stored_type(type, [=]<class Stored>(Stored) {
    if constexpr (!is_complex<Stored>) {
      for (std::int64_t i = 0; i < count; ++i) {
        values[i] = static_cast<double>(value_of(load<Stored>(first + i * stride)));
      }
    }
  });
}

void move_elements(std::int64_t size, const std::byte* from, std::int64_t from_stride,
                   std::byte* to, std::int64_t to_stride, std::int64_t count) {
  const auto each = [=](auto element) {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) {
      std::memcpy(to + i * to_stride, from + i * from_stride, sizeof element);
    }
  };
  switch (size) {
    case 1:
      return each(std::uint8_t{});
    case 2:
      return each(std::uint16_t{});
    case 4:
      return each(std::uint32_t{});
    default:
      return each(std::uint64_t{});
  }
}

moments careful_moments(const stats_problem& problem, const std::byte* base,
                        const std::vector<run>& runs) {
  const dtype type = problem.type;
  auto* piece = !type.is_float() && type.size() <= 2 ? piece_of_small_integers : piece_of_reals;
  if (type == dtype::int64) piece = piece_of_integers<std::int64_t>;
  if (type == dtype::uint64) piece = piece_of_integers<std::uint64_t>;

  moments all = kernels::no_moments();
  for (const run& line : runs) {
    for (std::int64_t done = 0; done < line.count; done += piece_size) {
      const std::byte* const first = base + line.offset + done * line.stride;
      all = kernels::merge_moments(
          all, piece(problem, first, line.stride, std::min(piece_size, line.count - done)));
    }
  }
  return all;
}

}  // namespace restride::detail::cpu
