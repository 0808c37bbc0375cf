// The extension module: errors, devices and the probe.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <restride/probe.hpp>
#include <restride/threads.hpp>
#include <restride/version.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "queues.hpp"

namespace restride::python {
namespace {

void translate(const std::exception_ptr& thrown, void* errors) {
  const auto raise = [&](const char* name, const error& problem) {
    PyErr_SetString(nb::getattr(static_cast<PyObject*>(errors), name).ptr(), problem.what());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const type_error& problem) {
    PyErr_SetString(PyExc_TypeError, problem.what());
  } catch (const range_error& problem) {
    raise("RangeError", problem);
  } catch (const argument_error& problem) {
    PyErr_SetString(PyExc_ValueError, problem.what());
  } catch (const memory_error& problem) {
    PyErr_SetString(PyExc_MemoryError, problem.what());
  } catch (const unsupported_error& problem) {
    raise("UnsupportedError", problem);
  } catch (const device_error& problem) {
    raise("DeviceError", problem);
  } catch (const error& problem) {
    raise("Error", problem);
  }
}

nb::list describe_devices() {
  nb::list result;
  for (const device where : device::all()) {
    const device_info& info = where.info();
    result.append(nb::make_tuple(where.to_string(), info.name, info.platform, info.memory_bytes,
                                 info.max_allocation_bytes, info.row_alignment, info.compute_units,
                                 info.is_gpu, info.has_float64));
  }
  return result;
}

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

void bind_module(nb::module_& module) {
  // Default streams and the like are kept until the process ends, on purpose.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate,
                                    nb::module_::import_("restride._errors").release().ptr());
  module.attr("__version__") = to_str(version());

  bind_streams(module);
  bind_views(module);
  bind_copies(module);
  bind_statistics(module);

  module.def("describe_devices", describe_devices);
  module.def("cpu_threads", cpu_threads, "How many threads a call on the CPU may use.");
  module.def("set_cpu_threads", set_cpu_threads, nb::arg("count"),
             "Sets that number for the whole process. 0 restores the default.");
  module.def("run_probe", run_probe, nb::arg("device"), nb::arg("tests"), nb::arg("widths"),
             nb::arg("size_bytes").none(), nb::arg("iterations").none(), nb::arg("baseline").none(),
             nb::arg("progress").none());
  module.def(
      "probe_table",
      [](const std::string& report) { return probe_report::from_json(report).to_table(); },
      nb::arg("report"));
  module.def(
      "probe_html",
      [](const std::string& report) { return probe_report::from_json(report).to_html(); },
      nb::arg("report"));
}

}  // namespace
}  // namespace restride::python

NB_MODULE(_core, module) {
  restride::python::bind_module(module);
}
