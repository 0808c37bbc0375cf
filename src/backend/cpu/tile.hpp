#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "backend/cpu/kernels.hpp"
#include "plan/copy/cpu/cpu_plan.hpp"

namespace restride::detail::cpu {

/// One run of a plan. The pointers are those of the plan's index zero.
struct copy_job {
  const cpu_plan& plan;
  const std::byte* source;
  const std::byte* source_begin;  ///< Nothing outside these two may be read.
  const std::byte* source_end;
  std::byte* destination;
  const coefficient* channels;
  const move_kernels& kernels;
};

/// What a list of places holds: `count` of them from number `first` on, which move along the
/// axes up to number `axes`.
struct listing {
  std::int64_t axes = 0;
  std::int64_t first = 0;
  std::int64_t count = 0;

  friend bool operator==(const listing&, const listing&) = default;
};

/// An element is at the sum of `origin`, its row's place, its step's and its own in the cell.
struct tile {
  place origin{};
  std::int64_t first_step = 0;
  std::int64_t step_count = 0;
  std::int64_t first_row = 0;
  std::int64_t row_count = 0;
  std::int64_t row_in_band = 0;
  place* steps = nullptr;  ///< Even steps are not listed, and `origin` includes the first.
  place* rows = nullptr;
  listing listed_steps, listed_rows;
  std::int64_t furthest_step = 0;  ///< The greatest source offset in `steps`.
};

/// A range of a tile's rows or steps.
struct part {
  std::int64_t first;
  std::int64_t count;
};

/// How many rows are left in the segment of `row`, from that one on.
inline std::int64_t rows_to_segment_end(const cpu_plan& plan, const tile& at, std::int64_t row) {
  const std::int64_t number = at.first_row + row;
  return plan.segment_rows - (number < plan.segment_rows ? number : number % plan.segment_rows);
}

/// Cuts `rows` into the parts that are contiguous in the source.
template <class Visit>
void for_each_segment(const cpu_plan& plan, const tile& at, part rows, Visit visit) {
  const std::int64_t end = rows.first + rows.count;
  std::int64_t count = rows_to_segment_end(plan, at, rows.first);
  for (std::int64_t row = rows.first; row < end; row += count, count = plan.segment_rows) {
    visit(part{row, std::min(count, end - row)});
  }
}

/// Uninitialised working memory that starts on a cache line, with a line to spare on either side.
/// The margins also keep other threads' memory off its lines. A small one allocates nothing.
template <class T>
class scratch {
 public:
  explicit scratch(std::int64_t count) {
    const std::size_t bytes = count * sizeof(T) + 3 * line_bytes;
    if (bytes > small_.size()) large_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    std::byte* const memory = large_ ? large_.get() : small_.data();
    data_ = memory + bytes_to_line(memory) + line_bytes;
  }
  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;
  ~scratch() = default;

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(data_); }

 private:
  std::unique_ptr<std::byte[]> large_;
  std::byte* data_;
  std::array<std::byte, 3072> small_;
};

}  // namespace restride::detail::cpu
