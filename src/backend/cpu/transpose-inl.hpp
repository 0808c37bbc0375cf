// Transposes in registers, for cells of up to 16 bytes.

// Highway's guard, which lets this in once for each target.
#if defined(RESTRIDE_CPU_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RESTRIDE_CPU_TRANSPOSE_INL
#undef RESTRIDE_CPU_TRANSPOSE_INL
#else
#define RESTRIDE_CPU_TRANSPOSE_INL
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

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

/// Loads each 16-byte block of a vector from a step of its own, `Side` steps apart.
template <int Side, class D>
HWY_INLINE hn::Vec<D> load_at_steps(D d, const std::byte* source, const place* steps) {
  if constexpr (blocks_in<D> == 1) {
    return load(d, source + steps->source);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_at_steps<Side>(half, source, steps + blocks_in<D> / 2 * Side),
                       load_at_steps<Side>(half, source, steps));
  }
}

/// The byte shuffles for cells that are smaller than their lanes.
struct cell_padding {
  /// Gives each cell a lane.
  std::array<std::uint8_t, window_bytes> spread;
  /// Packs them again, as their first eight bytes and their last eight.
  std::array<std::uint8_t, window_bytes> pack;
};

inline constexpr auto cell_paddings = [] {
  std::array<cell_padding, window_bytes> paddings{};
  for (unsigned cell = 3; cell < window_bytes; ++cell) {
    const unsigned lane = std::bit_ceil(cell);
    const unsigned spare = window_bytes / lane * (lane - cell);
    for (unsigned byte = 0; byte < window_bytes; ++byte) {
      const unsigned packed = byte < window_bytes / 2 ? byte : byte - spare;
      paddings[cell].spread[byte] = byte / lane * cell + byte % lane;
      paddings[cell].pack[byte] = packed / cell * lane + packed % cell;
    }
  }
  return paddings;
}();

/// Transposes blocks of squares that have `Side` cells each way.
template <int Side, bool Padded>
struct square_mover {
  using lane = hwy::UnsignedFromSize<std::min<std::size_t>(window_bytes / Side, 8)>;
  template <int Blocks>
  using tag = hn::CappedTag<lane, Blocks * window_bytes / sizeof(lane)>;
  static constexpr int squares_in_line = line_bytes / window_bytes;

  std::int64_t padded_cell_bytes;

  [[nodiscard]] HWY_INLINE std::int64_t cell_bytes() const {
    return Padded ? padded_cell_bytes : window_bytes / Side;
  }

  template <class D>
  HWY_INLINE void transpose_cells(D d, hn::Vec<D> (&vectors)[Side]) const {
    const auto shuffle_all = [&](const std::array<std::uint8_t, window_bytes>& table) HWY_ATTR {
      const hn::Repartition<std::uint8_t, D> bytes;
      const auto picks = hn::LoadDup128(bytes, table.data());
#pragma GCC unroll 4
      for (auto& vector : vectors) {
        vector = hn::BitCast(d, hn::TableLookupBytes(hn::BitCast(bytes, vector), picks));
      }
    };
    if constexpr (Padded && Side > 1) shuffle_all(cell_paddings[padded_cell_bytes].spread);
    if constexpr (Side > 1) transpose_squares(d, vectors);
    if constexpr (Padded) shuffle_all(cell_paddings[padded_cell_bytes].pack);
  }

  /// A row of one square, or of several if they are not padded.
  template <class D>
  HWY_INLINE void store_row(D /*d*/, hn::Vec<D> row, std::byte* result) const {
    if constexpr (Padded) {
      const hn::Half<D> half;
      store(hn::LowerHalf(half, row), result);
      store(hn::UpperHalf(half, row), result + Side * cell_bytes() - window_bytes / 2);
    } else {
      store(row, result);
    }
  }

  /// Each block of the vectors holds a square of further rows.
  template <int Block = 0, class D>
  HWY_INLINE void store_squares(D d, const hn::Vec<D> (&vectors)[Side], std::byte*& row,
                                std::int64_t pitch) const {
#pragma GCC unroll 16
    for (int i = 0; i < Side; ++i, row += pitch) {
      store_row(tag<1>{}, block_of<Block>(d, vectors[i]), row);
    }
    if constexpr (Block + 1 < blocks_in<D>) store_squares<Block + 1>(d, vectors, row, pitch);
  }

  /// A line's worth of rows at a square's steps. Each line of the source is loaded at once, since
  /// lines a power of two apart do not stay in the cache together.
  HWY_INLINE void move_tall(const std::byte* source, const place* steps, std::byte* result,
                            std::int64_t pitch) const {
    using D = tag<squares_in_line>;
    constexpr int count = squares_in_line / blocks_in<D>;
    const std::int64_t square_bytes = Side * cell_bytes();
    hn::Vec<D> vectors[count][Side];
#pragma GCC unroll 16
    for (int i = 0; i < Side; ++i) {
      const std::byte* const line = source + steps[i].source;
      // The next strip's, from level 2.
      __builtin_prefetch(line + 2 * line_bytes - 1);
#pragma GCC unroll 4
      for (int v = 0; v < count; ++v) {
        const std::byte* const first = line + v * blocks_in<D> * square_bytes;
        vectors[v][i] = Padded ? load_blocks(D{}, first, square_bytes) : load(D{}, first);
      }
    }
#pragma GCC unroll 4
    for (int v = 0; v < count; ++v) {
      transpose_cells(D{}, vectors[v]);
      store_squares(D{}, vectors[v], result, pitch);
    }
  }

