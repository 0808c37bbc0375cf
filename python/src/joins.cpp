// Joins, rolls, fills and pads.

#include <array>
#include <complex>

#include <restride/fill.hpp>
#include <restride/join.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "results.hpp"

namespace restride::python {
namespace {

template <bool Stacks>
nb::object join_any(nb::handle arrays, nb::handle axis, RESTRIDE_RESULT_PARAMETERS) {
  constexpr std::string_view operation = Stacks ? "stack" : "concatenate";
  const auto request = RESTRIDE_RESULT_REQUEST(operation);
  const int along = to_axis({operation, "axis"}, axis);
  if (!nb::isinstance<nb::iterable>(arrays))
    throw type_error{argument{operation, "arrays"}.says("must be a sequence of arrays")};
  const nb::tuple listed{arrays};
  const auto direct = [&] {
    std::vector<operand> inputs;
    std::vector<any_const_view> views;
    std::vector<use> uses(1);
    inputs.reserve(listed.size());  // The uses point into it.
    views.reserve(listed.size());
    for (const nb::handle array : listed) {
      const std::string name = "input " + std::to_string(inputs.size());
      const operand& input = inputs.emplace_back(take({operation, name}, array));
      if (input.view.dtype().is_opaque())
        require_same_opaque_type(std::string{operation} + ": " + name, input, inputs[0]);
      views.emplace_back(input.view);
      uses.push_back({&input, access::read});
    }
    const dims shape = Stacks ? stacked_shape(views, along) : concatenated_shape(views, along);
    const destination to{request, inputs[0], shape, reach::one_device};
    return to.write(uses, [&](const restride::stream& s) {
      (Stacks ? stack : concatenate)(s, views, to.view(), along, request.options);
    });
  };
  return request.or_by_operator(direct, listed, along);
}

nb::object roll_any(nb::handle source, nb::handle shift, nb::handle axis,
                    RESTRIDE_RESULT_PARAMETERS) {
  const auto request = RESTRIDE_RESULT_REQUEST("roll");
  const auto direct = [&] {
    const operand from = take({"roll", "the source"}, source);
    dims shifts = to_dims({"roll", "shift"}, shift);
    const dims axes = axis.is_none() ? dims{} : to_dims({"roll", "axis"}, axis);
    if (!axis.is_none() && axes.empty()) shifts = {};  // Nothing moves along no axis.
    const destination to{request, from, from.view.shape(), reach::one_device};
    std::array uses{use{}, use{&from, access::read}};
    return to.write(uses, [&](const restride::stream& s) {
      roll(s, from.view, to.view(), shifts, axes, request.options);
    });
  };
  return request.or_by_operator(direct, source, shift, axis);
}

fill_value to_element(std::string_view operation, nb::handle value, dtype type) {
  const nb::object number = to_scalar({operation, "value"}, value);
  std::int64_t whole = 0;
  std::uint64_t large = 0;
  double real = 0;
  if (PyBytes_Check(number.ptr()) && type.is_opaque() &&
      PyBytes_Size(number.ptr()) == type.size()) {
    return {type, PyBytes_AsString(number.ptr())};
  }
  // Otherwise a number of the elements' size would be taken for their bits.
  if (type.is_opaque() && !(nb::try_cast(number, whole, false) && whole == 0)) {
    throw type_error{argument{operation, "value"}.says("must be 0, or the bytes of one element")};
  }
  if (PyComplex_Check(number.ptr())) {
    return std::complex{PyComplex_RealAsDouble(number.ptr()), PyComplex_ImagAsDouble(number.ptr())};
  }
  if (nb::try_cast(number, whole, false)) return whole;
  if (nb::try_cast(number, large, false)) return large;
  if (nb::try_cast(number, real)) return real;
  throw type_error{argument{operation, "value"}.says("must be a number")};
}

std::vector<fill_value> to_elements(nb::handle given, dtype type) {
  const bool is_array = nb::hasattr(given, "tolist") && nb::hasattr(given, "ndim") &&
                        !given.attr("ndim").equal(nb::int_(0));
  if (!is_array && !is_sequence(given)) return {to_element("pad", given, type)};
  std::vector<fill_value> elements;
  for (const nb::handle value : given) elements.push_back(to_element("pad", value, type));
  return elements;
}

nb::object fill_any(nb::handle out, nb::handle value, nb::handle stream, bool non_blocking) {
  const operand to = take_writable({"fill", "out"}, out);
  const fill_value element = to_element("fill", value, to.view.dtype());
  const std::array uses{use{&to, access::write}};
  submission{"fill", uses, {stream, non_blocking}}.run(
      [&](const restride::stream& s) { fill(s, to.view, element); });
  return nb::borrow(out);
}

nb::object pad_any(nb::handle source, nb::handle out, nb::handle shape, nb::handle before,
                   nb::handle mode_name, nb::handle value, nb::handle type, nb::handle where,
                   RESTRIDE_OPTION_PARAMETERS, nb::handle stream, bool non_blocking) {
  if (out.is_none() == shape.is_none()) throw argument_error{"pad: give either out or shape"};
  const pad_mode mode = to_pad_mode({"pad", "mode"}, mode_name);
  if (mode != pad_mode::constant && !value.is_none())
    throw argument_error{"pad: a value needs mode='constant'"};
  const auto request = RESTRIDE_RESULT_REQUEST("pad");
  const auto direct = [&] {
    const operand from = take({"pad", "the source"}, source);
    const dims first = before.is_none() ? dims{} : to_dims({"pad", "before"}, before);
    const dims extents = shape.is_none() ? dims{} : to_dims({"pad", "shape"}, shape);
    const destination to{request, from, layout{dtype::uint8, extents}.shape(),
                         from.view.device().is_cpu() ? reach::any_device : reach::one_device};
    const bool has_values = !value.is_none();
    const auto values =
        has_values ? to_elements(value, to.view().dtype()) : std::vector<fill_value>{};
    std::array uses{use{}, use{&from, access::read}};
    return to.write(uses, [&](const restride::stream& s) {
      has_values ? pad(s, from.view, to.view(), first, values, request.options)
                 : pad(s, from.view, to.view(), first, mode, request.options);
    });
  };
  return request.or_by_operator(direct, source, shape, before, mode_name, value);
}

template <bool Stacks>
void bind_join(nb::module_& module, const char* name, const char* help) {
  module.def(name, join_any<Stacks>, nb::arg("arrays").none(), nb::arg("axis") = 0, nb::kw_only(),
             nb::arg("out") = nb::none(), RESTRIDE_RESULT_KEYWORDS, gated{}, help);
}

}  // namespace

void bind_joins(nb::module_& module) {
  bind_join<false>(module, "concatenate",
                   "As `copy`, of arrays of one type that follow each other along `axis`.");
  bind_join<true>(module, "stack",
                  "As `copy`, of arrays of one type and shape, along a new `axis` of the result.");
  module.def("roll", roll_any, nb::arg("source").none(), nb::arg("shift").none(),
             nb::arg("axis") = nb::none(), nb::kw_only(), nb::arg("out") = nb::none(),
             RESTRIDE_RESULT_KEYWORDS, gated{},
             "As `copy`, but elements move `shift` places along `axis`, and wrap round.\n\n"
             "Both may be sequences. With no `axis`, the array rolls as if it were flat.");
  module.def("fill", fill_any, nb::arg("out").none(), nb::arg("value").none(), nb::kw_only(),
             RESTRIDE_QUEUEING_KEYWORDS, gated{},
             "Sets every element to `value`, cast as `copy` casts, and returns `out`.\n\n"
             "It raises as `copy` does.");
  module.def(
      "pad", pad_any, nb::arg("source").none(), nb::arg("out") = nb::none(), nb::kw_only(),
      nb::arg("shape") = nb::none(), nb::arg("before") = nb::none(), nb::arg("mode") = "constant",
      nb::arg("value") = nb::none(), RESTRIDE_RESULT_KEYWORDS, gated{},
      "As `copy`, into a larger `out` or a new array of `shape`, from index `before` on.\n\n"
      "`mode` is 'constant', 'edge', 'reflect' or 'wrap', as in NumPy. The constant is 0, or\n"
      "`value`, which may have one entry for each index of the result's `channel_axis`.");
}

}  // namespace restride::python
