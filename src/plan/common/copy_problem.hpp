#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include <restride/copy.hpp>
#include <restride/layout.hpp>
#include "core/placement.hpp"

namespace restride::detail {

struct copy_axis {
  std::int64_t extent = 1;
  std::int64_t source_stride = 0;       ///< Bytes; any sign.
  std::int64_t destination_stride = 0;  ///< Bytes; positive.
  std::int64_t channel_stride = 0;      ///< Entries of `copy_problem::channels`; not negative.

  friend bool operator==(const copy_axis&, const copy_axis&) = default;
};

struct coefficient {
  double scale = 1.0;
  double bias = -0.0;  // Adding -0 changes nothing, not even the sign of a zero.
};

/// Scale and bias at one index of the channel axis. `~index` is for imaginary parts, which get no
/// bias.
[[nodiscard]] inline coefficient coefficient_at(const copy_options& options, std::int64_t channel) {
  const auto at = [&](const std::vector<double>& values) {
    return values[values.size() == 1 ? 0 : channel < 0 ? ~channel : channel];
  };
  coefficient result;
  if (!options.scale.empty()) result.scale = at(options.scale);
  if (!options.bias.empty() && channel >= 0) result.bias = at(options.bias);
  return result;
}

/// What happens to each element.
struct element_operation {
  /// A move of bits has the same opaque type on both sides, of 1, 2, 4, 8 or 16 bytes. Otherwise
  /// the source is real. The destination is complex only where a real becomes its real part.
  dtype source = dtype::uint8;
  dtype destination = dtype::uint8;
  restride::rounding rounding = restride::rounding::nearest;
  bool affine = false;
  bool affine_in_float64 = false;  ///< The working type of scale and bias; otherwise float32.
  bool has_late_values = false;    ///< Even one scale is then in a table. See `late_values`.

  [[nodiscard]] bool is_move() const { return source.is_opaque(); }
  friend bool operator==(const element_operation&, const element_operation&) = default;
};

/// A copy of at least one element, in its simplest form. Every back end starts from this.
struct copy_problem {
  element_operation operation;
  /// Innermost in the destination first. No extent is 1, and no neighbours can be merged.
  std::vector<copy_axis> axes{};
  /// From each view's first element to the element at index zero of `axes`. Axes that run
  /// backwards in the destination are turned round, which moves it.
  std::int64_t source_shift = 0;
  std::int64_t destination_shift = 0;
  /// Which of the caller's scales and biases apply, where they vary: see `coefficient_at`.
  std::vector<std::int64_t> channels{};
  /// Where they do not.
  std::int64_t only_channel = 0;

  [[nodiscard]] std::vector<coefficient> coefficients(const copy_options& options) const;
  /// The greatest power of two that divides `bits` and every stride of one side.
  [[nodiscard]] std::int64_t alignment(std::int64_t copy_axis::* stride, std::int64_t bits) const;

  [[nodiscard]] std::int64_t element_count() const;
  /// The bytes that may be read, counted from the element at index zero of `axes`.
  [[nodiscard]] byte_range source_footprint() const;
  /// Whether it moves bytes that are consecutive on both sides.
  [[nodiscard]] bool is_one_run() const;
  friend bool operator==(const copy_problem&, const copy_problem&) = default;

  [[nodiscard]] auto owners() const { return std::tie(axes, channels); }
};

/// A copy within one device, and the alignments of its views' first elements.
struct placed_copy {
  copy_problem problem;
  std::int64_t source_alignment = 0;
  std::int64_t destination_alignment = 0;

  [[nodiscard]] auto owners() const { return std::tie(problem); }
};

/// Reduces a valid, non-empty request to its simplest form.
///
/// A move becomes the widest unit, up to 16 bytes, that divides the run of bytes which both sides
/// share, whatever the alignment. Complex to complex becomes pairs of reals, with the bias on the
/// first of each pair. Only the numbers of scales and biases count, not their values.
copy_problem simplify(const layout& source, const layout& destination, const copy_options& options);

inline placed_copy place_copy(const any_const_view& source, const any_const_view& destination,
                              const copy_options& options) {
  return {simplify(source.layout(), destination.layout(), options),
          first_element(source).alignment(), first_element(destination).alignment()};
}

/// The same move in units of `unit` bytes, which divides the present unit.
copy_problem with_narrower_unit(const copy_problem& move, std::int64_t unit);

std::string describe(const copy_problem& problem);

}  // namespace restride::detail
