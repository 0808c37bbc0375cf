#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <restride/detail/memory.hpp>

#include "core/mapped_file.hpp"

namespace restride::detail {

/// Spans whatever reads the memory of a call's files. One that has changed is an `io_error`, before
/// the work and again after it.
class file_guard {
 public:
  explicit file_guard(std::span<const memory> operands) {
    for (const memory& block : operands) {
      if (block.file != nullptr && (files_.empty() || files_.back() != block.file))
        files_.push_back(block.file);
    }
    if (files_.empty()) return;
    std::ranges::sort(files_);
    files_.erase(std::ranges::unique(files_).begin(), files_.end());
    require_unchanged();
    for (const mapped_file* file : files_) file->unpack();
    for (const mapped_file* file : files_) file->begin_reading();
  }
  file_guard(const file_guard&) = delete;
  file_guard& operator=(const file_guard&) = delete;
  ~file_guard() {
    for (const mapped_file* file : files_) file->end_reading();
  }

  [[nodiscard]] bool has_files() const noexcept { return !files_.empty(); }
  void require_unchanged() const {
    for (const mapped_file* file : files_) file->require_unchanged();
  }

 private:
  std::vector<const mapped_file*> files_;
};

}  // namespace restride::detail
