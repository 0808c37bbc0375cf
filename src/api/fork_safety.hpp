#pragma once

#include <pthread.h>

#include <mutex>

namespace restride::detail {

/// Makes `fork` wait for a process-wide mutex, so that a child never inherits it locked by a thread
/// that the child lacks. Call it as the library loads. No such mutex is taken under another.
template <std::mutex& Mutex>
bool hold_across_fork() noexcept {
  const auto unlock = [] { Mutex.unlock(); };
  return pthread_atfork([] { Mutex.lock(); }, unlock, unlock) == 0;
}

}  // namespace restride::detail
