#pragma once

// How much memory values own beyond their own size, for the cache of plans.
//
// A class that owns some has `owners()`, which ties those of its members that do. One that is held
// by a pointer has `held_bytes()`, which counts the object too. Any other does not compile.

#include <cstddef>
#include <ranges>
#include <tuple>
#include <type_traits>
#include <variant>

namespace restride::detail {

/// What the allocator adds to a block, and a map to each entry.
inline constexpr std::size_t block_overhead = 2 * sizeof(void*);
inline constexpr std::size_t node_overhead = block_overhead + 4 * sizeof(void*);

template <class... Values>
[[nodiscard]] std::size_t heap_bytes(const Values&... values);

template <class T>
[[nodiscard]] std::size_t heap_bytes_of_one(const T& value) {
  if constexpr (requires { value.owners(); }) {
    return heap_bytes(value.owners());
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    return std::apply([](const auto&... parts) { return heap_bytes(parts...); }, value);
  } else if constexpr (std::is_trivially_destructible_v<T>) {
    return 0;
  } else if constexpr (requires { value.use_count(); }) {
    // Each owner counts its share.
    if constexpr (std::ranges::range<typename T::element_type>) {
      return value ? heap_bytes(*value) / value.use_count() : 0;
    } else {
      return value ? (block_overhead + value->held_bytes()) / value.use_count() : 0;
    }
  } else if constexpr (requires { value.get_deleter(); }) {
    return value ? block_overhead + value->held_bytes() : 0;
  } else if constexpr (requires { value.has_value(); }) {
    return value ? heap_bytes(*value) : 0;
  } else if constexpr (requires { value.valueless_by_exception(); }) {
    return std::visit([](const auto& held) { return heap_bytes(held); }, value);
  } else {
    using element = typename T::value_type;
    std::size_t bytes = value.size() * (sizeof(element) + node_overhead);
    if constexpr (requires { value.capacity(); })
      bytes = value.capacity() == 0 ? 0 : block_overhead + value.capacity() * sizeof(element);
    if constexpr (!std::is_trivially_destructible_v<element>) {
      for (const element& next : value) bytes += heap_bytes(next);
    }
    return bytes;
  }
}

template <class... Values>
std::size_t heap_bytes(const Values&... values) {
  return (heap_bytes_of_one(values) + ... + 0);
}

}  // namespace restride::detail
