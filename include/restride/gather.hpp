#pragma once

/// @file
/// Copies with an index list on one axis.
///
/// Both views are on the stream's device and do not overlap. They have the same extents on the
/// other axes, and `options` apply as in `copy`: channels are the destination's. Views that do not
/// suit throw as in `copy`, and a bad axis throws `range_error`.
///
/// The list has rank 1 and any integer type. A negative index counts from the end in a gather, and
/// is out of range in a scatter.
/// - In host memory it is checked at once: an index out of range throws `range_error`, a repeated
///   one in a scatter throws `overlap_error`, and nothing is written. It may be reused at once.
/// - On the stream's GPU it is read in stream order. An index out of range gives zeros in a gather,
///   and is skipped in a scatter. The stream's next `synchronize()` then throws `range_error`,
///   once; so does reading statistics, printing or saving, if that comes first. A scatter's indices
///   must differ, which is not checked there.

#include <cstdint>
#include <vector>

#include <restride/copy.hpp>

namespace RESTRIDE_EXPORT restride {

/// Index `i` of the destination's `axis` gets index `indices[i]` of the source's.
void gather(const stream& s, const any_const_view& source, const any_view& destination,
            const any_const_view& indices, int axis, const copy_options& options = {});
void gather(const stream& s, const any_const_view& source, const any_view& destination,
            const std::vector<std::int64_t>& indices, int axis, const copy_options& options = {});

/// Index `indices[i]` of the destination's `axis` gets index `i` of the source's. The rest of the
/// destination is left alone.
void scatter(const stream& s, const any_const_view& source, const any_view& destination,
             const any_const_view& indices, int axis, const copy_options& options = {});
void scatter(const stream& s, const any_const_view& source, const any_view& destination,
             const std::vector<std::int64_t>& indices, int axis, const copy_options& options = {});

}  // namespace RESTRIDE_EXPORT restride
