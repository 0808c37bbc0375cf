#include "block_formats.hpp"

#include <algorithm>

namespace restride::python {
namespace {

constexpr std::array<std::string_view, 3> four_bit_names{"float4_e2m1fn", "int4", "uint4"};
constexpr std::array extra_names{"zeros", "tensor_scale"};
constexpr std::string_view torch_pairs = "float4_e2m1fn_x2";

/// From a name, or from a type of PyTorch or ml_dtypes.
std::string name_of_type(nb::handle type) {
  return name_of_opaque_type(PyType_Check(type.ptr()) ? nb::object{type.attr("__name__")}
                                                      : nb::borrow(type));
}

std::optional<four_bits> four_bits_named(std::string_view name) {
  const auto* const found =
      std::ranges::find(four_bit_names, name == torch_pairs ? four_bit_names[0] : name);
  if (found == four_bit_names.end()) return {};
  return static_cast<four_bits>(found - four_bit_names.begin());
}

std::string_view name_of_four_bits(four_bits kind) {
  return four_bit_names.at(static_cast<std::size_t>(kind));
}

}  // namespace

format_arguments::format_arguments(std::string_view operation, RESTRIDE_FORMAT_PARAMETERS)
    : operation_{operation},
      format_{.pack_axis = to_axis({operation, "pack_axis"}, pack_axis)},
      given_{nb::borrow(zeros), nb::borrow(tensor_scale)} {
  if (stored.is_none()) return;
  format_.stored = four_bits_named(name_of_type(stored));
  if (format_.stored) return;
  throw argument_error{argument{operation, "stored"}.says(
      std::string{"must be 'float4_e2m1fn', 'int4' or 'uint4', not "} + nb::repr(stored).c_str())};
}

void format_arguments::store_as(four_bits kind) {
  if (format_.stored.value_or(kind) != kind) {
    throw type_error{argument{operation_, "stored"}.says(
        "is " + std::string{name_of_four_bits(*format_.stored)} + ", but the type is " +
        std::string{name_of_four_bits(kind)})};
  }
  format_.stored = kind;
}

nb::handle format_arguments::word_type(nb::handle type, nb::handle out) {
  static const nb::handle bytes = interned("uint8");
  if (!type.is_none()) {
    const std::string name = name_of_type(type);
    const std::optional<four_bits> kind = four_bits_named(name);
    if (kind) store_as(*kind);
    if (!kind || (name == torch_pairs && !PyUnicode_Check(type.ptr()))) return type;
  }
  return out.is_none() && format_.stored ? bytes : nb::handle{Py_None};
}

void format_arguments::learn_from(const operand& narrow) {
  if (!narrow.opaque_type.is_valid()) return;
  const std::string name = name_of_type(narrow.opaque_type);
  if (name == torch_pairs) return store_as(four_bits::float4_e2m1fn);
  if (!format_.stored) return;
  throw type_error{std::string{operation_} +
                   ": four bits are stored in words of an integer type, not " + name};
}

void format_arguments::take_arrays(const result_request& request, std::vector<use>& uses) {
  const std::array values{&format_.zeros, &format_.tensor_scale};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const nb::handle given = given_[i];
    if (given.is_none()) continue;
    const argument role{operation_, extra_names[i]};
    refuse_gradient(role, given);
    // NumPy's scalars cannot be indexed.
    if (nb::hasattr(given, "shape") && nb::hasattr(given, "__len__")) {
      const operand& array = arrays_[i].emplace(request.take(role.name, given));
      *values[i] = array.view;
      uses.push_back({&array, access::read});
      continue;
    }
    if (is_sequence(given)) throw type_error{role.says("must be a number or an array, not a list")};
    *values[i] =
        to_numbers(role, late_numbers{given} ? nb::object{nb::int_(1)} : nb::borrow(given))[0];
  }
}

nb::dict format_arguments::keywords() const {
  nb::dict all;
  if (format_.stored) all["stored"] = to_str(name_of_four_bits(*format_.stored));
  if (format_.pack_axis != -1) all["pack_axis"] = format_.pack_axis;
  for (std::size_t i = 0; i < given_.size(); ++i) {
    if (!given_[i].is_none()) all[extra_names[i]] = given_[i];
  }
  return all;
}

format_arguments format_arguments::with(nb::handle zeros, nb::handle tensor_scale) const {
  format_arguments changed = *this;
  if (!zeros.is_none()) changed.given_[0] = nb::borrow(zeros);
  if (!tensor_scale.is_none()) changed.given_[1] = nb::borrow(tensor_scale);
  return changed;
}

}  // namespace restride::python
