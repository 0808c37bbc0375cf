#pragma once

// What a plan pickles: the layouts and the arguments that it was made of. _plans.py reads it.

#include <vector>

#include "operand.hpp"

namespace restride::python {

/// What `__reduce__` returns for `type(*arrays, **keywords)`.
nb::tuple recipe_of(const char* type, const std::vector<any_const_view>& arrays,
                    const nb::dict& keywords);

void bind_recipes(nb::module_& module);

}  // namespace restride::python
