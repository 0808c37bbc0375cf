// `copy`, `rearrange` and `CopyPlan`. They are called often, so no Python code runs on their usual
// path.

#include <array>
#include <cctype>

#include <restride/join.hpp>
#include <restride/rearrange.hpp>
#include <restride/stats.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "join_inputs.hpp"
#include "recipes.hpp"
#include "results.hpp"
#include "sliced.hpp"

namespace restride::python {
namespace {

constexpr const char* copy_help = R"(Copies any array to any layout, casting it on the way.

Args:
    source: An array of NumPy, PyTorch, CuPy or JAX, a `View`, or anything with DLPack, a buffer,
        `__cuda_array_interface__` or `__array__`. A tensor's gradient flows through the copy.
    out: A writable array of the same shape, of any library and on any device. It may overlap the
        source. Without it, the result is a new dense array of the source's library and device.
    dtype: The type of that new array. Integers with a scale, bias, mean or std need it.
    device: Where to make that new array. If its library has none there, it is an `Array`.
    scale, bias, mean, std: Each element becomes `(x * scale + bias - mean) / std`. One value, or one
        for each index of `channel_axis`, an axis of the result. With no `channel_axis`, an array
        broadcasts to the result as in NumPy, and is read when the work runs.
    rounding: How a fraction becomes an integer: 'nearest' (ties to even) or 'zero'. Either way the
        result saturates, and NaN gives 0.
    stream: Where to queue the work. By default, the current stream of the arrays' library.
    non_blocking: Return without waiting for pinned host memory to be read or written, and let a
        `stream` run beside the current one. Waiting for the work is then up to the caller.
    memory: The most to hold at once, such as "256M", where the source or `out` can only be sliced,
        as those of HDF5 and Zarr can. The default is 384M.

Returns:
    `out`, or the new array. A call that raises has written nothing.

Raises:
    ValueError: The shapes differ, or `out` is read-only or overlaps itself.
    TypeError: An argument is no array or no number, or the cast does not exist.
    RangeError: An axis or an index is out of range.
    GradientError: The call would lose a gradient.
    DeviceError: A device is absent, is the wrong one, has failed or cannot do the work.
    MemoryError: An allocation failed.)";

constexpr const char* rearrange_help =
    R"help(As `copy`, but splits, permutes and merges axes by a pattern in einops' notation.

Example:
    ``patches = rearrange(x, "b c (h p) (w q) -> b (h w) (p q c)", p=16, q=16)``

A list of arrays of one shape makes the first axis. Other keywords give the lengths of axes. `channel_axis` may also be a name in the pattern. The result
is always a new dense array, or `out`. It raises as `copy` does, and `ValueError` for a bad pattern.)help";

/// Long arrays by channel cost far less as views that broadcast than as lists, and give the same
/// bits. If the call allows it, this puts such views in their place, and returns them.
std::vector<nb::object> broadcast_long_channels(nb::handle source, nb::handle out,
                                                nb::handle& channel_axis,
                                                const std::array<nb::handle*, 4>& values) {
  constexpr std::int64_t shortest = 4097;
  const auto is_long = [](const nb::handle* value) {
    return PyObject_CheckBuffer(value->ptr()) != 0 && has_many_values(*value) &&
           nb::len(*value) >= shortest;
  };
  if (!PyLong_CheckExact(channel_axis.ptr()) || std::ranges::none_of(values, is_long) ||
      follower_of(source, out) != follower::none)
    return {};
  const any_view from = take_unread({"copy", "the source"}, source, false).view;
  const int axis = to_axis({"copy", "channel_axis"}, channel_axis);
  if (from.dtype().is_complex() || axis < -from.rank() || axis >= from.rank()) return {};
  dims shape{from.extent(axis)};
  while (shape.size() < (axis < 0 ? -axis : from.rank() - axis)) shape.push_back(1);
  std::vector<nb::object> views;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const nb::handle value = *values[i];
    if (!is_long(&value)) {
      if (!value.is_none() && !PyFloat_Check(value.ptr()) && !PyLong_Check(value.ptr())) return {};
      views.push_back(nb::borrow(value));
      continue;
    }
    const operand array = take({"copy", late_names.at(i)}, value);
    const any_view& numbers = array.view;
    if (numbers.shape() != dims{shape[0]} || numbers.dtype().is_complex() ||
        numbers.dtype().is_opaque())
      return {};
    // The lists find and refuse a deviation that is 0 or NaN.
    if (values[i] == values.back() &&
        !(stats(default_queue(device::cpu())->stream, numbers).get().min[0] > 0))
      return {};
    views.push_back(nb::cast(array.with(numbers.reshape(shape))));
  }
  for (std::size_t i = 0; i < values.size(); ++i) *values[i] = views[i];
  channel_axis = Py_None;
  return views;
}

