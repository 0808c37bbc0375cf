#pragma once

// From a layout within a dense row-major array back to slices of that array.

#include <restride/blocks.hpp>

namespace restride::detail {

struct enclosure {
  slices box;
  layout dense;   ///< The box, once it has been cut out.
  layout within;  ///< The part, within that.
};

/// A box of `whole` that holds all of `part`, which has elements. If the part was only sliced,
/// flipped, permuted or split, the box holds nothing else.
enclosure enclose(const layout& whole, const layout& part);

}  // namespace restride::detail
