#pragma once

// Copies whose options have a `calibration`.

#include <functional>
#include <string_view>
#include <vector>

#include <restride/copy.hpp>

namespace restride::detail {

/// `normalized`, with no checks.
copy_options folded(copy_options options, const std::vector<double>& mean,
                    const std::vector<double>& deviation);

/// The checks that need no addresses.
void check_broadcasts(std::string_view operation, dtype source, const layout& destination,
                      const copy_options& options);
/// All of them.
void check_calibration(std::string_view operation, device where, dtype source,
                       const any_const_view& destination, const copy_options& options);

/// For a box of the destination.
calibration cut_to_block(calibration by, const dims& origin, const dims& extents);

void calibrate(std::string_view operation, const stream& s, const any_const_view& source,
               const any_view& destination, const copy_options& options);

/// For another operation, which `work` does with the given destination and options. Unless the
/// arrays vary along one short axis, its result goes through a temporary.
void calibrate_result(std::string_view operation, const stream& s, dtype source,
                      const any_view& destination, const copy_options& options,
                      const std::function<void(const any_view&, const copy_options&)>& work);

}  // namespace restride::detail
