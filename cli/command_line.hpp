#pragma once

#include <cstdint>
#include <iosfwd>

namespace restride::cli {

enum class exit_status : std::uint8_t { done = 0, failure = 1, bad_usage = 2, degraded = 3 };

/// Runs the command that the arguments name. Notes and causes of failure are `messages`.
exit_status run(int argc, const char* const* argv, std::ostream& results, std::ostream& messages);

}  // namespace restride::cli
