#include "arguments.hpp"

#include <algorithm>
#include <climits>
#include <cmath>

#include "libraries.hpp"
#include "tracing.hpp"

namespace restride::python {
namespace {

std::string is_not(const argument& role, nb::handle value, const char* wanted) {
  PyErr_Clear();
  return role.says(std::string{"must be "} + wanted + ", not " + nb::inst_name(value).c_str());
}

/// The array of any library as a list or a number. Anything else stays as it is.
nb::object unwrapped(nb::handle value) {
  if (is_sequence(value) || PyLong_Check(value.ptr()) || PyFloat_Check(value.ptr())) {
    return nb::borrow(value);
  }
  if (PyRange_Check(value.ptr())) return nb::list(value);
  if (is_tensor(value)) return imported_library(library_kind::torch)->adapter.attr("listed")(value);
  return nb::hasattr(value, "tolist") ? value.attr("tolist")() : nb::borrow(value);
}

/// NumPy's complex scalars convert to a float, with only a warning.
bool is_complex(nb::handle value) {
  if (PyFloat_Check(value.ptr()) || PyLong_Check(value.ptr())) return false;
  const nb::object numbers = nb::module_::import_("numbers");
  return nb::isinstance(value, numbers.attr("Complex")) &&
         !nb::isinstance(value, numbers.attr("Real"));
}

}  // namespace

void refuse_gradient(const argument& role, nb::handle value) {
  if (!is_tensor(value)) return;
  imported_library(library_kind::torch)
      ->adapter.attr("refuse_if_differentiated")(value, role.says("").c_str());
}

std::vector<double> to_numbers(const argument& role, nb::handle given) {
  if (given.is_none()) return {};
  const auto to_number = [&](nb::handle value) {
    constexpr const char* wanted = "a real number or a flat sequence of them";
    refuse_gradient(role, value);
    const nb::object plain = unwrapped(value);
    if (is_sequence(plain))
      throw type_error{
          role.says(std::string{"must be "} + wanted + ", but has more than one axis")};
    if (is_complex(plain)) throw type_error{is_not(role, plain, wanted)};
    const double number = PyFloat_AsDouble(value.ptr());
    if (number == -1 && PyErr_Occurred() != nullptr) throw type_error{is_not(role, value, wanted)};
    return number;
  };
  refuse_gradient(role, given);
  refuse_in_capture(role, given);
  const nb::object values = unwrapped(given);
  if (!is_sequence(values)) return {to_number(values)};
  std::vector<double> numbers;
  for (const nb::handle value : values) numbers.push_back(to_number(value));
  if (numbers.empty()) throw argument_error{role.says("is empty")};
  return numbers;
}

namespace {

std::string_view text_of(nb::handle text) {
  Py_ssize_t size = 0;
  const char* letters = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (letters == nullptr) throw nb::python_error{};
  return {letters, static_cast<std::size_t>(size)};
}

/// These count bits for restride, and bytes for NumPy.
void refuse_if_ambiguous(const argument& role, std::string_view name) {
  const char* const readings = name == "i8"    ? "'int8' or 'int64'"
                               : name == "u8"  ? "'uint8' or 'uint64'"
                               : name == "f16" ? "'float16'; to NumPy it is a long double"
                                               : nullptr;
  if (readings == nullptr) return;
  throw type_error{role.says("'" + std::string{name} + "' is ambiguous: write " + readings)};
}

}  // namespace

int index_of_choice(const argument& role, nb::handle name,
                    std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, PyUnicode_Check(name.ptr()) ? text_of(name) : "");
  if (found != names.end()) return static_cast<int>(found - names.begin());
  std::string choices;
  for (const std::string_view& next : names) {
    choices += choices.empty() ? "'" : &next + 1 == names.end() ? " or '" : ", '";
    choices += std::string{next} + "'";
  }
  throw argument_error{role.says("must be " + choices + ", not " + nb::repr(name).c_str())};
}

bool is_sequence(nb::handle value) {
  return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr());
}

std::int64_t to_integer(const argument& role, nb::handle value) {
  const nb::object index = nb::steal(PyNumber_Index(value.ptr()));
  if (!index.is_valid() || PyBool_Check(unwrapped(value).ptr()))
    throw type_error{is_not(role, value, "an integer")};
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(index.ptr(), &overflow);
  if (overflow != 0) throw range_error{role.says("does not fit 64 bits")};
  return number;
}

nb::object to_scalar(const argument& role, nb::handle value) {
  refuse_gradient(role, value);
  refuse_in_capture(role, value);
  nb::object item = nb::hasattr(value, "item") ? value.attr("item")() : nb::borrow(value);
  PyObject* const held = item.ptr();
  if (PyLong_Check(held) || PyFloat_Check(held) || PyComplex_Check(held) ||
      !nb::hasattr(item, "__float__"))
    return item;
  // A long double, say.
  nb::object nearest =
      nb::module_::import_("builtins").attr(is_complex(item) ? "complex" : "float")(item);
  const auto is_kept = [&](const char* part) {
    const nb::object rounded = nearest.attr(part);
    return std::isnan(nb::cast<double>(rounded)) || rounded.equal(nb::getattr(item, part, rounded));
  };
  if (is_kept("real") && is_kept("imag")) return nearest;
  throw type_error{
      role.says(std::string{"is "} + nb::repr(value).c_str() + ", which float64 would round")};
}

