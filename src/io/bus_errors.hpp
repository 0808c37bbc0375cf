#pragma once

// Reading a mapped page that its file no longer has raises SIGBUS. While restride reads, a handler
// puts zeros there instead. At other times the program's own handler is in place.

#include <cstddef>
#include <span>

namespace restride::detail::io {

struct watched_slot;

/// A mapping that the handler knows.
class watched_range {
 public:
  explicit watched_range(std::span<std::byte> mapped);
  watched_range(const watched_range&) = delete;
  watched_range& operator=(const watched_range&) = delete;
  ~watched_range();

  [[nodiscard]] bool has_faulted() const noexcept;

 private:
  watched_slot* slot_;
};

// The calls nest, from any threads.
void catch_bus_errors() noexcept;
void stop_catching_bus_errors() noexcept;

}  // namespace restride::detail::io
