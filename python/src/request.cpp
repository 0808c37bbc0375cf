#include "request.hpp"

#include <algorithm>

#include "libraries.hpp"

namespace restride::python {

bool has_many_values(nb::handle value) {
  static const nb::handle name = interned("shape");
  if (value.is_none() || PyFloat_Check(value.ptr()) || PyLong_Check(value.ptr()) ||
      is_sequence(value))
    return false;
  const nb::object shape = nb::getattr(value, name, nb::tuple{});
  return nb::len(shape) > 1 || (nb::len(shape) == 1 && to_hinted_integer({}, shape[0]) != 1);
}

result_request to_request(std::string_view operation, bool broadcasts, RESTRIDE_RESULT_PARAMETERS) {
  result_request request{operation, out, type, where, {}, {stream, non_blocking}};
  const std::array given{&scale, &bias, &mean, &deviation};
  late_arguments late;
  bool is_calibrated = false;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i]->is_none()) continue;
    if (broadcasts && channel_axis.is_none() && has_many_values(*given[i])) {
      late.broadcast[i] = std::exchange(*given[i], Py_None);
      is_calibrated = true;
    } else {
      late.numbers[i] = late_numbers{*given[i]};
      *given[i] = late.numbers[i].or_else(*given[i]);
    }
  }
  request.options = RESTRIDE_OPTIONS(operation);
  if (!is_calibrated && std::ranges::none_of(late.numbers, &late_numbers::operator bool))
    return request;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const argument role{operation, late_names[i]};
    late.values.on_host[i] = to_numbers(role, *given[i]);
    if (is_calibrated && late.values.on_host[i].size() > 1)
      throw argument_error{
          role.says("is a list, which needs a channel_axis; only arrays broadcast")};
  }
  if (is_calibrated) request.options = calibrated({}, request.options.rounding);
  request.late = std::make_shared<late_arguments>(std::move(late));
  return request;
}

nb::object to_operator_type(const argument& role, nb::handle type) {
  if (type.is_none()) return nb::none();
  const dtype parsed = to_dtype(role, type);
  return parsed.is_opaque() && !PyUnicode_Check(type.ptr()) ? nb::borrow(type)
                                                            : nb::object{to_str(parsed.name())};
}

operand result_request::take(std::string_view name, nb::handle array) const {
  const argument role{operation, name};
  if (rehearsal != nullptr && is_tensor(array)) return rehearsal->of_tensor(role, array);
  return takes_sliced && rehearsal == nullptr ? take_unread(role, array, false)
                                              : python::take(role, array);
}

operand result_request::take_out() const {
  if (rehearsal != nullptr && is_tensor(out)) return take(out_name, out);
  return takes_sliced && rehearsal == nullptr ? take_unread({operation, out_name}, out, true)
                                              : take_writable({operation, out_name}, out);
}

stream result_request::rehearsal_stream(std::span<const use> uses) {
  const auto on_gpu = std::ranges::find_if(
      uses, [](const use& used) { return !used.array->view.device().is_cpu(); });
  return default_queue(on_gpu == uses.end() ? device::cpu() : on_gpu->array->view.device())->stream;
}

std::vector<use> result_request::with_late_arrays(std::span<const use> uses) const {
  if (!late) return {};
  const device written = uses[0].array->view.device();
  std::vector<use> all(uses.begin(), uses.end());
  for (const operand& array : late->arrays) {
    all.push_back({&array, access::read});
    if (array.view.device() == written || options.calibration) continue;
    throw unsupported_error{
        std::string{operation} + ": in a graph, a scale, bias, mean or std on " +
        array.view.device().to_string() + " cannot be read for work on " + written.to_string()};
  }
  return all;
}

void result_request::take_calibration() {
  calibration by;
  const std::array values{&by.scale, &by.bias, &by.mean, &by.deviation};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const argument role{operation, late_names[i]};
    if (const nb::handle array = late->broadcast[i]; array.is_valid()) {
      const bool is_stand_in = rehearsal != nullptr && is_tensor(array);
      if (is_stand_in) refuse_gradient(role, array);
      *values[i] =
          late->arrays
              .emplace_back(is_stand_in ? take(role.name, array) : python::take(role, array))
              .view;
    } else if (late->numbers[i] && rehearsal == nullptr) {
      *values[i] = late->arrays.emplace_back(late->numbers[i].take(role)).view;
    } else if (!late->values.on_host[i].empty()) {
      *values[i] = late->values.on_host[i][0];
    }
  }
  options = calibrated(by, options.rounding);
}

void result_request::take_late_arrays() {
  if (!late) return;
  if (options.calibration) return take_calibration();
  for (std::size_t i = 0; i < late_names.size(); ++i) {
    if (!late->numbers[i]) continue;
    const argument role{operation, late_names[i]};
    const any_view& array = late->arrays.emplace_back(late->numbers[i].take(role)).view;
    if (array.dtype().is_opaque())
      throw type_error{role.says("is of a type that restride can only move")};
    late->values.on_device[i] = array;
  }
  options = detail::with_late_values(options, late->values);
}

nb::object result_request::by_operator(follower by, const std::function<nb::object()>& direct,
                                       nb::handle arrays, const nb::tuple& own) {
  nb::dict keywords = to_keywords(options);
  for (std::size_t i = 0; late && i < late_names.size(); ++i) {
    const late_numbers& numbers = late->numbers[i];
    const nb::handle given = numbers ? numbers.given() : late->broadcast[i];
    keywords[late_names[i]] = given.is_valid() ? nb::none() : to_list(late->values.on_host[i]);
    if (given.is_valid()) keywords[(std::string{late_names[i]} + "_values").c_str()] = given;
  }
  const nb::handle adapter = imported_library(library_kind::torch)->adapter;
  if ((by == follower::autograd && !late) ||
      nb::cast<bool>(
          adapter.attr("has_every_hint")(nb::make_tuple(arrays, out, own, keywords.values())))) {
    stand_ins arrays_without_memory{by};
    rehearsal = &arrays_without_memory;
    if (options.calibration) take_calibration();
    direct();
    rehearsal = nullptr;
  }
  keywords["dtype"] = to_operator_type({operation, type_name}, type);
  static constinit package_function call{"_torch.functions", "call"};
  return call(to_str(operation), arrays, own, out,
              where.is_none() ? nb::none() : nb::object{to_str(to_device(where).to_string())},
              keywords);
}

}  // namespace restride::python
