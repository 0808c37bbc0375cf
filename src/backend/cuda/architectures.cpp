#include "backend/cuda/architectures.hpp"

#include <algorithm>
#include <charconv>

namespace restride::detail::cuda {
namespace {

// What "all" and "native" stand for is the compiler's secret, so only restride's own limit counts.
constexpr int oldest_supported = 75;

bool runs_on(std::string_view entry, int capability) {
  int built = oldest_supported;
  const char* const first = entry.data();
  entry.remove_prefix(std::from_chars(first, first + entry.size(), built).ptr - first);
  if (entry == "a" || entry.starts_with("a-")) return capability == built;
  // PTX runs on any later card, and machine code on the later ones of its family.
  const bool is_for_family = entry.starts_with('f') || entry == "-real";
  return capability >= built && (!is_for_family || capability / 10 == built / 10);
}

}  // namespace

bool has_code_for(std::string_view architectures, int capability) {
  for (std::size_t begin = 0; begin < architectures.size();) {
    const std::size_t end = std::min(architectures.find(',', begin), architectures.size());
    if (runs_on(architectures.substr(begin, end - begin), capability)) return true;
    begin = end + 1;
  }
  return false;
}

}  // namespace restride::detail::cuda
