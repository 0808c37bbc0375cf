#pragma once

// Pillow's resize from its definition, one pixel at a time. The Python tests use Pillow itself.

#include <restride/frames.hpp>

#include "support/reference.hpp"

namespace restride::test {

/// Writes one image. Both are host views of shape (H, W, C), and the source is uint8.
void reference_resize(const any_const_view& source, const any_view& destination,
                      const resize_options& how, const copy_options& options = {});

}  // namespace restride::test
