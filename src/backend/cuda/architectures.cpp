#include "backend/cuda/architectures.hpp"

#include <algorithm>
#include <charconv>

namespace restride::detail::cuda {
namespace {

// What "all" and "native" stand for is the compiler's secret, so only restride's own limit counts.
constexpr int oldest_supported = 75;

/// Jetson's processors are left out of their families' machine code.
bool stands_alone(int capability) {
  return capability == 87 || capability == 101;
}

code_form code_of(std::string_view entry, int capability) {
  int built = oldest_supported;
  const char* const first = entry.data();
  const auto digits = std::from_chars(first, first + entry.size(), built).ptr - first;
  entry.remove_prefix(digits);
  if (capability < built) return code_form::none;
  if (digits == 0) return code_form::machine;
  // Machine code runs on the later cards of its family, and PTX on any later card. After an `a`
  // both are for that card alone, and after an `f` for its family.
  const bool is_in_family = capability / 10 == built / 10;
  if (entry.starts_with('a') ? capability != built : entry.starts_with('f') && !is_in_family)
    return code_form::none;
  const bool runs_as_built = capability == built || (is_in_family && !stands_alone(capability));
  if (runs_as_built && !entry.ends_with("-virtual")) return code_form::machine;
  return entry.ends_with("-real") ? code_form::none : code_form::ptx;
}

}  // namespace

code_form code_for(std::string_view architectures, int capability) {
  code_form best = code_form::none;
  for (std::size_t begin = 0; begin < architectures.size();) {
    const std::size_t end = std::min(architectures.find(',', begin), architectures.size());
    best = std::max(best, code_of(architectures.substr(begin, end - begin), capability));
    begin = end + 1;
  }
  return best;
}

}  // namespace restride::detail::cuda
