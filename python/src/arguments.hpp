#pragma once

// Python's values as restride's, with errors that name the argument.

#include <restride/copy.hpp>
#include <restride/fill.hpp>

#include "operand.hpp"

/// The keywords that `to_options` reads, a function's parameters for them, and the call.
#define RESTRIDE_OPTION_KEYWORDS                                                             \
  nb::arg("scale") = nb::none(), nb::arg("bias") = nb::none(), nb::arg("mean") = nb::none(), \
  nb::arg("std") = nb::none(), nb::arg("channel_axis") = nb::none(),                         \
  nb::arg("rounding") = "nearest"
#define RESTRIDE_OPTION_PARAMETERS                                          \
  nb::handle scale, nb::handle bias, nb::handle mean, nb::handle deviation, \
      nb::handle channel_axis, nb::handle rounding
#define RESTRIDE_OPTIONS(operation) \
  to_options(operation, scale, bias, mean, deviation, channel_axis, rounding)

namespace restride::python {

/// For a constant of restride's operators, whose gradient would be lost.
void refuse_gradient(const argument& role, nb::handle value);
/// A list or a tuple.
bool is_sequence(nb::handle value);
/// A bool is refused: as an index it would be a mask, and elsewhere it is a slip.
std::int64_t to_integer(const argument& role, nb::handle value);
/// A number of any library as Python's own, unless that loses digits. Anything else stays as it is.
nb::object to_scalar(const argument& role, nb::handle value);
int to_axis(const argument& role, nb::handle value);
/// An integer, or a sequence of them.
dims to_dims(const argument& role, nb::handle values);
/// Extents, shifts and the like, which a tracer may hold as symbols. Those give their hints.
std::int64_t to_hinted_integer(const argument& role, nb::handle value);
struct symbolic_dims {
  symbolic_dims() = default;
  symbolic_dims(const argument& role, nb::handle given);
  void push_back(const argument& role, nb::handle value);
  /// For an operator, with the symbols in their places.
  [[nodiscard]] nb::list listed() const;

  dims values;
  std::vector<std::pair<int, nb::object>> symbols;
};
/// A name, or a type of NumPy, PyTorch, CuPy or JAX.
dtype to_dtype(const argument& role, nb::handle type);
/// The library's own type, for elements that `to_dtype` found opaque. A name gives nothing.
nb::object to_opaque_type(dtype elements, nb::handle type);
device to_device(nb::handle where);
/// None, a number, or a flat sequence of them.
std::vector<double> to_numbers(const argument& role, nb::handle given);
int index_of_choice(const argument& role, nb::handle name,
                    std::initializer_list<std::string_view> names);
/// The enumerator whose name is given. `names` are in their order.
template <class Enumeration>
Enumeration to_choice(const argument& role, nb::handle name,
                      std::initializer_list<std::string_view> names) {
  return static_cast<Enumeration>(index_of_choice(role, name, names));
}
plan_effort to_effort(const argument& role, nb::handle name);
pad_mode to_pad_mode(const argument& role, nb::handle name);
copy_options to_options(std::string_view operation, RESTRIDE_OPTION_PARAMETERS);
/// Back again, as keywords.
nb::dict to_keywords(const copy_options& options);
std::string_view to_text(const argument& role, nb::handle text);

nb::tuple to_tuple(const dims& values);
/// None if there are none.
nb::object to_list(const std::vector<double>& values);
nb::str to_str(std::string_view text);

}  // namespace restride::python
