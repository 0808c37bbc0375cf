#pragma once

// Sources that are made of others.

#include <cstdint>
#include <vector>

#include <restride/files.hpp>
#include <restride/pack.hpp>

namespace restride::cli {

/// Along a new first axis. They have one shape and type.
stored_view stacked(std::vector<stored_view> inputs);

/// The listed indices of an axis of `elements`, which are `file`'s. Throws `range_error` for an
/// axis or an index that is out of range.
stored_view taken(const array_file& file, const any_const_view& elements,
                  std::vector<std::int64_t> indices, int axis);

/// The numbers whose packed samples lie along the last axis of `bytes`.
stored_view unpacked(const stored_view& bytes, sample_format format);
/// The way back. Throws as `pack` does.
stored_view packed(const stored_view& numbers, sample_format format, const copy_options& options);

}  // namespace restride::cli
