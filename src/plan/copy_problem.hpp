#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <restride/copy.hpp>
#include <restride/layout.hpp>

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

/// What happens to each element.
struct element_operation {
  /// A move of bits has the same opaque type on both sides, of 1, 2, 4, 8 or 16 bytes. Otherwise
  /// the source is real. The destination is complex only where a real becomes its real part.
  dtype source = dtype::uint8;
  dtype destination = dtype::uint8;
  restride::rounding rounding = restride::rounding::nearest;
  bool affine = false;
  bool affine_in_float64 = false;  ///< The working type of scale and bias; otherwise float32.

  [[nodiscard]] bool is_move() const { return source.is_opaque(); }
};

/// A copy of at least one element, in its simplest form. Every back end starts from this.
struct copy_problem {
  element_operation operation;
  /// Innermost in the destination first. No extent is 1, and no neighbours can be merged.
  std::vector<copy_axis> axes;
  /// From each view's first element to the element at index zero of `axes`. Axes that run
  /// backwards in the destination are turned round, which moves it.
  std::int64_t source_shift = 0;
  std::int64_t destination_shift = 0;
  /// Scale and bias where they vary. If it is empty, one pair is given with each run.
  std::vector<coefficient> channels;

  [[nodiscard]] std::int64_t element_count() const;
  /// The bytes that may be read, counted from the element at index zero of `axes`.
  [[nodiscard]] byte_range source_footprint() const;
};

/// Reduces a valid, non-empty request to its simplest form.
///
/// A move becomes the widest unit, up to 16 bytes, that divides the run of bytes which both sides
/// share, whatever the alignment. Complex to complex becomes pairs of reals, with the bias on the
/// first of each pair.
copy_problem simplify(const layout& source, const layout& destination, const copy_options& options);

/// The same move in units of `unit` bytes, which divides the present unit.
copy_problem with_narrower_unit(const copy_problem& move, std::int64_t unit);

std::string describe(const copy_problem& problem);

}  // namespace restride::detail