int to_axis(const argument& role, nb::handle value) {
  const std::int64_t axis = to_integer(role, value);
  if (axis < INT_MIN || axis > INT_MAX) {
    throw range_error{role.says("is " + std::to_string(axis) + ", which is out of range")};
  }
  return static_cast<int>(axis);
}

dims to_dims(const argument& role, nb::handle values) {
  const nb::object listed = unwrapped(values);
  if (!is_sequence(listed)) return {to_integer(role, listed)};
  dims result;
  for (const nb::handle value : listed) result.push_back(to_integer(role, value));
  return result;
}

std::int64_t to_hinted_integer(const argument& role, nb::handle value) {
  const std::optional<std::int64_t> hint = hint_of_symbol(value);
  return hint ? *hint : to_integer(role, value);
}

symbolic_dims::symbolic_dims(const argument& role, nb::handle given) {
  const nb::object all = unwrapped(given);
  if (!is_sequence(all)) {
    push_back(role, all);
    return;
  }
  for (const nb::handle value : all) push_back(role, value);
}

void symbolic_dims::push_back(const argument& role, nb::handle value) {
  if (hint_of_symbol(value)) symbols.emplace_back(values.size(), nb::borrow(value));
  values.push_back(to_hinted_integer(role, value));
}

nb::list symbolic_dims::listed() const {
  const nb::list all{to_tuple(values)};
  for (const auto& [place, symbol] : symbols) all[place] = symbol;
  return all;
}

dtype to_dtype(const argument& role, nb::handle type) {
  if (PyUnicode_Check(type.ptr())) {
    const std::string_view name = text_of(type);
    refuse_if_ambiguous(role, name);
    return dtype::parse(name);
  }
  static constinit package_function name_of{"_dtypes", "name_of"};
  return dtype::parse(text_of(name_of(type, role.says("").c_str())));
}

nb::object to_opaque_type(dtype elements, nb::handle type) {
  if (!elements.is_opaque() || PyUnicode_Check(type.ptr())) return {};
  static constinit package_function canonical{"_dtypes", "canonical"};
  return canonical(type);
}

device to_device(nb::handle where) {
  return device::parse(text_of(nb::str(where)));
}

plan_effort to_effort(const argument& role, nb::handle name) {
  return to_choice<plan_effort>(role, name, {"estimate", "measure"});
}

pad_mode to_pad_mode(const argument& role, nb::handle name) {
  return to_choice<pad_mode>(role, name, {"constant", "edge", "reflect", "wrap"});
}

copy_options to_options(std::string_view operation, RESTRIDE_OPTION_PARAMETERS) {
  copy_options options{.scale = to_numbers({operation, "scale"}, scale),
                       .bias = to_numbers({operation, "bias"}, bias),
                       .rounding = to_choice<restride::rounding>({operation, "rounding"}, rounding,
                                                                 {"nearest", "zero"})};
  if (!channel_axis.is_none()) {
    options.channel_axis = to_axis({operation, "channel_axis"}, channel_axis);
  }
  if (mean.is_none() && deviation.is_none()) return options;
  return normalized(options, to_numbers({operation, "mean"}, mean),
                    to_numbers({operation, "std"}, deviation));
}

nb::dict to_keywords(const copy_options& options) {
  nb::dict keywords;
  keywords["scale"] = to_list(options.scale);
  keywords["bias"] = to_list(options.bias);
  keywords["channel_axis"] =
      options.channel_axis ? nb::object{nb::int_(*options.channel_axis)} : nb::none();
  keywords["rounding"] = options.rounding == rounding::zero ? "zero" : "nearest";
  return keywords;
}

std::string_view to_text(const argument& role, nb::handle text) {
  if (!PyUnicode_Check(text.ptr())) throw type_error{is_not(role, text, "a string")};
  return text_of(text);
}

nb::tuple to_tuple(const dims& values) {
  auto result = nb::steal<nb::tuple>(PyTuple_New(values.size()));
  if (!result.is_valid()) throw nb::python_error{};
  for (int i = 0; i < values.size(); ++i) {
    PyTuple_SetItem(result.ptr(), i, nb::int_(values[i]).release().ptr());
  }
  return result;
}

nb::object to_list(const std::vector<double>& values) {
  nb::list all;
  for (const double value : values) all.append(value);
  return values.empty() ? nb::none() : nb::object{all};
}

nb::str to_str(std::string_view text) {
  return nb::str(text.data(), text.size());
}

}  // namespace restride::python
