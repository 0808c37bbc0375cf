// Transposes in registers, for elements of 1, 2, 4 and 8 bytes.

// Highway's guard, which lets this in once for each target.
#if defined(RESTRIDE_CPU_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RESTRIDE_CPU_TRANSPOSE_INL
#undef RESTRIDE_CPU_TRANSPOSE_INL
#else
#define RESTRIDE_CPU_TRANSPOSE_INL
#endif

#include <algorithm>
#include <bit>

#include "backend/cpu/vector_access-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR

/// Transposes each square that the 16-byte blocks of `Side` vectors make.
template <class D, int Side>
HWY_INLINE void transpose_squares(D d, hn::Vec<D> (&vectors)[Side]) {
  // A perfect shuffle rotates the bits of an element's index by one, so half a turn transposes.
  constexpr int rounds = std::countr_zero(unsigned{Side});
#pragma GCC unroll 4
  for (int round = 0; round < rounds; ++round) {
    hn::Vec<D> woven[Side];
#pragma GCC unroll 8
    for (int i = 0; i < Side / 2; ++i) {
      woven[2 * i] = hn::InterleaveLower(d, vectors[i], vectors[i + Side / 2]);
      woven[2 * i + 1] = hn::InterleaveUpper(d, vectors[i], vectors[i + Side / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < Side; ++i) vectors[i] = woven[i];
  }
}

/// Transposes `Vectors` vectors' worth of rows at a square's side of steps. Each line of the source
/// is loaded at once, since lines a power of two apart do not stay in the cache together.
template <int Vectors, class D>
HWY_INLINE void transpose_block(D d, const std::byte* source, const place* steps, std::byte* result,
                                std::int64_t pitch) {
  constexpr std::int64_t size = sizeof(hn::TFromD<D>);
  constexpr int side = window_bytes / size;
  constexpr std::int64_t lanes = hn::MaxLanes(d);
  hn::Vec<D> vectors[Vectors][side];
#pragma GCC unroll 16
  for (int i = 0; i < side; ++i) {
    const std::byte* const line = source + steps[i].source;
    // The next strip's, from level 2.
    if constexpr (Vectors * lanes * size == line_bytes) __builtin_prefetch(line + line_bytes);
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) vectors[v][i] = load(d, line + v * lanes * size);
  }
#pragma GCC unroll 2
  for (int v = 0; v < Vectors; ++v) {
    transpose_squares(d, vectors[v]);
    std::byte* row = result + v * lanes * pitch;
#pragma GCC unroll 16
    for (int i = 0; i < side; ++i, row += pitch) store_blocks(d, vectors[v][i], row, side * pitch);
  }
}

/// The last squares in both directions overlap their neighbours, so that there are no remainders.
template <class T>
void transpose(const transposition& shared_strip, read_ahead& ahead) {
  constexpr std::int64_t line = line_bytes / sizeof(T);
  constexpr std::int64_t side = window_bytes / sizeof(T);
  const hn::CappedTag<T, line> wide;
  const transposition strip = shared_strip;
  const auto across_steps = [&](std::int64_t row, auto block) HWY_ATTR {
    const std::byte* const source = strip.source + row * sizeof(T);
    std::byte* const result = strip.result + row * strip.result_pitch;
    for (std::int64_t next = 0; next < strip.step_count; next += side) {
      const std::int64_t step = std::min(next, strip.step_count - side);
      block(source, strip.steps + step, result + step * sizeof(T));
    }
  };
  std::int64_t row = 0;
  for (; row + line <= strip.row_count; row += line) {
    across_steps(row, [&](auto... at) HWY_ATTR {
      transpose_block<line / hn::MaxLanes(wide)>(wide, at..., strip.result_pitch);
      ahead.advance(side * line);
    });
  }
  for (; row < strip.row_count; row += side) {
    across_steps(std::min(row, strip.row_count - side), [&](auto... at) HWY_ATTR {
      transpose_block<1>(hn::Full128<T>{}, at..., strip.result_pitch);
      ahead.advance(side * side);
    });
  }
}

/// Loads each 16-byte block of a vector from a step of its own, a square's side apart.
template <class D>
HWY_INLINE hn::Vec<D> load_at_steps(D d, const std::byte* source, const place* steps) {
  if constexpr (hn::MaxLanes(d) * sizeof(hn::TFromD<D>) == window_bytes) {
    return load(d, source + steps->source);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_at_steps(half, source, steps + hn::MaxLanes(half)),
                       load_at_steps(half, source, steps));
  }
}

template <class T>
void transpose_lines(const line_transposition& shared_job, read_ahead& shared_ahead) {
  constexpr std::int64_t line = line_bytes / sizeof(T);
  constexpr int side = window_bytes / sizeof(T);
  const hn::CappedTag<T, line> d;
  constexpr std::int64_t lanes = hn::MaxLanes(d);
  const line_transposition job = shared_job;
  read_ahead ahead = shared_ahead;
  for (std::int64_t band = 0; band < job.row_count; band += line) {
    const std::int64_t band_end = std::min(band + line, job.row_count);
    for (std::int64_t step = 0; step < job.step_count; step += line) {
      for (std::int64_t next = band; next < band_end; next += side) {
        const std::int64_t row = std::min(next, job.row_count - side);
        hn::Vec<decltype(d)> vectors[line / lanes][side];
#pragma GCC unroll 4
        for (int v = 0; v < line / lanes; ++v) {
#pragma GCC unroll 16
          for (int i = 0; i < side; ++i) {
            vectors[v][i] =
                load_at_steps(d, job.source + row * sizeof(T), job.steps + step + v * lanes + i);
          }
          transpose_squares(d, vectors[v]);
        }
#pragma GCC unroll 16
        for (int i = 0; i < side; ++i) {
          T* const into = reinterpret_cast<T*>(job.destination + job.rows[row + i].destination);
#pragma GCC unroll 4
          for (int v = 0; v < line / lanes; ++v)
            hn::Stream(vectors[v][i], d, into + step + v * lanes);
        }
        ahead.advance(2 * side * line);
      }
    }
  }
  shared_ahead = ahead;
}

#endif

}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
