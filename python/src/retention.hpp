#pragma once

// `keep_alive` for Python objects, which only a thread with the GIL may drop.

#include <vector>

#include "operand.hpp"

namespace restride::python {

/// Holds `owners` until the stream's work so far has finished.
void retain(const stream& s, nb::object owners, const std::vector<any_const_view>& used);

/// Drops the objects that the library has let go of.
void drop_released();

void bind_retention(nb::module_& module);

}  // namespace restride::python
