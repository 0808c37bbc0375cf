// Highway includes this file once for each target.

#include <algorithm>
#include <bit>
#include <cstring>

#include "backend/cpu/kernels.hpp"
#include "backend/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/move_kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backend/cpu/shuffle-inl.hpp"
#include "backend/cpu/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR

template <std::int64_t Bytes>
HWY_INLINE void move(const std::byte* source, std::byte* result) {
  std::memcpy(result, source, Bytes);
}

HWY_INLINE void stream_line(const std::byte* source, std::byte* line) {
  move<line_bytes>(source, line);
}

#else

template <std::int64_t Bytes>
HWY_INLINE void move(const std::byte* source, std::byte* result) {
  const hn::CappedTag<std::uint8_t, Bytes> d;
  constexpr std::int64_t width = hn::MaxLanes(d);
#pragma GCC unroll 4
  for (std::int64_t at = 0; at < Bytes; at += width) store(load(d, source + at), result + at);
}

HWY_INLINE void stream_line(const std::byte* source, std::byte* line) {
  const hn::CappedTag<std::uint8_t, line_bytes> d;
  constexpr std::int64_t width = hn::MaxLanes(d);
#pragma GCC unroll 4
  for (std::int64_t at = 0; at < line_bytes; at += width) {
    hn::Stream(load(d, source + at), d, reinterpret_cast<std::uint8_t*>(line + at));
  }
}

#endif

/// Each run is at least a `Piece`, and its last piece overlaps the one before.
template <std::int64_t Piece>
void gather_pieces(const std::byte* source, const place* runs, std::int64_t count,
                   std::int64_t bytes, std::byte* result, read_ahead& shared_ahead) {
  read_ahead ahead = shared_ahead;
  const std::int64_t last = bytes - Piece;
  for (std::int64_t run = 0; run < count; ++run, result += bytes) {
    const std::byte* const from = source + runs[run].source;
    if constexpr (Piece == line_bytes) {
      for (std::int64_t at = 0; at < last; at += Piece) {
        move<Piece>(from + at, result + at);
        ahead.advance(Piece);
      }
    } else if (last != 0) {
      move<Piece>(from, result);
    }
    move<Piece>(from + last, result + last);
    if constexpr (Piece >= 8) ahead.advance(std::min(bytes, line_bytes));
  }
  shared_ahead = ahead;
}

void gather_runs(const std::byte* source, const place* runs, std::int64_t count, std::int64_t bytes,
                 std::byte* result, read_ahead& ahead) {
  static constexpr std::array by_log2{
      gather_pieces<1>,  gather_pieces<2>,  gather_pieces<4>,         gather_pieces<8>,
      gather_pieces<16>, gather_pieces<32>, gather_pieces<line_bytes>};
  const auto piece = static_cast<std::uint64_t>(std::min(bytes, line_bytes));
  by_log2[std::bit_width(piece) - 1](source, runs, count, bytes, result, ahead);
}

HWY_INLINE void stream_row(const std::byte* source, std::byte* destination, std::int64_t bytes,
                           unfinished_line& line, read_ahead& ahead) {
  if (bytes < line_bytes) {
    std::memcpy(destination, source, bytes);
    return;
  }
  const auto head =
      static_cast<std::int64_t>((0 - reinterpret_cast<std::uintptr_t>(destination)) % line_bytes);
  if (line.end == destination) {
    std::array<std::byte, 2 * line_bytes> joined;
    move<line_bytes>(line.last_bytes.data(), joined.data());
    move<line_bytes>(source, joined.data() + line_bytes);
    stream_line(joined.data() + head, destination + head - line_bytes);
    line.end = nullptr;
  } else {
    line.flush();
    if (head != 0) std::memcpy(destination, source, head);
  }

  std::int64_t at = head;
  for (; at + 2 * line_bytes <= bytes; at += 2 * line_bytes) {
    stream_line(source + at, destination + at);
    stream_line(source + at + line_bytes, destination + at + line_bytes);
    ahead.advance(2 * line_bytes);
  }
  if (at + line_bytes <= bytes) {
    stream_line(source + at, destination + at);
    ahead.advance(line_bytes);
    at += line_bytes;
  }

  if (at < bytes) {
    move<line_bytes>(source + bytes - line_bytes, line.last_bytes.data());
    line.end = destination + bytes;
  }
}

void stream(const streamed_rows& shared_rows, read_ahead& shared_ahead) {
  const streamed_rows rows = shared_rows;
  read_ahead ahead = shared_ahead;
  for (std::int64_t row = 0, line = rows.first_line; row < rows.count; ++row) {
    stream_row(rows.source + row * rows.pitch, rows.destination + rows.places[row].destination,
               rows.bytes, rows.lines[line], ahead);
    if (++line == std::ssize(rows.lines)) line = 0;
  }
  shared_ahead = ahead;
}

void finish_streaming() {
  hwy::FlushStream();
}

const move_kernels* target_move_kernels() {
  static const move_kernels kernels{
      .target = hwy::TargetName(HWY_TARGET),
#if HWY_TARGET == HWY_SCALAR
      .transpose = {},
      .transpose_lines = {},
      .shuffle = nullptr,
#else
      .transpose = {transpose<std::uint8_t>, transpose<std::uint16_t>, transpose<std::uint32_t>,
                    transpose<std::uint64_t>},
      .transpose_lines = {nullptr, nullptr, transpose_lines<std::uint32_t>,
                          transpose_lines<std::uint64_t>},
      .shuffle = shuffle,
#endif
      .gather_runs = gather_runs,
      .stream = stream,
      .finish_streaming = finish_streaming,
  };
  return &kernels;
}

}  // namespace
}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::detail::cpu {

HWY_EXPORT(target_move_kernels);

const move_kernels& best_move_kernels() {
  return *HWY_DYNAMIC_DISPATCH(target_move_kernels)();
}

}  // namespace restride::detail::cpu
#endif