nb::object copy_any(nb::handle source, RESTRIDE_RESULT_PARAMETERS, nb::handle memory) {
  const std::vector<nb::object> views =
      broadcast_long_channels(source, out, channel_axis, {&scale, &bias, &mean, &deviation});
  auto request = RESTRIDE_CALIBRATED_REQUEST("copy");
  request.takes_sliced = true;
  const block_options blocks = to_block_options("copy", memory);
  const auto direct = [&] {
    const operand from = request.take("the source", source);
    const destination to{request, from, from.view.shape(), reach::any_device};
    std::array uses{use{}, use{&from, access::read}};
    if (const operand& written = *to.used().array; from.sliced || written.sliced) {
      return to.write(uses, sliced_copy{"copy", from, from.view, written, written.view,
                                        request.options, blocks});
    }
    return to.write(
        uses, [&](const restride::stream& s) { copy(s, from.view, to.view(), request.options); });
  };
  return request.run(direct, source, [] { return nb::tuple{}; });
}

/// A keyword that is also a name of the pattern could be meant as either.
void refuse_keywords_in(std::string_view pattern,
                        std::initializer_list<std::pair<std::string_view, bool>> keywords) {
  const auto is_letter = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0;
  };
  for (const auto& [name, is_given] : keywords) {
    for (auto at = is_given ? pattern.find(name) : std::string_view::npos;
         at != std::string_view::npos; at = pattern.find(name, at + 1)) {
      const std::size_t end = at + name.size();
      if ((at != 0 && is_letter(pattern[at - 1])) ||
          (end < pattern.size() && is_letter(pattern[end])))
        continue;
      throw argument_error{
          "rearrange: '" + std::string{name} +
          "' is an axis of the pattern and also a keyword of the call; rename the axis"};
    }
  }
}

/// For an operator: each side's parts, each part's length or None, and the part of `channel_name`.
nb::tuple list_parts(const rearrangement& how, const nb::dict& named, nb::handle channel_name) {
  const auto listed = [](const std::vector<rearrangement::part_list>& axes) {
    nb::list all;
    for (const rearrangement::part_list& parts : axes) all.append(to_tuple(parts));
    return all;
  };
  nb::list lengths;
  for (const std::int64_t length : how.lengths())
    lengths.append(length < 0 ? nb::none() : nb::object{nb::int_(length)});
  for (const auto [name, length] : named) {
    if (hint_of_symbol(length)) lengths[how.part_named(to_text({}, name))] = length;
  }
  return nb::make_tuple(listed(how.source_axes()), listed(how.result_axes()), lengths,
                        channel_name.is_none()
                            ? nb::none()
                            : nb::object{nb::int_(how.part_named(to_text({}, channel_name)))});
}

nb::object rearrange_list(const result_request& request, const nb::tuple& listed,
                          std::string_view pattern, const axis_lengths& lengths) {
  const join_inputs inputs{request, listed};
  if (request.type.is_none() && request.out.is_none()) inputs.require_one_type();
  const destination to{request, inputs.first(),
                       rearranged_shape(stacked_shape(inputs.views), pattern, lengths),
                       reach::across_bus};
  std::vector<use> uses = inputs.uses();
  return to.write(uses, [&](const stream& s) {
    rearrange(s, inputs.views, to.view(), pattern, lengths, request.options);
  });
}

