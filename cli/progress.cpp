#include "cli/progress.hpp"

#include <unistd.h>

#include <cstdio>
#include <utility>

#include <fmt/core.h>

namespace restride::cli {

progress_bar::progress_bar(std::string label, std::int64_t total_bytes)
    : label_{std::move(label)},
      total_{total_bytes},
      is_on_terminal_{::isatty(STDERR_FILENO) == 1} {}

progress_bar::~progress_bar() {
  if (is_drawn_) std::fputs("\r\033[K", stderr);
}

void progress_bar::advance(std::int64_t bytes) {
  constexpr std::chrono::milliseconds between_drawings{100};
  constexpr int width = 24;
  done_ += bytes;
  const auto now = clock::now();
  const bool is_due = !is_drawn_ || now - last_drawn_ >= between_drawings;
  if (!is_on_terminal_ || !is_due || done_ >= total_) return;

  const double share = static_cast<double>(done_) / static_cast<double>(total_);
  const double seconds = std::chrono::duration<double>(now - start_).count();
  const std::string line =
      fmt::format("\r{} [{:<{}}] {:3.0f}% {:5.0f} MB/s, {:.0f} s left\033[K", label_,
                  std::string(static_cast<std::size_t>(share * width), '#'), width, 100 * share,
                  static_cast<double>(done_) / seconds / 1e6, seconds * (1 - share) / share);
  std::fputs(line.c_str(), stderr);
  is_drawn_ = true;
  last_drawn_ = now;
}

}  // namespace restride::cli
