// Loads and stores at any alignment.

// Highway's guard, which lets this in once for each target.
#if defined(RESTRIDE_CPU_VECTOR_ACCESS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RESTRIDE_CPU_VECTOR_ACCESS_INL
#undef RESTRIDE_CPU_VECTOR_ACCESS_INL
#else
#define RESTRIDE_CPU_VECTOR_ACCESS_INL
#endif

#include <cstring>

#include <hwy/highway.h>

#include "backend/cpu/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET != HWY_SCALAR

/// How many 16-byte blocks a vector has.
template <class D>
inline constexpr int blocks_in = hn::MaxLanes(D{}) * sizeof(hn::TFromD<D>) / window_bytes;

template <class D>
HWY_INLINE auto load(D d, const std::byte* source) {
  return hn::BitCast(d, hn::LoadU(hn::Repartition<std::uint8_t, D>{},
                                  reinterpret_cast<const std::uint8_t*>(source)));
}

template <class V>
HWY_INLINE void store(V vector, std::byte* result) {
  const hn::Repartition<std::uint8_t, hn::DFromV<V>> bytes;
  hn::StoreU(hn::BitCast(bytes, vector), bytes, reinterpret_cast<std::uint8_t*>(result));
}

/// Loads the 16-byte blocks of a vector from `stride` bytes apart.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const std::byte* source, std::int64_t stride) {
  constexpr std::int64_t blocks = blocks_in<D>;
  if constexpr (blocks == 1) {
    return load(d, source);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, source + blocks / 2 * stride, stride),
                       load_blocks(half, source, stride));
  }
}

template <int Block, class D>
HWY_INLINE auto block_of(D /*d*/, hn::Vec<D> vector) {
  constexpr int half_blocks = blocks_in<D> / 2;
  const hn::Half<D> half;
  if constexpr (half_blocks == 0) {
    return vector;
  } else if constexpr (Block < half_blocks) {
    return block_of<Block>(half, hn::LowerHalf(half, vector));
  } else {
    return block_of<Block - half_blocks>(half, hn::UpperHalf(half, vector));
  }
}

/// Stores the 16-byte blocks of a vector `pitch` bytes apart.
template <class D>
HWY_INLINE void store_blocks(D /*d*/, hn::Vec<D> vector, std::byte* result, std::int64_t pitch) {
  constexpr std::int64_t blocks = blocks_in<D>;
  if constexpr (blocks == 1) {
    store(vector, result);
  } else {
    const hn::Half<D> half;
    store_blocks(half, hn::LowerHalf(half, vector), result, pitch);
    store_blocks(half, hn::UpperHalf(half, vector), result + blocks / 2 * pitch, pitch);
  }
}

#endif

template <std::int64_t Bytes>
HWY_INLINE void move(const std::byte* source, std::byte* result) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (Bytes >= window_bytes) {
    const hn::CappedTag<std::uint8_t, Bytes> d;
    constexpr std::int64_t width = hn::MaxLanes(d);
#pragma GCC unroll 4
    for (std::int64_t at = 0; at < Bytes; at += width) store(load(d, source + at), result + at);
    return;
  }
#endif
  std::memcpy(result, source, Bytes);
}

/// Moves a run of at least a `Piece`, and of less than two unless that is a line. The last piece
/// overlaps the one before.
template <std::int64_t Piece, bool IsOnePiece>
HWY_INLINE void move_run(const std::byte* source, std::byte* result, std::int64_t bytes) {
  move<Piece>(source, result);
  if constexpr (IsOnePiece) return;
  if constexpr (Piece == 2) {
    result[2] = source[2];
  } else {
    const std::int64_t last = bytes - Piece;
    if constexpr (Piece == line_bytes) {
      for (std::int64_t at = Piece; at < last; at += Piece) move<Piece>(source + at, result + at);
    }
    move<Piece>(source + last, result + last);
  }
}

}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
