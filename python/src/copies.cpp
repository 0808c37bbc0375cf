// `copy` and `CopyPlan`. They are called often, so no Python code runs on their usual path.

#include <array>

#include "arguments.hpp"
#include "bindings.hpp"
#include "results.hpp"

namespace restride::python {
namespace {

constexpr const char* copy_help = R"(Copies any array to any layout, casting it on the way.

Args:
    source: An array of NumPy, PyTorch, CuPy or JAX, a `View`, or anything with DLPack, a buffer or
        `__cuda_array_interface__`.
    out: A writable array of the same shape, of any library and on any device. It may overlap the
        source. Without it, the result is a new dense array of the source's library and device.
    dtype: The type of that new array. Integers with a fractional scale or bias need it.
    scale, bias: Each element becomes `x * scale + bias`. One value, or one for each index of
        `channel_axis`, an axis of the result.
    rounding: How a fraction becomes an integer: 'nearest' (ties to even) or 'zero'. Either way the
        result saturates, and NaN gives 0.
    stream: Where to queue the work. By default, the current stream of the arrays' library.
    non_blocking: Return without waiting for pinned host memory to be read or written, and let a
        `stream` run beside the current one. Waiting for the work is then up to the caller.

Returns:
    `out`, or the new array. A call that raises has written nothing.)";

nb::object copy_any(nb::handle source, nb::handle out, nb::handle type, nb::handle scale,
                    nb::handle bias, nb::handle channel_axis, nb::handle rounding,
                    nb::handle stream, bool non_blocking) {
  const copy_options options = to_options("copy", scale, bias, channel_axis, rounding);
  const operand from = take({"copy", "the source"}, source);
  const destination to{"copy", out, from, from.view.shape(), type, options, stream};
  const std::array uses{to.used(), use{&from, access::read}};
  submission{"copy", uses, {stream, non_blocking}}.run(
      [&](const restride::stream& s) { copy(s, from.view, to.view(), options); });
  return to.result();
}

struct plan_object {
  copy_plan plan;
  nb::str result_type;
};

void make_plan(plan_object* self, nb::handle source, nb::handle out, nb::handle type,
               nb::handle scale, nb::handle bias, nb::handle channel_axis, nb::handle rounding,
               nb::handle effort) {
  const plan_effort how_hard = to_effort({"CopyPlan", "effort"}, effort);
  const copy_options options = to_options("CopyPlan", scale, bias, channel_axis, rounding);
  const operand from = take({"CopyPlan", "the source"}, source);
  const destination to{"CopyPlan", out, from, from.view.shape(), type, options, nb::none()};
  const std::array uses{to.used(), use{&from, access::read}};
  const device where = submission{"CopyPlan", uses}.on()->stream.device();
  const copy_plan plan = [&] {
    const nb::gil_scoped_release released;
    return copy_plan{where, from.view, to.view(), options, how_hard};
  }();
  new (self) plan_object{plan, to_str(to.view().dtype().name())};
}

nb::object run_plan(const plan_object& self, nb::handle source, nb::handle out, nb::handle stream,
                    bool non_blocking) {
  const operand from = take({"CopyPlan", "the source"}, source);
  const nb::handle type = out.is_none() ? nb::handle{self.result_type} : nb::handle{Py_None};
  const destination to{"CopyPlan", out, from, from.view.shape(), type, {}, stream};
  const std::array uses{to.used(), use{&from, access::read}};
  submission{"CopyPlan", uses, {stream, non_blocking}}.run(
      [&](const restride::stream& s) { self.plan(s, from.view, to.view()); });
  return to.result();
}

}  // namespace

void bind_copies(nb::module_& module) {
  module.def("copy", copy_any, nb::arg("source").none(), nb::arg("out") = nb::none(), nb::kw_only(),
             nb::arg("dtype") = nb::none(), RESTRIDE_OPTION_KEYWORDS, RESTRIDE_QUEUEING_KEYWORDS,
             gated{}, copy_help);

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
      .def_prop_ro("device",
                   [](const plan_object& self) { return to_str(self.plan.device().to_string()); })
      .def(
          "describe", [](const plan_object& self) { return to_str(self.plan.describe()); },
          "What was chosen and why, for people to read. The wording may change.");
}

}  // namespace restride::python