nb::object rearrange_any(nb::handle source, nb::handle pattern, RESTRIDE_RESULT_PARAMETERS,
                         const nb::kwargs& named) {
  const std::string_view text = to_text({"rearrange", "the pattern"}, pattern);
  refuse_keywords_in(text, {{"out", !out.is_none()},
                            {"dtype", !type.is_none()},
                            {"device", !where.is_none()},
                            {"scale", !scale.is_none()},
                            {"bias", !bias.is_none()},
                            {"mean", !mean.is_none()},
                            {"std", !deviation.is_none()},
                            {"channel_axis", !channel_axis.is_none()},
                            {"rounding", !PyUnicode_Check(rounding.ptr())},
                            {"stream", !stream.is_none()}});
  const nb::handle channel_name = PyUnicode_Check(channel_axis.ptr())
                                      ? std::exchange(channel_axis, Py_None)
                                      : nb::handle{Py_None};
  auto request = RESTRIDE_REQUEST("rearrange", channel_name.is_none());
  request.takes_sliced = true;
  axis_lengths lengths;
  for (const auto [key, length] : named) {
    const std::string_view name = to_text({"rearrange", "a name"}, key);
    lengths.emplace_back(name, to_hinted_integer({"rearrange", name}, length));
  }
  nb::object stacked;
  if (is_sequence(source)) {
    const nb::tuple listed{source};
    if (channel_name.is_none() && follower_of(listed, out) == follower::none)
      return request.run([&] { return rearrange_list(request, listed, text, lengths); });
    static constinit package_function stack_all{"_core", "stack"};
    source = stacked = stack_all(listed, nb::arg("stream") = stream);
  }
  const auto direct = [&] {
    const operand from = request.take("the source", source);
    const rearrangement how{text, from.view.rank(), lengths};
    const any_view parts = from.view.as_strided(how.arrange(from.view.layout()));
    const dims shape = how.merge(parts.shape());
    copy_options by_name = request.options;
    if (!channel_name.is_none()) by_name.channel_axis = how.part_named(to_text({}, channel_name));
    const destination to{request, from, shape, reach::any_device};
    // `rearrange` refuses an `out` of another shape.
    const bool is_by_result = request.options.channel_axis || request.options.calibration;
    const bool copies_parts = !is_by_result && to.view().shape() == shape;
    std::array uses{use{}, use{&from, access::read}};
    if (const operand& written = *to.used().array; from.sliced || written.sliced) {
      const std::optional<copy_options> split = request.options.calibration ? std::nullopt
                                                : is_by_result
                                                    ? how.split(request.options, parts.shape())
                                                    : by_name;
      if (written.view.shape() != shape) {
        throw shape_error{"rearrange: the result has shape " + shape.to_string() +
                          ", but out has shape " + written.view.shape().to_string()};
      }
      if (!split) {
        throw argument_error{
            "rearrange: with an array that can only be sliced, a scale or bias can neither "
            "broadcast nor vary along several of the axes that the pattern merges"};
      }
      return to.write(
          uses,
          sliced_copy{
              "rearrange", from, parts, written, written.view.reshape(parts.shape()), *split, {}});
    }
    return to.write(uses, [&](const restride::stream& s) {
      copies_parts ? copy(s, parts, to.view().reshape(parts.shape()), by_name)
                   : rearrange(s, from.view, to.view(), text, lengths, request.options);
    });
  };
  return request.run(direct, source, [&] {
    return list_parts({text, nb::cast<int>(source.attr("ndim")), lengths}, named, channel_name);
  });
}

struct plan_object {
  copy_plan plan;
  nb::str result_type;
  nb::tuple recipe;
  std::vector<operand> calibration;  ///< Its arrays.
};

