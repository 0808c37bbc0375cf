#include "plan/copy/cpu/shuffle_table.hpp"

#include <algorithm>
#include <numeric>
#include "plan/profile/cpu.hpp"

namespace restride::detail::cpu {
namespace {

using namespace tuning::shuffle_table;

/// The fewest windows that hold the 16 source bytes at `wanted`.
std::vector<shuffle_window> cover(std::span<const std::int64_t> wanted) {
  std::array<int, window_bytes> lowest_first{};
  std::iota(lowest_first.begin(), lowest_first.end(), 0);
  std::ranges::sort(lowest_first, {}, [&](int byte) { return wanted[byte]; });

  std::vector<shuffle_window> windows;
  for (const int byte : lowest_first) {
    if (windows.empty() || wanted[byte] >= windows.back().source + window_bytes) {
      windows.push_back({{}, wanted[byte]});
      windows.back().picks.fill(shuffle_window::none);
    }
    windows.back().picks[byte] = static_cast<std::uint8_t>(wanted[byte] - windows.back().source);
  }
  return windows;
}

}  // namespace

shuffle_table make_shuffle_table(std::span<const place> cell, std::int64_t element_bytes,
                                 std::int64_t step_stride) {
  shuffle_table table;
  table.step_stride = step_stride;
  table.step_bytes = std::ssize(cell) * element_bytes;
  table.steps = table.step_bytes >= long_cell_bytes
                    ? 1
                    : window_bytes / std::gcd(window_bytes, table.step_bytes);

  std::vector<std::int64_t> wanted;
  for (std::int64_t step = 0; step < table.steps; ++step) {
    for (const place& element : cell) {
      for (std::int64_t byte = 0; byte < element_bytes; ++byte) {
        wanted.push_back(step * step_stride + element.source + byte);
      }
    }
  }

  std::vector<std::vector<shuffle_window>> vectors;
  for (std::int64_t at = 0; at < std::ssize(wanted); at += window_bytes) {
    const std::int64_t begin = std::min(at, std::ssize(wanted) - window_bytes);
    vectors.push_back(cover(std::span{wanted}.subspan(begin, window_bytes)));
    table.windows_per_vector = std::max(table.windows_per_vector, std::ssize(vectors.back()));
    table.reach = std::max(table.reach, vectors.back().back().source + window_bytes);
  }
  for (std::vector<shuffle_window>& windows : vectors) {
    // Picking the same bytes twice changes nothing, and lets one loop serve every vector.
    windows.resize(table.windows_per_vector, shuffle_window{windows.back()});
    table.windows.insert(table.windows.end(), windows.begin(), windows.end());
  }
  return table;
}

}  // namespace restride::detail::cpu
