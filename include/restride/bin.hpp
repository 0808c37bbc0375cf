#pragma once

/// @file
/// One number for each bin of neighbouring elements.
///
/// `bins` has an extent for each axis, and -1 is the whole axis. The last bin of an axis may be
/// short, and holds what is there.

#include <cstdint>

#include <restride/blocks.hpp>

namespace RESTRIDE_EXPORT restride {

enum class bin_rule : std::uint8_t { mean, sum, min, max };

/// Throws `shape_error` for bins that do not suit the shape.
[[nodiscard]] dims binned_shape(const dims& shape, const dims& bins);
/// The source's own, except that integers have sums in int64, and means in float32, or from 32 bits
/// on in float64.
[[nodiscard]] dtype binned_type(dtype source, bin_rule how);

/// The results are those of `stats`, cast as by `copy`. Both views have any strides and real types,
/// and either may be on the host. Throws as `copy` does, `overlap_error` if they overlap, and
/// `type_error` for integer results of 64-bit integers, which float64 would round on the way.
void bin(const stream& s, const any_const_view& source, const any_view& destination,
         const dims& bins, bin_rule how = bin_rule::mean);

/// The same as a source for `copy_in_blocks` or `save`. The CPU works out each part as it is read,
/// and holds at most `memory` bytes of the source. Throws as `bin` does, and `argument_error` if
/// one bin is larger.
[[nodiscard]] stored_view binned(const stored_view& source, const dims& bins, bin_rule how,
                                 dtype type, std::int64_t memory);

}  // namespace RESTRIDE_EXPORT restride
