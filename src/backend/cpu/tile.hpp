#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "backend/cpu/kernels.hpp"
#include "plan/cpu/cpu_plan.hpp"

namespace restride::detail::cpu {

/// One run of a plan. The pointers are those of the plan's index zero.
struct copy_job {
  const cpu_plan& plan;
  const std::byte* source;
  const std::byte* source_end;  ///< Nothing from here on may be read.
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
  place* steps = nullptr;  ///< Even steps are not listed, and `origin` includes the first.
  place* rows = nullptr;
};

/// Uninitialised working memory that starts on a cache line.
template <class T>
class scratch {
 public:
  explicit scratch(std::int64_t count)
      : memory_{count == 0 ? nullptr : new std::byte[count * sizeof(T) + line_bytes - 1]} {}

  [[nodiscard]] T* data() const {
    const auto gap = (0 - reinterpret_cast<std::uintptr_t>(memory_.get())) % line_bytes;
    return reinterpret_cast<T*>(memory_.get() + gap);
  }

 private:
  std::unique_ptr<std::byte[]> memory_;
};

}  // namespace restride::detail::cpu