  /// At most a square's rows, at the steps of as many squares as `D` has blocks.
  template <class D>
  HWY_INLINE void move_flat(D d, const std::byte* source, const place* steps, std::int64_t rows,
                            std::byte* result, std::int64_t pitch) const {
    hn::Vec<D> vectors[Side];
#pragma GCC unroll 16
    for (int i = 0; i < Side; ++i) vectors[i] = load_at_steps<Side>(d, source, steps + i);
    transpose_cells(d, vectors);
#pragma GCC unroll 16
    for (int i = 0; i < Side; ++i, result += pitch) {
      if (i < rows) store_row(d, vectors[i], result);
    }
  }
};

/// The last squares in both directions overlap their neighbours, so that there are no remainders.
template <int Side, bool Padded>
void transpose(const transposition& strip, read_ahead& ahead) {
  using mover = square_mover<Side, Padded>;
  using flat = typename mover::template tag<Padded ? 1 : 2>;
  constexpr std::int64_t tall_rows = mover::squares_in_line * Side;
  constexpr std::int64_t burst_cells = burst_bytes / window_bytes * Side;
  const mover squares{strip.cell_bytes};
  const std::int64_t cell = squares.cell_bytes();
  const std::int64_t step_count = strip.step_count;
  const std::int64_t row_count = strip.row_count;
  const std::int64_t pitch = strip.result_pitch;

  const place* steps = strip.steps;
  std::array<place, Side> filled_square;
  if (step_count < Side) {
    for (int i = 0; i < Side; ++i) filled_square[i].source = steps[i < step_count ? i : 0].source;
    steps = filled_square.data();
  }

  std::int64_t unreported = 0;
  const auto across_steps = [&](std::int64_t row, std::int64_t new_rows, std::int64_t width,
                                auto move_block) HWY_ATTR {
    const std::byte* const source = strip.source + row * cell;
    std::byte* const result = strip.result + row * pitch;
    const std::int64_t last = std::max<std::int64_t>(step_count - width, 0);
#pragma GCC unroll 1
    for (std::int64_t next = 0; next < step_count; next += width) {
      const std::int64_t step = std::min(next, last);
      move_block(source, steps + step, result + step * cell);
      unreported += new_rows * width;
      if (unreported >= burst_cells) ahead.advance(std::exchange(unreported, 0));
    }
    unreported -= new_rows * (-step_count & (width - 1));
  };
  std::int64_t row = 0;
  // Whole lines are stored twice as fast as quarters, where they are not in the first cache. Each
  // line of the source is then loaded in quarters, so those of a block must not crowd a few sets.
  using line = typename mover::template tag<mover::squares_in_line>;
  if constexpr (!Padded && blocks_in<line> == mover::squares_in_line) {
    const bool stores_lines = strip.is_destination && step_count >= tall_rows &&
                              (steps[1].source - steps[0].source) % crowding_pitch != 0;
    for (; stores_lines && row + tall_rows <= row_count; row += tall_rows) {
      across_steps(row, tall_rows, tall_rows,
                   [&](const std::byte* source, const place* first, std::byte* result) HWY_ATTR {
                     for (int i = 0; i < mover::squares_in_line; ++i)
                       squares.move_flat(line{}, source + i * window_bytes, first, Side,
                                         result + i * Side * pitch, pitch);
                   });
    }
  }
  for (; row + tall_rows <= row_count; row += tall_rows) {
    across_steps(row, tall_rows, Side,
                 [&](auto... at) HWY_ATTR { squares.move_tall(at..., pitch); });
  }
  const std::int64_t rows = std::min<std::int64_t>(row_count, Side);
  const auto move_flat = [&](auto d) HWY_ATTR {
    across_steps(std::min(row, row_count - rows), std::min(rows, row_count - row),
                 blocks_in<decltype(d)> * Side,
                 [&](const std::byte* source, const place* first, std::byte* result)
                     HWY_ATTR { squares.move_flat(d, source, first, rows, result, pitch); });
  };
  for (; row < row_count; row += Side) {
    if (blocks_in<flat> > 1 && step_count >= blocks_in<flat> * Side) {
      move_flat(flat{});
    } else {
      move_flat(typename mover::template tag<1>{});
    }
  }
  if (unreported > 0) ahead.advance(unreported);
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
            vectors[v][i] = load_at_steps<side>(d, job.source + row * sizeof(T),
                                                job.steps + step + v * lanes + i);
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
