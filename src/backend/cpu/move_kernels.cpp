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

HWY_INLINE void stream_joined(const std::byte* first, std::int64_t count, const std::byte* second,
                              std::byte* line) {
  std::memcpy(line, first, count);
  std::memcpy(line + count, second + count, line_bytes - count);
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

/// Streams a line whose first `count` bytes are those of `first`, and the rest those of `second`.
HWY_INLINE void stream_joined(const std::byte* first, std::int64_t count, const std::byte* second,
                              std::byte* line) {
  alignas(line_bytes) static constexpr auto ones_then_zeros = [] {
    std::array<std::byte, 2 * line_bytes> bytes{};
    std::fill_n(bytes.begin(), line_bytes, std::byte{0xff});
    return bytes;
  }();
  const hn::CappedTag<std::uint8_t, line_bytes> d;
  constexpr std::int64_t width = hn::MaxLanes(d);
#pragma GCC unroll 4
  for (std::int64_t at = 0; at < line_bytes; at += width) {
    const auto is_first = hn::MaskFromVec(load(d, &ones_then_zeros[line_bytes - count + at]));
    hn::Stream(hn::IfThenElse(is_first, load(d, first + at), load(d, second + at)), d,
               reinterpret_cast<std::uint8_t*>(line + at));
  }
}

#endif

/// Each run is at least a `Piece`, and its last piece overlaps the one before.
template <std::int64_t Piece>
void gather_pieces(const std::byte* source, const place* runs, std::int64_t count,
                   std::int64_t bytes, std::byte* result) {
  const std::int64_t last = bytes - Piece;
  for (std::int64_t run = 0; run < count; ++run, result += bytes) {
    const std::byte* const from = source + runs[run].source;
    if constexpr (Piece == line_bytes) {
      for (std::int64_t at = 0; at < last; at += Piece) move<Piece>(from + at, result + at);
    } else if (last != 0) {
      move<Piece>(from, result);
    }
    move<Piece>(from + last, result + last);
  }
}

void gather_runs(const std::byte* source, const place* runs, std::int64_t count, std::int64_t bytes,
                 std::byte* result) {
  static constexpr std::array by_log2{
      gather_pieces<1>,  gather_pieces<2>,  gather_pieces<4>,         gather_pieces<8>,
      gather_pieces<16>, gather_pieces<32>, gather_pieces<line_bytes>};
  const auto piece = static_cast<std::uint64_t>(std::min(bytes, line_bytes));
  by_log2[std::bit_width(piece) - 1](source, runs, count, bytes, result);
}

/// `Overreads` lets the two ends be read as whole lines. Pieced together in memory instead, a line
/// could not be loaded until all the streaming stores before it had drained.
template <bool Overreads>
HWY_INLINE void stream_run(const std::byte* source, std::byte* destination, std::int64_t bytes,
                           unfinished_line& line) {
  if (bytes < line_bytes) {
    std::memcpy(destination, source, bytes);
    return;
  }
  const std::byte* const end = source + bytes;
  if (const std::int64_t head = bytes_to_line(destination); head != 0) {
    const std::int64_t held = line_bytes - head;
    if (line.end != destination) {
      std::memcpy(destination, source, head);
    } else {
      if constexpr (Overreads) {
        stream_joined(line.bytes.data(), held, source - held, destination - held);
      } else {
        std::memcpy(line.bytes.data() + held, source, head);
        stream_line(line.bytes.data(), destination - held);
      }
      line.end = nullptr;
    }
    source += head;
    destination += head;
  }

  for (; end - source >= 4 * line_bytes; source += 4 * line_bytes, destination += 4 * line_bytes) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) stream_line(source + i * line_bytes, destination + i * line_bytes);
  }
  for (; end - source >= line_bytes; source += line_bytes, destination += line_bytes) {
    stream_line(source, destination);
  }

  if (source != end) {
    line.flush();
    if constexpr (Overreads) {
      move<line_bytes>(source, line.bytes.data());
    } else {
      std::memcpy(line.bytes.data(), source, end - source);
    }
    line.end = destination + (end - source);
  }
}

void stream_rows(const streamed_rows& shared_rows, read_ahead& ahead) {
  const streamed_rows rows = shared_rows;
  for (std::int64_t row = 0, line = rows.first_line; row < rows.count; ++row) {
    stream_run<true>(rows.source + row * rows.pitch,
                     rows.destination + rows.places[row].destination, rows.bytes, rows.lines[line]);
    ahead.advance(rows.cells);
    if (++line == std::ssize(rows.lines)) line = 0;
  }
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
      .shuffle_for = [](const shuffle_table&) { return shuffle_kernel{}; },
#else
      .transpose = {transpose<std::uint8_t>, transpose<std::uint16_t>, transpose<std::uint32_t>,
                    transpose<std::uint64_t>},
      .transpose_lines = {transpose_lines<std::uint8_t>, transpose_lines<std::uint16_t>,
                          transpose_lines<std::uint32_t>, transpose_lines<std::uint64_t>},
      .shuffle_for = shuffle_for,
#endif
      .gather_runs = gather_runs,
      .stream_run = stream_run<true>,
      .stream_rows = stream_rows,
      .stream_run_exactly = stream_run<false>,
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
