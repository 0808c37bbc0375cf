#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <restride/copy.hpp>

#include "core/placement.hpp"

namespace restride::detail {

/// What a plan leaves open, and each run supplies.
struct bindings {
  /// Each array's first element, in the operation's order. A copy's are its source and destination.
  std::span<const address> operands;
  /// The scales and biases of each copy.
  std::span<const copy_options* const> options{};
  /// A fill's value, or a list of indices that was in host memory.
  std::span<const std::byte> host_bytes{};

  /// Null unless there is one copy, which has them.
  [[nodiscard]] const late_values* late() const {
    return options.size() == 1 ? options[0]->late.get() : nullptr;
  }
};

/// What goes into the table of values that a plan makes of its bindings, if it makes one.
enum class tabulated : std::uint8_t { nothing, values, values_and_addresses };

}  // namespace restride::detail
