#pragma once

/// @file
/// Copies with an index list on one axis.
///
/// Both views are on the stream's device, or one on the host, and they do not overlap. They have
/// the same extents on the other axes, and `options` apply as in `copy`: channels are the
/// destination's. Views that do not suit throw as in `copy`, and a bad axis throws `range_error`.
///
/// The list has rank 1 and any integer type. A negative index counts from the end in a gather, and
/// is out of range in a scatter. An index out of range is a `range_error`, and one that a scatter
/// repeats is an `overlap_error`.
/// - In host memory the list is checked at once, and nothing is written. It may be reused at once.
/// - On the stream's GPU it is read in stream order. An index out of range gives zeros in a gather,
///   and is skipped in a scatter. The stream's next `synchronize()` then throws, once; so does
///   reading statistics, printing or saving, if that comes first.

#include <cstdint>
#include <optional>
#include <vector>

#include <restride/copy.hpp>

namespace RESTRIDE_EXPORT restride {

struct index_options {
  /// An entry with this value is no error. A gather gives zeros for it, and a scatter skips it.
  std::optional<std::int64_t> ignore_index{};
  /// Skips the check for repeats. The slice of an index that does repeat may mix its sources.
  bool assume_unique = false;
  /// On CUDA, a bad index on the device fails an assertion there, which ends all of the process's
  /// work on that GPU. It is for a graph whose stream nobody waits for through restride.
  bool asserts = false;
};

/// Index `i` of the destination's `axis` gets index `indices[i]` of the source's.
void gather(const stream& s, const any_const_view& source, const any_view& destination,
            const any_const_view& indices, int axis, const copy_options& options = {},
            const index_options& how = {});
void gather(const stream& s, const any_const_view& source, const any_view& destination,
            const std::vector<std::int64_t>& indices, int axis, const copy_options& options = {},
            const index_options& how = {});

/// Index `indices[i]` of the destination's `axis` gets index `i` of the source's. The rest of the
/// destination is left alone.
void scatter(const stream& s, const any_const_view& source, const any_view& destination,
             const any_const_view& indices, int axis, const copy_options& options = {},
             const index_options& how = {});
void scatter(const stream& s, const any_const_view& source, const any_view& destination,
             const std::vector<std::int64_t>& indices, int axis, const copy_options& options = {},
             const index_options& how = {});

}  // namespace RESTRIDE_EXPORT restride
