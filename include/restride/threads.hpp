#pragma once

#include <chrono>

#include <restride/export.hpp>

namespace RESTRIDE_EXPORT restride {

/// How many threads a call on the CPU may use, the caller's included. Small calls use only that.
///
/// By default it is the value of the environment variable `RESTRIDE_NUM_THREADS`, or else the
/// number of cores that the process may run on, which it never exceeds. It is 1 in a child that
/// was forked after threads had been used. In a program whose OpenMP binds its threads to cores,
/// the work runs on those threads, and the default is their number.
[[nodiscard]] int cpu_threads();

/// Sets that number for the whole process, from any thread. 0 restores the default. Throws
/// `argument_error` if `count` is negative.
void set_cpu_threads(int count);

/// While this lives, the thread's long calls on the CPU run `check` between their parts, at most
/// every 50 ms. If it throws, so does the call, and the destination is left partly written.
class interruption_check {
 public:
  explicit interruption_check(void (*check)()) noexcept;
  interruption_check(const interruption_check&) = delete;
  interruption_check& operator=(const interruption_check&) = delete;
  ~interruption_check();

  /// Runs the check of this thread's latest, if it has one and that is due.
  static void run_if_due();

 private:
  void (*check_)();
  interruption_check* outer_;
  std::chrono::steady_clock::time_point last_{};
};

namespace detail {

/// While this lives, the thread's calls on the CPU use `count` of the program's OpenMP threads, as
/// the library that is calling would. With no OpenMP they use up to so many of restride's own.
class openmp_team {
 public:
  explicit openmp_team(int count) noexcept;
  openmp_team(const openmp_team&) = delete;
  openmp_team& operator=(const openmp_team&) = delete;
  ~openmp_team();

 private:
  int outer_count_;
};

/// While this lives, the thread's calls on the CPU follow a library that uses OpenMP. That
/// library's idle threads spin for milliseconds, and restride's own would find no free core. So
/// they take the place of restride's, where they are as many and where that is safe.
class beside_openmp {
 public:
  explicit beside_openmp(bool is_so) noexcept;
  beside_openmp(const beside_openmp&) = delete;
  beside_openmp& operator=(const beside_openmp&) = delete;
  ~beside_openmp();

 private:
  bool was_so_;
};

}  // namespace detail
}  // namespace RESTRIDE_EXPORT restride
