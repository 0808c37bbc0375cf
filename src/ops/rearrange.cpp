#include <fmt/core.h>
#include <restride/array.hpp>
#include <restride/detail/rehearsal.hpp>
#include <restride/error.hpp>
#include <restride/rearrange.hpp>

#include "ops/calibrate.hpp"
#include "ops/checks.hpp"

namespace restride {

using namespace detail;

void rearrange(const stream& s, const any_const_view& source, const any_view& destination,
               std::string_view pattern, const axis_lengths& lengths, const copy_options& options) {
  const rearrangement how{pattern, source.rank(), lengths};
  const any_const_view parts = source.as_strided(how.arrange(source.layout()));
  const dims shape = how.merge(parts.shape());
  if (shape != destination.shape()) {
    throw shape_error{
        fmt::format("rearrange: the pattern makes shape {}, but the destination has shape {}",
                    shape.to_string(), destination.shape().to_string())};
  }
  if (options.calibration) {
    return calibrate_result("rearrange", s, source.dtype(), destination, options,
                            [&](const any_view& to, const copy_options& its) {
                              rearrange(s, source, to, pattern, lengths, its);
                            });
  }
  check_conversion("rearrange", source.dtype(), destination.dtype(), shape, options);
  if (const std::optional<copy_options> by_part = how.split(options, parts.shape()))
    return copy(s, parts, destination.reshape(parts.shape()), *by_part);
  // A copy's scales go by one axis.
  require_distinct_elements("rearrange", destination);
  if (rehearsal::is_on()) return;
  any_array merged{s, source.dtype(), shape, uninitialized};
  copy(s, parts, merged.view().reshape(parts.shape()));
  copy(s, merged, destination, options);
}

dims rearranged_shape(const dims& source, std::string_view pattern, const axis_lengths& lengths) {
  const rearrangement how{pattern, source.size(), lengths};
  return how.merge(how.arrange({dtype::uint8, source}).shape());
}

}  // namespace restride
