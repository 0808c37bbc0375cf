#pragma once

#include <cstdint>

namespace restride::detail::cuda {

enum class memory_kind : std::uint8_t { pageable, pinned, managed, device };

/// What the driver knows of an address. Addresses it has never heard of are pageable.
struct pointer_info {
  memory_kind kind = memory_kind::pageable;
  int ordinal = 0;
  std::uintptr_t allocation_end = 0;
};

/// It needs no current context, and is allowed during a capture.
pointer_info describe_pointer(std::uintptr_t byte, const char* operation);

}  // namespace restride::detail::cuda
