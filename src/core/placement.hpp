#pragma once

// Where views lie, in the terms that planners and back ends use.

#include <cstdint>
#include <optional>
#include <string>

#include <restride/any_view.hpp>

namespace restride::detail {

/// Plans depend on addresses modulo this, and no further.
inline constexpr std::int64_t alignment_period = 128;

/// A byte of a device's memory. `base` is a pointer, or on OpenCL a `cl_mem`. Kernels judge
/// alignment by offsets, so on a GPU it is aligned to `alignment_period`.
struct address {
  void* base = nullptr;
  std::int64_t offset = 0;

  [[nodiscard]] static address of(const void* pointer) {
    const auto offset =
        static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(pointer) % alignment_period);
    return {const_cast<std::byte*>(static_cast<const std::byte*>(pointer)) - offset, offset};
  }

  [[nodiscard]] address operator+(std::int64_t bytes) const { return {base, offset + bytes}; }
  /// Within one buffer, or where memory has addresses.
  [[nodiscard]] std::int64_t operator-(address other) const {
    return reinterpret_cast<std::intptr_t>(base) - reinterpret_cast<std::intptr_t>(other.base) +
           offset - other.offset;
  }
  [[nodiscard]] std::int64_t alignment() const { return offset & (alignment_period - 1); }
  /// Not on OpenCL.
  [[nodiscard]] std::byte* pointer() const { return static_cast<std::byte*>(base) + offset; }
};

/// The memory is a view's, which has elements.
[[nodiscard]] inline address first_element(const memory& block) {
  const address first{block.base, block.offset};
  return block.device.kind() == device_kind::opencl || block.base == nullptr
             ? first
             : address::of(first.pointer());
}

template <class Void>
[[nodiscard]] address first_element(const basic_any_view<Void>& elements) {
  return elements.size() == 0 ? address{} : first_element(memory_of(elements));
}

/// Null where memory has addresses. The host and CUDA's devices share theirs, and managed memory
/// is on them all.
[[nodiscard]] inline const void* buffer_of(const memory& block) {
  return block.device.kind() == device_kind::opencl ? block.base : nullptr;
}

/// Bytes from the first element of `a` to that of `b`, unless they cannot share memory.
[[nodiscard]] inline std::optional<std::int64_t> distance_between(const memory& a,
                                                                  const memory& b) {
  if (buffer_of(a) != buffer_of(b)) return std::nullopt;
  return first_element(b) - first_element(a);
}

/// Whether layouts of one shape have the same strides, on the axes where a stride matters.
[[nodiscard]] inline bool same_steps(const layout& a, const layout& b) {
  for (int i = 0; i < a.rank(); ++i) {
    if (a.shape()[i] > 1 && a.strides()[i] != b.strides()[i]) return false;
  }
  return true;
}

/// For messages: "float32 (2, 3) with strides (12, 4) on cpu".
std::string describe(const any_const_view& elements);

}  // namespace restride::detail
