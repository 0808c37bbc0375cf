#pragma once

#include <pthread.h>

#include <atomic>
#include <fstream>
#include <mutex>
#include <sstream>
#include <string>
#include <string_view>

namespace restride::detail {

/// Makes `fork` wait for a process-wide mutex, so that a child never inherits it locked by a thread
/// that the child lacks. Call it as the library loads. No such mutex is taken under another.
template <std::mutex& Mutex>
bool hold_across_fork() noexcept {
  const auto unlock = [] { Mutex.unlock(); };
  return pthread_atfork([] { Mutex.lock(); }, unlock, unlock) == 0;
}

/// Tells a child of `fork` that its parent had started `Service`, whose threads the child lacks.
template <class Service>
class fork_watch {
 public:
  static void note_start() noexcept {
    [[maybe_unused]] static const int registered =
        pthread_atfork(nullptr, nullptr, [] { is_inherited_ = true; });
  }
  [[nodiscard]] static bool is_inherited() noexcept { return is_inherited_; }

 private:
  static inline std::atomic<bool> is_inherited_{false};
};

/// False only if the kernel says that the process has run `exec` since it was forked.
inline bool may_be_forked() {
  std::string status;
  std::getline(std::ifstream{"/proc/self/stat"}, status, '\0');
  std::istringstream after_name{status.substr(status.rfind(')') + 1)};
  std::string skipped;
  for (int field = 3; field < 9; ++field) after_name >> skipped;
  unsigned flags = 0;  // Some sandboxes report none.
  after_name >> flags;
  constexpr unsigned forked_without_exec = 0x40;
  return flags == 0 || (flags & forked_without_exec) != 0;
}

/// Follows the name of a driver in an error's message.
inline constexpr std::string_view inherited_driver_advice =
    "cannot be used after fork, since the parent process had started it; spawn the process instead "
    "(in Python, multiprocessing.get_context('spawn'))";

}  // namespace restride::detail