void make_plan(plan_object* self, nb::handle source, nb::handle out, nb::handle type,
               RESTRIDE_OPTION_PARAMETERS, nb::handle effort) {
  const plan_effort how_hard = to_effort({"CopyPlan", "effort"}, effort);
  const std::array given{scale, bias, mean, deviation};
  const bool is_calibrated = channel_axis.is_none() && std::ranges::any_of(given, has_many_values);
  result_request request =
      is_calibrated ? to_request("CopyPlan", true, out, type, Py_None, scale, bias, mean, deviation,
                                 channel_axis, rounding, Py_None, false)
                    : result_request{"CopyPlan", out, type, Py_None, RESTRIDE_OPTIONS("CopyPlan")};
  request.take_late_arrays();
  const operand from = take({"CopyPlan", "the source"}, source);
  const destination to{request, from, from.view.shape(), reach::any_device};
  std::vector uses{to.used(), use{&from, access::read}};
  std::vector<operand> kept = is_calibrated ? request.late->arrays : std::vector<operand>{};
  for (operand& array : kept) uses.push_back({&(array = lasting(array)), access::read});
  const device where = submission{"CopyPlan", uses}.on()->stream.device();
  const copy_plan plan = [&] {
    const nb::gil_scoped_release released;
    return copy_plan{where, from.view, to.view(), request.options, how_hard};
  }();
  nb::dict keywords = to_keywords(request.options);
  keywords["effort"] = effort;
  for (std::size_t i = 0; is_calibrated && i < given.size(); ++i)
    keywords[late_names.at(i)] = given.at(i);
  new (self) plan_object{plan, to_str(to.view().dtype().name()),
                         recipe_of("CopyPlan", {from.view, to.view()}, keywords), std::move(kept)};
}

nb::object run_plan(plan_object& self, nb::handle source, nb::handle out, nb::handle stream,
                    bool non_blocking) {
  const operand from = take({"CopyPlan", "the source"}, source);
  const nb::handle type = out.is_none() ? nb::handle{self.result_type} : nb::handle{Py_None};
  const result_request request{
      .operation = "CopyPlan", .out = out, .type = type, .how = {stream, non_blocking}};
  const destination to{request, from, from.view.shape(), reach::any_device};
  std::array<use, 2 + late_names.size()> uses{use{}, use{&from, access::read}};
  std::size_t count = 2;
  for (operand& array : self.calibration) {
    refresh({"CopyPlan", "a scale, bias, mean or std"}, array);
    uses.at(count++) = {&array, access::read};
  }
  return to.write(std::span{uses}.first(count),
                  [&](const restride::stream& s) { self.plan(s, from.view, to.view()); });
}

}  // namespace

void bind_copies(nb::module_& module) {
  module.def("copy", copy_any, nb::arg("source").none(), nb::arg("out") = nb::none(), nb::kw_only(),
             RESTRIDE_RESULT_KEYWORDS, nb::arg("memory") = nb::none(), gated{}, copy_help);
  module.def("rearrange", rearrange_any, nb::arg("source").none(), nb::arg("pattern").none(),
             nb::kw_only(), nb::arg("out") = nb::none(), RESTRIDE_RESULT_KEYWORDS,
             nb::arg("lengths"), gated{}, rearrange_help);

  nb::class_<plan_object>(module, "CopyPlan",
                          "A copy planned once and run many times, in a CUDA graph too.")
      .def("__init__", make_plan, nb::arg("source").none(), nb::arg("out") = nb::none(),
           nb::kw_only(), nb::arg("dtype") = nb::none(), RESTRIDE_OPTION_KEYWORDS,
           nb::arg("effort") = "estimate", gated{},
           "Takes the arguments of `copy`, and touches no element. The arrays may not overlap.\n\n"
           "Within one GPU, `effort='measure'` also times a few dozen candidates on scratch\n"
           "arrays, which takes about 150 times as long as the copy.")
      .def("__call__", run_plan, nb::arg("source").none(), nb::arg("out") = nb::none(),
           nb::kw_only(), RESTRIDE_QUEUEING_KEYWORDS, gated{},
           "Runs on any arrays with the planned types, shapes, strides and devices.")
      .def("__reduce__", [](const plan_object& self) { return self.recipe; })
      .def_prop_ro("device",
                   [](const plan_object& self) { return to_str(self.plan.device().to_string()); })
      .def(
          "describe", [](const plan_object& self) { return to_str(self.plan.describe()); },
          "What was chosen and why, for people to read. The wording may change.");
}

}  // namespace restride::python
