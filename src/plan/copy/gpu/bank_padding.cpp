#include "plan/copy/gpu/bank_padding.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "kernels/common/types.hpp"
#include "plan/common/encoding.hpp"
#include "plan/common/traits.hpp"

namespace restride::detail::gpu {
namespace {

using kernels::VECTOR_BYTES;
using kernels::WARP_SIZE;

// Each costs one or two microseconds of the first call, and the likely winners come first.
constexpr int most_paddings_tried = 28;

// The mean passes of a warp's access. Shared memory serves one line's worth of threads at a time,
// and they take as many passes as the most distinct words that they want of one bank.
double mean_conflicts(std::span<const staged_place> places, const bank_padding& padding,
                      std::uint32_t access_bytes) {
  const std::uint32_t banks = line_bytes / access_bytes;
  const int word_shift = std::countr_zero(access_bytes);
  std::uint32_t passes = 0;
  for (std::size_t first = 0; first < places.size(); first += banks) {
    std::array<std::uint8_t, WARP_SIZE> wanted{};
    std::array<std::array<std::uint16_t, WARP_SIZE>, WARP_SIZE> words;
    std::uint8_t worst = 0;
    for (const staged_place& place : places.subspan(first, banks)) {
      const auto word = static_cast<std::uint16_t>(padding.smem_offset_of(place) >> word_shift);
      const std::uint32_t bank = word & (banks - 1);
      auto* const end = words[bank].data() + wanted[bank];
      if (std::find(words[bank].data(), end, word) != end) continue;
      *end = word;
      worst = std::max(worst, ++wanted[bank]);
    }
    passes += worst;
  }
  return static_cast<double>(passes * banks) / static_cast<double>(places.size());
}

std::uint32_t bank_access_bytes(const staging_shape& shape) {
  return static_cast<std::uint32_t>(std::max(shape.element_size, 4));
}

bank_padding make_padding(const staging_shape& shape, std::int64_t window_period,
                          std::uint32_t words_per_run, std::uint32_t group_shift) {
  bank_padding padding{
      .word_bytes = shape.loads_directly ? std::uint32_t{VECTOR_BYTES} : bank_access_bytes(shape),
      .window_reciprocal = window_period == 0 ? 0 : reciprocal_of(window_period),
      .group_shift = group_shift};
  const std::int32_t last_window = (shape.windows_per_run - 1) * VECTOR_BYTES;
  padding.run_pitch = padding.smem_offset_of({.byte = last_window}) - last_window +
                      words_per_run * padding.word_bytes;
  if (!shape.loads_directly) padding.run_pitch += last_window + VECTOR_BYTES;
  padding.outer_pitch = padding.smem_offset_of({.inner_run = shape.inner_runs});
  padding.bytes = padding.outer_pitch * shape.outer_runs + (shape.loads_directly ? shape.bytes : 0);
  return padding;
}

}  // namespace

double gather_conflicts(const staging_shape& shape, const bank_padding& padding,
                        std::span<const staged_place> gathers) {
  return mean_conflicts(gathers, padding, bank_access_bytes(shape));
}

bank_padding choose_padding(const staging_shape& shape,
                            std::span<const std::int64_t> window_periods,
                            std::span<const staged_place> stagings,
                            std::span<const staged_place> gathers) {
  bank_padding best = make_padding(shape, 0, 0, 31);
  const std::uint32_t most_bytes = best.bytes + best.bytes / 4;
  const std::uint32_t access_bytes = bank_access_bytes(shape);
  // What a warp takes, at best, to stage one window each and to gather those.
  constexpr double staging_passes = double{WARP_SIZE} * double{VECTOR_BYTES} / line_bytes;
  const double gather_passes = double{VECTOR_BYTES} / std::min(shape.element_size, 4);
  // Below this, shared memory has time to spare while a tile's bytes cross from DRAM.
  const double good_enough = std::max(2 * staging_passes + gather_passes, 4 * staging_passes);

  int tried = 0;
  double fewest = std::numeric_limits<double>::infinity();
  for (const std::uint32_t words_per_run :
       shape.loads_directly ? std::array{0U, 1U, 2U} : std::array{1U, 0U, 2U}) {
    for (const std::int64_t period : window_periods) {
      for (const std::uint32_t group_shift : {31U, 5U, 4U, 3U, 2U}) {
        if (group_shift == 2 && !shape.loads_directly) continue;
        if (group_shift != 31 && (shape.inner_runs - 1) >> group_shift == 0) continue;
        bank_padding padding = make_padding(shape, period, words_per_run, group_shift);
        if (padding.bytes > most_bytes) continue;
        if (++tried > most_paddings_tried) return best;
        padding.conflicts = mean_conflicts(gathers, padding, access_bytes);
        if (staging_passes + gather_passes * padding.conflicts >= fewest) continue;
        const double passes =
            staging_passes *
                (shape.loads_directly ? 1 : mean_conflicts(stagings, padding, access_bytes)) +
            gather_passes * padding.conflicts;
        if (passes >= fewest) continue;
        fewest = passes;
        best = padding;
        if (fewest <= good_enough) return best;
      }
    }
    if (shape.inner_runs * shape.outer_runs == 1 && std::isfinite(fewest)) break;
  }
  return best;
}

}  // namespace restride::detail::gpu
