#pragma once

/// @file
/// Splits, permutes and merges axes in one pass, by a pattern in the notation of einops:
/// "b c (h p) (w q) -> b (h w) (p q c)".
///
/// Both sides have the same names, once each. Brackets make one axis of several, the last of which
/// runs fastest. `...` stands for any number of axes, and `1` or `()` for an axis of extent 1.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <restride/copy.hpp>

namespace RESTRIDE_EXPORT restride {

/// The extents of named axes. Each pair of brackets on the left needs all of its own but one.
using axis_lengths = std::vector<std::pair<std::string, std::int64_t>>;

/// `copy`, by a pattern. `options.channel_axis` is an axis of the destination.
///
/// Throws `argument_error` for a bad pattern, and `shape_error` for a shape that does not suit it.
/// Both point at the place. Otherwise it throws as `copy` does.
void rearrange(const stream& s, const any_const_view& source, const any_view& destination,
               std::string_view pattern, const axis_lengths& lengths = {},
               const copy_options& options = {});

/// The same for sources of one shape, which make the pattern's first axis. Also throws as `stack`
/// does.
void rearrange(const stream& s, const std::vector<any_const_view>& sources,
               const any_view& destination, std::string_view pattern,
               const axis_lengths& lengths = {}, const copy_options& options = {});

/// The shape that its destination must have. Throws as `rearrange` does.
[[nodiscard]] dims rearranged_shape(const dims& source, std::string_view pattern,
                                    const axis_lengths& lengths = {});

/// A pattern that has been read for sources of one rank. Each named axis is a *part*, and the parts
/// are numbered in the order of the right side. It throws as `rearrange` does.
class rearrangement {
 public:
  using part_list = std::vector<int>;

  rearrangement(std::string_view pattern, int source_rank, const axis_lengths& lengths = {});

  /// The same elements with an axis for each part. Row-major, they are the result.
  [[nodiscard]] layout arrange(const layout& source) const;
  /// From the shape of that layout to the result's.
  [[nodiscard]] dims merge(const dims& arranged) const;
  /// Options for the result, as options for the parts. Nothing if a scale or a bias varies along
  /// more than one.
  [[nodiscard]] std::optional<copy_options> split(const copy_options& options,
                                                  const dims& arranged) const;

  [[nodiscard]] int part_named(std::string_view name) const;
  /// What each axis is made of.
  [[nodiscard]] const std::vector<part_list>& source_axes() const noexcept { return source_axes_; }
  [[nodiscard]] const std::vector<part_list>& result_axes() const noexcept { return result_axes_; }
  /// Of each part; -1 where the source's shape decides.
  [[nodiscard]] const dims& lengths() const noexcept { return lengths_; }

 private:
  std::string pattern_;
  std::vector<std::string> names_;
  dims lengths_;
  std::vector<part_list> source_axes_;
  std::vector<part_list> result_axes_;
  std::vector<std::size_t> source_places_;  ///< Where in the pattern each axis of the source is.
};

}  // namespace RESTRIDE_EXPORT restride
