#pragma once

// Where views lie, in the terms that back ends use.

#include <cstdint>
#include <optional>

#include <restride/any_view.hpp>

#include "backend/backend.hpp"

namespace restride::detail {

template <class Void>
[[nodiscard]] address first_element(const basic_any_view<Void>& elements) {
  return {memory_of(elements).base, memory_of(elements).offset};
}

/// The first element as a number. On OpenCL it counts from the start of the buffer.
template <class Void>
[[nodiscard]] std::uint64_t position_of(const basic_any_view<Void>& elements) {
  const bool has_address = elements.device().kind() != device_kind::opencl;
  return (has_address ? reinterpret_cast<std::uintptr_t>(memory_of(elements).base) : 0) +
         static_cast<std::uint64_t>(memory_of(elements).offset);
}

/// Zero on the CPU, whose plans do not depend on it.
[[nodiscard]] inline copy_alignment alignment_of(const any_const_view& source,
                                                 const any_view& destination) {
  const auto low_bits = [](const auto& elements) -> std::int64_t {
    return elements.device().is_cpu() ? 0 : position_of(elements) % copy_alignment::period;
  };
  return {low_bits(source), low_bits(destination)};
}

/// Bytes from the source's first element to the destination's, unless they cannot share memory.
[[nodiscard]] inline std::optional<std::int64_t> distance_between(const any_const_view& source,
                                                                  const any_view& destination) {
  // The host and CUDA's devices share their addresses, and managed memory is on them all.
  const auto buffer_of = [](const auto& elements) -> const void* {
    return elements.device().kind() == device_kind::opencl ? memory_of(elements).base : nullptr;
  };
  if (buffer_of(source) != buffer_of(destination)) return std::nullopt;
  return static_cast<std::int64_t>(position_of(destination) - position_of(source));
}

/// Whether layouts of one shape have the same strides, on the axes where a stride matters.
[[nodiscard]] inline bool same_steps(const layout& a, const layout& b) {
  for (int i = 0; i < a.rank(); ++i) {
    if (a.shape()[i] > 1 && a.strides()[i] != b.strides()[i]) return false;
  }
  return true;
}

}  // namespace restride::detail
