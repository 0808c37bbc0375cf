#pragma once

#include <algorithm>
#include <cstdint>

#include <restride/restride.hpp>

#include "support/devices.hpp"
#include "support/random_case.hpp"
#include "support/refusal.hpp"
#include "support/test_data.hpp"

namespace restride::test {

/// Seeded bytes on a device, and a twin on the host for the reference to work on. The buffer ends
/// with the last element, so that a bounds checker sees any access past it.
class mirror {
 public:
  mirror(const stream& s, const layout& elements, std::uint64_t seed, std::int64_t guard = 0)
      : elements_{shifted(elements, guard)},
        twin_{contents(elements_, guard, seed)},
        buffer_{s, twin_} {}

  [[nodiscard]] any_view view() { return buffer_.view(elements_); }
  [[nodiscard]] any_view twin() { return host_view(twin_.data(), elements_); }
  [[nodiscard]] testing::AssertionResult agrees(bool converted = false) const {
    return same_contents(twin_, buffer_.download(), elements_, converted);
  }

 private:
  static bytes contents(const layout& elements, std::int64_t guard, std::uint64_t seed) {
    bytes result = random_bytes(std::max<std::int64_t>(elements.footprint().end + guard, 1), seed);
    if (guard == 0 && !elements.dtype().is_opaque()) fill_with_numbers(result, elements, seed);
    return result;
  }

  layout elements_;
  bytes twin_;
  buffer buffer_;
};

/// For a destination. It is a multiple of every alignment that a kernel looks for.
inline constexpr std::int64_t guard = 512;

}  // namespace restride::test
