#pragma once

/// @file
/// Joins and rolls, as NumPy's. Each is one pass, and on CUDA one launch, or one for each
/// change of type among the sources.
///
/// All the views are on the stream's device, or one side on the host, and the destination overlaps
/// no source. `options` apply as in `copy`, and their channels are the destination's. A call that
/// is refused has written nothing, and its error names the source at fault by its position.

#include <cstdint>
#include <vector>

#include <restride/copy.hpp>

namespace RESTRIDE_EXPORT restride {

/// Copies the sources one after another along `axis`. They have the same extents on the other axes.
/// Each is cast to the destination's type.
///
/// Throws `argument_error` if there is none, `range_error` for a bad axis, and `shape_error`,
/// `type_error`, `device_error` or `overlap_error` for a view that does not suit.
void concatenate(const stream& s, const std::vector<any_const_view>& sources,
                 const any_view& destination, int axis = 0, const copy_options& options = {});

/// Copies source `i` to index `i` of the destination's `axis`. The sources have one shape.
/// Throws as `concatenate` does.
void stack(const stream& s, const std::vector<any_const_view>& sources, const any_view& destination,
           int axis = 0, const copy_options& options = {});

/// The shapes that their destinations must have. These throw as the operations do.
[[nodiscard]] dims concatenated_shape(const std::vector<any_const_view>& sources, int axis = 0);
[[nodiscard]] dims stacked_shape(const std::vector<any_const_view>& sources, int axis = 0);

/// Moves the elements `shifts[i]` places along `axes[i]`. Those that leave at one end come back at
/// the other. One shift serves any number of axes, and the shifts of one axis add up.
///
/// With no axes, the elements move in row-major order, as if both views were flat. Throws as
/// `concatenate` does, and `shape_error` if the shifts do not pair with the axes.
void roll(const stream& s, const any_const_view& source, const any_view& destination,
          const dims& shifts, const dims& axes = {}, const copy_options& options = {});

}  // namespace RESTRIDE_EXPORT restride
