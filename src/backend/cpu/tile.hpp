#pragma once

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

/// An element is at the sum of `origin`, its row's place, its step's and its own in the cell.
struct tile {
  place origin{};
  std::int64_t first_step = -1;
  std::int64_t step_count = 0;
  std::int64_t first_row = -1;
  std::int64_t row_count = 0;
  std::int64_t row_in_band = 0;
  place* steps = nullptr;  ///< Even steps are not listed, and `origin` includes the first.
  place* rows = nullptr;
};

/// A range of a tile's rows or steps.
struct part {
  std::int64_t first;
  std::int64_t count;
};

/// Uninitialised working memory that starts on a cache line, with a line to spare on either side.
template <class T>
class scratch {
 public:
  explicit scratch(std::int64_t count)
      : memory_{count == 0 ? nullptr : new std::byte[count * sizeof(T) + 3 * line_bytes]},
        data_{count == 0 ? nullptr : memory_.get() + bytes_to_line(memory_.get()) + line_bytes} {}

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(data_); }

 private:
  std::unique_ptr<std::byte[]> memory_;
  std::byte* data_;
};

}  // namespace restride::detail::cpu
