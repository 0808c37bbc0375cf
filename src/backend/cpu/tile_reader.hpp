#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/cpu/tile.hpp"

namespace restride::detail::cpu {

/// Brings parts of tiles into the destination's order. Each thread has its own.
class tile_reader {
 public:
  /// Every cell that is gathered is reported to `ahead`.
  tile_reader(const copy_job& job, read_ahead& ahead);

  /// The result is still in the source's type, unless the plan casts while it gathers. Even steps
  /// may be at most the plan's longest piece.
  void gather_row(const tile& from, std::int64_t row, part steps, std::byte* result) const;

  /// The same for several rows, which are put `pitch` bytes apart. A window may be written from the
  /// start of the last.
  void transpose(const tile& from, part rows, part steps, std::byte* result, std::int64_t pitch,
                 bool is_destination = false) const;

 private:
  void gather_elements(const std::byte* source, std::int64_t begin, std::int64_t end,
                       std::byte* result) const;
  void shuffle_near_end(const std::byte* source, std::int64_t steps, std::int64_t excess,
                        std::byte* result) const;
  void shuffle(const std::byte* source, std::int64_t steps, std::byte* result) const;
  void pick_and_cast(const place& at, std::int64_t steps, std::byte* result) const;
  void cast_and_shuffle(const place& at, std::int64_t steps, std::byte* result) const;

  const copy_job& job_;
  const cpu_plan& plan_;
  read_ahead& ahead_;
  transpose_kernel transpose_ = nullptr;
  shuffle_kernel shuffle_ = nullptr;
  cast_kernel vector_cast_ = nullptr;
  picking_cast_kernel picking_cast_ = nullptr;
  scratch<std::byte> staged_;
};

}  // namespace restride::detail::cpu
