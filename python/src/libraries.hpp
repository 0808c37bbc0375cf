#pragma once

// Which library an array belongs to.

#include "operand.hpp"

namespace restride::python {

const library& own_library();
const library& library_of(nb::handle type);
/// PyTorch or CuPy. Null unless the program has imported it.
const library* imported_library(library_kind kind);

}  // namespace restride::python
