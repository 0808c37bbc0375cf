#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace restride::cli {

/// A line on standard error, if that is a terminal. It is erased when the work ends.
class progress_bar {
 public:
  progress_bar(std::string label, std::int64_t total_bytes);
  progress_bar(const progress_bar&) = delete;
  progress_bar& operator=(const progress_bar&) = delete;
  ~progress_bar();

  void advance(std::int64_t bytes);

 private:
  using clock = std::chrono::steady_clock;

  std::string label_;
  std::int64_t total_;
  std::int64_t done_ = 0;
  bool is_on_terminal_;
  bool is_drawn_ = false;
  clock::time_point start_ = clock::now();
  clock::time_point last_drawn_ = start_;
};

}  // namespace restride::cli
