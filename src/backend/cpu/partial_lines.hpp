#pragma once

// The ends of streamed runs, which fill only part of a cache line.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "plan/copy/cpu/cpu_plan.hpp"

namespace restride::detail::cpu {

[[nodiscard]] inline std::int64_t bytes_to_line(const std::byte* from) {
  return static_cast<std::int64_t>((0 - reinterpret_cast<std::uintptr_t>(from)) % line_bytes);
}

/// Short writes through the cache, each put off until its line has been prefetched. Stores leave a
/// core in order, so one that missed would hold up all the streaming stores behind it.
class delayed_writes {
 public:
  /// `bytes` is less than a line, but a whole line of `source` is read.
  void add(const std::byte* source, std::byte* destination, std::int64_t bytes) {
    __builtin_prefetch(destination, 1);
    write& slot = writes_[count_ % writes_.size()];
    if (count_++ >= writes_.size()) slot.make();
    std::memcpy(slot.held.data(), source, line_bytes);
    slot.destination = destination;
    slot.bytes = bytes;
  }

  void finish() {
    for (std::size_t i = 0; i < count_ && i < writes_.size(); ++i) writes_[i].make();
    count_ = 0;
  }

 private:
  struct write {
    std::array<std::byte, line_bytes> held;
    std::byte* destination;
    std::int64_t bytes;

    void make() const { std::memcpy(destination, held.data(), bytes); }
  };

  std::array<write, 32> writes_;
  std::size_t count_ = 0;
};

/// The end of a streamed run, held back in the hope that another run fills the rest of its line.
struct unfinished_line {
  std::byte* end = nullptr;
  std::array<std::byte, line_bytes> bytes;  ///< From the start of the line.
  delayed_writes* delayed = nullptr;        ///< If any, it takes what cannot be streamed.

  /// Writes the first `count` bytes of a line's worth at `source` through the cache.
  void write_part(const std::byte* source, std::byte* destination, std::int64_t count) const {
    if (delayed != nullptr) {
      delayed->add(source, destination, count);
    } else {
      std::memcpy(destination, source, count);
    }
  }

  /// Gives up, and writes it through the cache.
  void flush() {
    if (end == nullptr) return;
    const auto held = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(end) % line_bytes);
    write_part(bytes.data(), end - held, held);
    end = nullptr;
  }
};

}  // namespace restride::detail::cpu
