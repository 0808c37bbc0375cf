#include "bus_errors.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <mutex>

#include "platform/fork.hpp"

namespace restride::detail::io {

/// Slots are used again and never freed, since the handler walks them with no lock.
struct watched_slot {
  std::atomic<std::uintptr_t> begin{0};
  std::atomic<std::uintptr_t> end{0};
  std::atomic<bool> has_faulted{false};
  watched_slot* next = nullptr;
  watched_slot* next_free = nullptr;
};

namespace {

constinit std::mutex watch_mutex;
[[maybe_unused]] const bool watch_survives_fork = hold_across_fork<watch_mutex>();
std::atomic<watched_slot*> first_slot{nullptr};
watched_slot* first_free_slot = nullptr;
int catchers = 0;
struct sigaction displaced;
const std::uintptr_t page_bytes = ::sysconf(_SC_PAGESIZE);

/// The call will fail, so all of the mapping may go, and no other page of it faults.
bool replace_with_zeros(std::uintptr_t faulting) {
  for (watched_slot* slot = first_slot; slot != nullptr; slot = slot->next) {
    const std::uintptr_t end = slot->end;
    const std::uintptr_t begin = slot->begin;
    if (faulting < begin || faulting >= end || slot->end != end) continue;
    slot->has_faulted = true;
    return ::mmap(reinterpret_cast<void*>(begin), end - begin, PROT_READ,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != MAP_FAILED;
  }
  return false;
}

void on_bus_error(int number, siginfo_t* cause, void* context) {
  const int interrupted_errno = errno;
  const bool is_fault = cause->si_code > 0;
  if (is_fault && replace_with_zeros(reinterpret_cast<std::uintptr_t>(cause->si_addr))) {
    errno = interrupted_errno;
  } else if (displaced.sa_handler == SIG_DFL || displaced.sa_handler == SIG_IGN) {
    ::sigaction(SIGBUS, &displaced, nullptr);  // A fault then happens again.
    if (!is_fault) ::raise(number);
  } else if ((displaced.sa_flags & SA_SIGINFO) != 0) {
    displaced.sa_sigaction(number, cause, context);
  } else {
    displaced.sa_handler(number);
  }
}

}  // namespace

watched_range::watched_range(std::span<std::byte> mapped) {
  const std::lock_guard lock{watch_mutex};
  slot_ = first_free_slot;
  if (slot_ == nullptr) first_slot = slot_ = new watched_slot{.next = first_slot};
  first_free_slot = slot_->next_free;
  slot_->has_faulted = false;
  slot_->begin = reinterpret_cast<std::uintptr_t>(mapped.data());
  slot_->end = slot_->begin + (mapped.size() + page_bytes - 1) / page_bytes * page_bytes;
}

watched_range::~watched_range() {
  const std::lock_guard lock{watch_mutex};
  slot_->end = 0;
  slot_->next_free = first_free_slot;
  first_free_slot = slot_;
}

bool watched_range::has_faulted() const noexcept {
  return slot_->has_faulted;
}

void catch_bus_errors() noexcept {
  const std::lock_guard lock{watch_mutex};
  if (catchers++ != 0) return;
  struct sigaction own{};
  own.sa_sigaction = on_bus_error;
  own.sa_flags = SA_SIGINFO | SA_ONSTACK;
  struct sigaction before{};
  ::sigaction(SIGBUS, &own, &before);
  // A handler that came and went meanwhile may have put ours back.
  if (before.sa_sigaction != on_bus_error) displaced = before;
}

void stop_catching_bus_errors() noexcept {
  const std::lock_guard lock{watch_mutex};
  if (--catchers != 0) return;
  struct sigaction present{};
  ::sigaction(SIGBUS, nullptr, &present);
  if (present.sa_sigaction == on_bus_error) ::sigaction(SIGBUS, &displaced, nullptr);
}

}  // namespace restride::detail::io
