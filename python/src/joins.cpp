// Joins, rolls, fills and pads.

#include <algorithm>
#include <array>
#include <complex>

#include <restride/batch.hpp>
#include <restride/fill.hpp>
#include <restride/join.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "join_inputs.hpp"
#include "libraries.hpp"
#include "results.hpp"

namespace restride::python {
namespace {

template <bool Stacks>
nb::object join_any(nb::handle arrays, nb::handle axis, RESTRIDE_RESULT_PARAMETERS) {
  constexpr std::string_view operation = Stacks ? "stack" : "concatenate";
  auto request = RESTRIDE_CALIBRATED_REQUEST(operation);
  const int along = to_axis({operation, "axis"}, axis);
  if (!nb::isinstance<nb::iterable>(arrays))
    throw type_error{argument{operation, "arrays"}.says("must be a sequence of arrays")};
  const nb::tuple listed{arrays};
  nb::object promoted;
  const auto direct = [&] {
    const join_inputs inputs{request, listed};
    const dims shape =
        Stacks ? stacked_shape(inputs.views, along) : concatenated_shape(inputs.views, along);
    if (request.type.is_none() && out.is_none() && !inputs.have_one_type()) {
      if (std::all_of(listed.begin(), listed.end(), is_tensor))
        request.type = promoted =
            imported_library(library_kind::torch)->adapter.attr("type_under_autocast")(listed);
      if (request.type.is_none()) inputs.require_one_type();
    }
    const destination to{request, inputs.first(), shape, reach::across_bus};
    std::vector<use> uses = inputs.uses();
    return to.write(uses, [&](const restride::stream& s) {
      (Stacks ? stack : concatenate)(s, inputs.views, to.view(), along, request.options);
    });
  };
  return request.run(direct, listed, [&] { return nb::make_tuple(along); });
}

nb::object roll_any(nb::handle source, nb::handle shift, nb::handle axis,
                    RESTRIDE_RESULT_PARAMETERS) {
  auto request = RESTRIDE_CALIBRATED_REQUEST("roll");
  symbolic_dims shifts{{"roll", "shift"}, shift};
  const dims axes = axis.is_none() ? dims{} : to_dims({"roll", "axis"}, axis);
  if (!axis.is_none() && axes.empty()) shifts = {};  // Nothing moves along no axis.
  const auto direct = [&] {
    const operand from = request.take("the source", source);
    const destination to{request, from, from.view.shape(), reach::across_bus};
    std::array uses{use{}, use{&from, access::read}};
    return to.write(uses, [&](const restride::stream& s) {
      roll(s, from.view, to.view(), shifts.values, axes, request.options);
    });
  };
  return request.run(direct, source,
                     [&] { return nb::make_tuple(shifts.listed(), to_tuple(axes)); });
}

/// From what `to_scalar` gave.
fill_value to_element(std::string_view operation, nb::handle number, dtype type) {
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

/// One number, or one for each channel.
nb::list to_margin_numbers(nb::handle given) {
  const argument role{"pad", "value"};
  const bool is_array = nb::hasattr(given, "tolist") && nb::hasattr(given, "ndim") &&
                        !given.attr("ndim").equal(nb::int_(0));
  nb::list numbers;
  for (const nb::handle value :
       is_array || is_sequence(given) ? nb::borrow(given) : nb::make_tuple(given)) {
    if (is_sequence(value) || (is_array && !given.attr("ndim").equal(nb::int_(1))))
      throw type_error{
          role.says("must be a number or a flat sequence of them, but has more than one axis")};
    numbers.append(to_scalar(role, value));
  }
  if (numbers.size() == 0) throw argument_error{role.says("is empty")};
  return numbers;
}

nb::object fill_any(nb::handle out, nb::handle value, nb::handle stream, bool non_blocking) {
  const argument role{"fill", "value"};
  const operand to = take_writable({"fill", "out"}, out);
  const late_numbers late{value};
  const fill_value element =
      to_element("fill", to_scalar(role, late.or_else(value)), to.view.dtype());
  const operand array = late ? late.take(role) : to;
  const std::array uses{use{&to, access::write}, use{&array, access::read}};
  submission{"fill", std::span{uses}.first(late ? 2 : 1), {stream, non_blocking}}.run(
      [&](const restride::stream& s) {
        late ? copy(s, array.view.select(0, 0).broadcast(to.view.shape()), to.view)
             : fill(s, to.view, element);
      });
  return nb::borrow(out);
}

/// For values that are on the device: one, or one for each index of `channel_axis`.
void copy_to_margins(const stream& s, const any_view& values, std::optional<int> channel_axis,
                     any_view inside, const dims& before, const dims& inner) {
  dims spread = inside.shape();
  std::ranges::fill(spread, 1);
  if (values.size() > 1)
    spread[(channel_axis.value_or(0) + inside.rank()) % inside.rank()] = values.size();
  any_view repeated = values.reshape(spread).broadcast(inside.shape());
  std::vector<copy_pair> margins;
  for (int axis = 0; axis < inside.rank(); ++axis) {
    const std::int64_t begin = before.empty() ? 0 : before[axis];
    const std::int64_t end = begin + inner[axis];
    for (const auto& [from, to] : {std::pair{std::int64_t{0}, begin}, {end, inside.extent(axis)}})
      margins.push_back({repeated.slice(axis, from, to), inside.slice(axis, from, to)});
    repeated = repeated.slice(axis, begin, end);
    inside = inside.slice(axis, begin, end);
  }
  copy_batch(s, margins);
}

nb::object pad_any(nb::handle source, nb::handle out, nb::handle shape, nb::handle before,
                   nb::handle mode_name, nb::handle value, nb::handle type, nb::handle where,
                   RESTRIDE_OPTION_PARAMETERS, nb::handle stream, bool non_blocking) {
  if (PyLong_Check(out.ptr()) || is_sequence(out))
    throw type_error{
        "pad: the second argument is out, an array; give the margins by shape= and before="};
  if (out.is_none() == shape.is_none()) throw argument_error{"pad: give either out or shape"};
  const pad_mode mode = to_pad_mode({"pad", "mode"}, mode_name);
  if (mode != pad_mode::constant && !value.is_none())
    throw argument_error{"pad: a value needs mode='constant'"};
  auto request = RESTRIDE_RESULT_REQUEST("pad");
  const auto first = before.is_none() ? symbolic_dims{} : symbolic_dims{{"pad", "before"}, before};
  const auto extents = shape.is_none() ? symbolic_dims{} : symbolic_dims{{"pad", "shape"}, shape};
  const late_numbers late{value};
  const nb::list numbers = value.is_none() ? nb::list{} : to_margin_numbers(late.or_else(value));
  const auto direct = [&] {
    const operand from = request.take("the source", source);
    const destination to{request, from, layout{dtype::uint8, extents.values}.shape(),
                         reach::across_bus};
    std::vector<fill_value> values;
    for (const nb::handle number : numbers)
      values.push_back(to_element("pad", number, to.view().dtype()));
    const bool reads_late = late && request.rehearsal == nullptr;
    const operand array = reads_late ? late.take({"pad", "value"}) : from;
    std::array uses{use{}, use{&from, access::read}, use{&array, access::read}};
    return to.write(std::span{uses}.first(reads_late ? 3 : 2), [&](const restride::stream& s) {
      values.empty() ? pad(s, from.view, to.view(), first.values, mode, request.options)
                     : pad(s, from.view, to.view(), first.values, values, request.options);
      if (reads_late)
        copy_to_margins(s, array.view, request.options.channel_axis, to.view(), first.values,
                        from.view.shape());
    });
  };
  return request.run(direct, source, [&] {
    return nb::make_tuple(extents.listed(), first.listed(), mode_name, late ? nb::list{} : numbers,
                          late ? late.given() : nb::handle{Py_None});
  });
}

template <bool Stacks>
void bind_join(nb::module_& module, const char* name, const char* help) {
  module.def(name, join_any<Stacks>, nb::arg("arrays").none(), nb::arg("axis") = 0, nb::kw_only(),
             nb::arg("out") = nb::none(), RESTRIDE_RESULT_KEYWORDS, gated{}, help);
}

}  // namespace

void bind_joins(nb::module_& module) {
  bind_join<false>(
      module, "concatenate",
      "As `copy`, of arrays that follow each other along `axis`.\n\n"
      "Arrays of different types need `dtype` or `out`, except under PyTorch's autocast.");
  bind_join<true>(module, "stack",
                  "As `concatenate`, of arrays of one shape, along a new `axis` of the result.");
  module.def("roll", roll_any, nb::arg("source").none(), nb::arg("shift").none(),
             nb::arg("axis") = nb::none(), nb::kw_only(), nb::arg("out") = nb::none(),
             RESTRIDE_RESULT_KEYWORDS, gated{},
             "As `copy`, but elements move `shift` places along `axis`, and wrap round.\n\n"
             "Both may be sequences. With no `axis`, the array rolls as if it were flat.");
  module.def("fill", fill_any, nb::arg("out").none(), nb::arg("value").none(), nb::kw_only(),
             RESTRIDE_QUEUEING_KEYWORDS, gated{},
             "Sets every element to `value`, and returns `out`.\n\n"
             "It raises as `copy` does, and `ValueError` for a value that the type cannot hold.");
  module.def(
      "pad", pad_any, nb::arg("source").none(), nb::arg("out") = nb::none(), nb::kw_only(),
      nb::arg("shape") = nb::none(), nb::arg("before") = nb::none(), nb::arg("mode") = "constant",
      nb::arg("value") = nb::none(), RESTRIDE_RESULT_KEYWORDS, gated{},
      "As `copy`, into a larger `out` or a new array of `shape`, from index `before` on.\n\n"
      "`mode` is 'constant', 'edge', 'reflect' or 'wrap', as in NumPy. The constant is 0, or\n"
      "`value`, which may have one entry for each index of the result's `channel_axis`.");
}

}  // namespace restride::python
