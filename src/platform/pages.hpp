#pragma once

// New host memory has no pages yet, and getting them one fault at a time is slower than any bus.

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace restride::detail {

inline constexpr std::int64_t huge_page_bytes = std::int64_t{2} << 20;

inline std::byte* start_of_page(const std::byte* inside) {
  static const std::uintptr_t page_bytes = sysconf(_SC_PAGESIZE);
  return const_cast<std::byte*>(inside - reinterpret_cast<std::uintptr_t>(inside) % page_bytes);
}

/// Whether the byte's page has yet to be allocated, or read from its file.
inline bool is_absent(const std::byte* byte) {
  unsigned char is_present = 1;
  return mincore(start_of_page(byte), 1, &is_present) == 0 && (is_present & 1) == 0;
}

/// The whole huge pages within some bytes, if the first of them is not there yet. They are then
/// asked to be huge.
inline std::span<std::byte> absent_huge_pages(std::byte* first, std::int64_t bytes) {
  const auto lead =
      static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(first) % huge_page_bytes);
  const std::int64_t whole = (bytes - lead) / huge_page_bytes * huge_page_bytes;
  if (whole <= 0 || !is_absent(first + lead)) return {};
  madvise(first + lead, whole, MADV_HUGEPAGE);
  return {first + lead, static_cast<std::size_t>(whole)};
}

/// It changes no byte, and is only advice.
inline void populate(std::span<std::byte> pages) {
  constexpr int populate_for_writing = 23;  // Older C libraries lack the name.
  madvise(pages.data(), pages.size(), populate_for_writing);
}

/// The same for the pages of some bytes, if the middle one is not there yet.
inline void populate_if_absent(std::byte* first, std::int64_t bytes) {
  if (is_absent(first + bytes / 2)) populate({start_of_page(first), first + bytes});
}

}  // namespace restride::detail
