#pragma once

#include <cstdint>
#include <vector>

#include "backend/cpu/threads.hpp"

namespace restride::detail::cpu {

/// Numbered jobs of any sizes, which the threads share. A large one must use the threads itself.
class shared_jobs {
 public:
  void add(std::int64_t bytes) {
    const std::int64_t job = count_++;
    if (bytes >= large_job_bytes) return large_.push_back(job);
    if (filled_ >= task_bytes) {
      tasks_.emplace_back();
      filled_ = 0;
    }
    tasks_.back().push_back(job);
    filled_ += bytes;
  }

  template <class Run>
  void run(const Run& run_job) const {
    for (const std::int64_t job : large_) run_job(job);
    parallel_for(std::ssize(tasks_), [&](std::int64_t task) {
      for (const std::int64_t job : tasks_[task]) run_job(job);
    });
  }

  [[nodiscard]] auto owners() const { return std::tie(large_, tasks_); }

 private:
  // Less than this does not pay for waking a thread, and more would not stay in its cache.
  static constexpr std::int64_t task_bytes = std::int64_t{128} << 10;
  // A job of this size keeps the threads busy by itself.
  static constexpr std::int64_t large_job_bytes = std::int64_t{4} << 20;

  std::vector<std::int64_t> large_;
  std::vector<std::vector<std::int64_t>> tasks_;
  std::int64_t count_ = 0;
  std::int64_t filled_ = task_bytes;
};

}  // namespace restride::detail::cpu
