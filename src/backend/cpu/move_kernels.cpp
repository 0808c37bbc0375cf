// Highway includes this file once for each target.

#include <algorithm>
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

HWY_INLINE void stream_line(const std::byte* source, std::byte* line) {
  move<line_bytes>(source, line);
}

HWY_INLINE void stream_joined(const std::byte* first, std::int64_t count, const std::byte* second,
                              std::byte* line) {
  std::memcpy(line, first, count);
  std::memcpy(line + count, second + count, line_bytes - count);
}

#else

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

template <std::int64_t Piece, bool IsOnePiece>
struct listed_runs {
  static void loop(const std::byte* source, const place* runs, std::int64_t count,
                   std::int64_t bytes, std::byte* result) {
    for (std::int64_t run = 0; run < count; ++run) {
      move_run<Piece, IsOnePiece>(source + runs[run].source, result + run * bytes, bytes);
    }
  }
};

template <std::int64_t Piece, bool IsOnePiece>
struct even_runs {
  static void loop(const std::byte* source, std::int64_t source_stride, std::byte* destination,
                   std::int64_t destination_stride, std::int64_t count, std::int64_t bytes) {
#pragma GCC unroll 4
    for (std::int64_t run = 0; run < count; ++run) {
      move_run<Piece, IsOnePiece>(source + run * source_stride,
                                  destination + run * destination_stride, bytes);
    }
  }
};

template <template <std::int64_t, bool> class Runs, std::int64_t Piece = 1>
HWY_INLINE auto loop_for(std::int64_t bytes) {
  if constexpr (Piece < line_bytes) {
    if (bytes >= 2 * Piece) return loop_for<Runs, 2 * Piece>(bytes);
  }
  return bytes == Piece ? &Runs<Piece, true>::loop : &Runs < Piece, Piece == 1 > ::loop;
}

void gather_runs(const std::byte* source, const place* runs, std::int64_t count, std::int64_t bytes,
                 std::byte* result) {
  loop_for<listed_runs>(bytes)(source, runs, count, bytes, result);
}

void move_runs(const std::byte* source, std::int64_t source_stride, std::byte* destination,
               std::int64_t destination_stride, std::int64_t count, std::int64_t bytes) {
  loop_for<even_runs>(bytes)(source, source_stride, destination, destination_stride, count, bytes);
}

/// `Overreads` lets the two ends be read as whole lines. Pieced together in memory instead, a line
/// could not be loaded until all the streaming stores before it had drained.
template <bool Overreads>
HWY_INLINE void stream_run(const std::byte* source, std::byte* destination, std::int64_t bytes,
                           unfinished_line& line) {
  if (bytes < line_bytes) {
    if constexpr (Overreads) {
      line.write_part(source, destination, bytes);
    } else {
      std::memcpy(destination, source, bytes);
    }
    return;
  }
  const std::byte* const end = source + bytes;
  if (const std::int64_t head = bytes_to_line(destination); head != 0) {
    const std::int64_t held = line_bytes - head;
    if (line.end != destination) {
      line.write_part(source, destination, head);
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

void stream_rows(const streamed_rows& rows, read_ahead& ahead) {
  const std::int64_t bytes = rows.bytes;
  const std::int64_t pitch = rows.pitch;
  const std::byte* source = rows.source;
  std::byte* const destination = rows.destination;
  unfinished_line* const last_line = &rows.lines.back();
  unfinished_line* line = &rows.lines[rows.first_line];
  const place* const end = rows.places + rows.count;
  for (const place* row = rows.places; row != end;) {
    const place* const first = row;
    for (std::int64_t done = 0; done < burst_bytes / 2 && row != end; done += bytes, ++row) {
      stream_run<true>(source, destination + row->destination, bytes, *line);
      source += pitch;
      line = line == last_line ? rows.lines.data() : line + 1;
    }
    ahead.advance((row - first) * rows.cells);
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
      .transpose_padded = {},
      .transpose_lines = {},
      .shuffle_for = [](const shuffle_table&) { return shuffle_kernel{}; },
#else
      .transpose = {transpose<16, false>, transpose<8, false>, transpose<4, false>,
                    transpose<2, false>, transpose<1, false>},
      .transpose_padded = {nullptr, nullptr, transpose<4, true>, transpose<2, true>,
                           transpose<1, true>},
      .transpose_lines = {transpose_lines<std::uint8_t>, transpose_lines<std::uint16_t>,
                          transpose_lines<std::uint32_t>, transpose_lines<std::uint64_t>},
      .shuffle_for = shuffle_for,
#endif
      .gather_runs = gather_runs,
      .move_runs = move_runs,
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
