#pragma once

#include <optional>

#include "operand.hpp"

namespace restride::python {

/// Any array of NumPy's whose type the buffer protocol can name.
std::optional<operand> take_ndarray(nb::handle array);

}  // namespace restride::python
