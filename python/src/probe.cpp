// What `probe` in _devices.py is built on. Reports cross as JSON.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <restride/probe.hpp>

#include "arguments.hpp"
#include "bindings.hpp"

namespace restride::python {
namespace {

std::string run_probe(nb::handle where, std::vector<std::string> tests, std::vector<int> widths,
                      std::optional<std::int64_t> size_bytes, std::optional<int> iterations,
                      const std::optional<std::string>& baseline, nb::handle progress) {
  probe_options options{std::move(tests), std::move(widths), size_bytes, iterations};
  if (baseline) options.baseline = probe_report::from_json(*baseline);
  options.progress = [&](int done, int total, std::string_view test) {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error{};
    if (!progress.is_none()) progress(done, total, to_str(test));
  };
  const device chosen = to_device(where);
  const nb::gil_scoped_release released;
  return probe(chosen, options).to_json();
}

}  // namespace

void bind_probe(nb::module_& module) {
  module.def("run_probe", run_probe, nb::arg("device"), nb::arg("tests"), nb::arg("widths"),
             nb::arg("size_bytes").none(), nb::arg("iterations").none(), nb::arg("baseline").none(),
             nb::arg("progress").none(), gated{});
  module.def(
      "probe_json",
      [](const std::string& report) { return probe_report::from_json(report).to_json(); },
      nb::arg("report"));
  module.def(
      "probe_table",
      [](const std::string& report) { return probe_report::from_json(report).to_table(); },
      nb::arg("report"));
  module.def(
      "probe_html",
      [](const std::string& report) { return probe_report::from_json(report).to_html(); },
      nb::arg("report"));
}

}  // namespace restride::python
