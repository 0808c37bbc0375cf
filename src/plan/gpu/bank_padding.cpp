#include "plan/gpu/bank_padding.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "kernels/types.hpp"

namespace restride::detail::gpu {
namespace {

using kernels::VECTOR_BYTES;
using kernels::WARP_LANES;

constexpr std::uint32_t line_bytes = 128;

// Shared memory serves one line's worth of lanes at a time. They take as many passes as the most
// distinct words that they want of one bank.
std::uint32_t count_passes(std::span<const std::uint32_t> offsets, const bank_padding& padding,
                           std::uint32_t word_bytes) {
  const std::uint32_t banks = line_bytes / word_bytes;
  const int word_shift = std::countr_zero(word_bytes);
  std::uint32_t passes = 0;
  for (std::size_t first = 0; first < offsets.size(); first += banks) {
    std::array<std::uint8_t, WARP_LANES> wanted{};
    std::array<std::array<std::uint16_t, WARP_LANES>, WARP_LANES> words;
    std::uint8_t worst = 0;
    for (const std::uint32_t offset : offsets.subspan(first, banks)) {
      const auto word = static_cast<std::uint16_t>(padding(offset) >> word_shift);
      const std::uint32_t bank = word & (banks - 1);
      auto* const end = words[bank].data() + wanted[bank];
      if (std::find(words[bank].data(), end, word) != end) continue;
      *end = word;
      worst = std::max(worst, ++wanted[bank]);
    }
    passes += worst;
  }
  return passes;
}

}  // namespace

bank_padding choose_padding(std::span<const std::uint32_t> gathers, std::int64_t element_size,
                            std::int64_t gathers_per_window) {
  const auto word_bytes = static_cast<std::uint32_t>(std::max<std::int64_t>(element_size, 4));
  const double ideal_passes = static_cast<double>(gathers.size() * word_bytes) / line_bytes;
  // What a warp's staging of one window each takes at best, and its gathering of those.
  constexpr double staging_passes = double{WARP_LANES} * double{VECTOR_BYTES} / line_bytes;
  const double gather_passes = static_cast<double>(gathers_per_window) * word_bytes / 4;
  // Below this, shared memory has time to spare while a tile's bytes cross from DRAM.
  const double good_enough = std::max(staging_passes + 1.2 * gather_passes, 4 * staging_passes);

  bank_padding best;
  double fewest = std::numeric_limits<double>::infinity();
  for (const std::uint32_t per_line : {1U, 0U, 3U, 2U}) {
    for (const std::uint32_t group_shift : {0U, 12U, 11U, 10U, 13U, 9U, 8U}) {
      bank_padding padding{per_line * word_bytes, group_shift == 0 ? 0 : word_bytes, group_shift};
      if (padding(1 << 16) > (5 << 14)) continue;
      padding.conflicts = count_passes(gathers, padding, word_bytes) / ideal_passes;
      // Windows are staged a word at a time, and clash unless successive lines are staggered.
      const std::uint32_t words = VECTOR_BYTES / word_bytes;
      const std::uint32_t clash = per_line % 2 == 1 ? 1 : std::min(per_line == 0 ? 4U : 2U, words);
      const double passes = staging_passes * clash + gather_passes * padding.conflicts;
      if (passes < fewest) {
        fewest = passes;
        best = padding;
      }
      if (fewest <= good_enough) return best;
    }
  }
  return best;
}

}  // namespace restride::detail::gpu
