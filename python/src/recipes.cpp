#include "recipes.hpp"

#include "arguments.hpp"
#include "exit_gate.hpp"
#include "results.hpp"

namespace restride::python {
namespace {

constexpr int recipe_version = 1;

operand scratch_of(nb::handle type, nb::handle shape, nb::handle strides, nb::handle where) {
  const argument role{"pickle", "a plan's array"};
  const layout elements{to_dtype(role, type), to_dims(role, shape), to_dims(role, strides)};
  const auto [begin, end] = elements.footprint();
  const operand block =
      allocate(default_queue(to_device(where)), dtype::uint8, {end - begin}, uninitialized);
  return block.with(
      block.view.as_strided({elements.dtype(), elements.shape(), elements.strides(), -begin}));
}

}  // namespace

nb::tuple recipe_of(const char* type, const std::vector<any_const_view>& arrays,
                    const nb::dict& keywords) {
  nb::list layouts;
  for (const any_const_view& array : arrays) {
    layouts.append(nb::make_tuple(to_str(array.dtype().name()), to_tuple(array.shape()),
                                  to_tuple(array.strides()), to_str(array.device().to_string())));
  }
  return nb::make_tuple(package_attribute("_plans", "restore"),
                        nb::make_tuple(recipe_version, type, layouts, keywords));
}

void bind_recipes(nb::module_& module) {
  module.def("scratch_of", scratch_of, nb::arg("dtype"), nb::arg("shape"), nb::arg("strides"),
             nb::arg("device"), gated{});
}

}  // namespace restride::python
