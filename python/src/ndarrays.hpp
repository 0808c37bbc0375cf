#pragma once

#include <optional>

#include "operand.hpp"

namespace restride::python {

/// The elements' type, if `array` is a plain NumPy array of a type that has been learnt.
std::optional<dtype> known_type_of(nb::handle array);

/// `type` is what the array's buffer says. Gives whether it is known from now on.
bool learn_type_of(nb::handle array, dtype type);

/// For an array whose type is known.
operand take_ndarray(nb::handle array, dtype type);

}  // namespace restride::python
