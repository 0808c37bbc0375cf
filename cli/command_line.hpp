#pragma once

#include <cstdint>
#include <iosfwd>

namespace restride::cli {

enum class exit_status : std::uint8_t { done = 0, failure = 1, bad_usage = 2, degraded = 3 };

/// Runs the command that the arguments name. Results go to `out`, and causes of failure to `err`.
exit_status run(int argc, const char* const* argv, std::ostream& out, std::ostream& err);

}  // namespace restride::cli
