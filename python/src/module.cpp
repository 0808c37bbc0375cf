// The extension module: errors and devices.

#include <array>
#include <tuple>

#include <nanobind/stl/string.h>

#include <restride/threads.hpp>
#include <restride/version.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "queues.hpp"
#include "recipes.hpp"
#include "retention.hpp"
#include "tracing.hpp"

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
  } catch (const io_error& problem) {
    // A path need not be UTF-8.
    const nb::object made = nb::getattr(static_cast<PyObject*>(errors), "file_error")(
        nb::steal(PyUnicode_DecodeFSDefault(problem.what())), problem.number());
    PyErr_SetObject(made.type().ptr(), made.ptr());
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
                                 info.is_gpu, info.has_float64, info.why_unusable));
  }
  return result;
}

constexpr std::array traceable{"copy",    "rearrange",  "concatenate", "stack",      "roll",
                               "pad",     "gather",     "quantize",    "dequantize", "resize",
                               "scatter", "copy_pages", "unpack",      "pack"};

/// torch.compile can be told only of Python's own kinds of function, so one stands in front.
template <std::size_t Index>
void make_traceable(nb::module_& module) {
  static PyObject* const bound = nb::getattr(module, traceable[Index]).release().ptr();
  static const nb::handle help = nb::getattr(bound, "__doc__").release();
  const _PyCFunctionFastWithKeywords call = [](PyObject* /*module*/, PyObject* const* arguments,
                                               Py_ssize_t count, PyObject* keywords) {
    return PyObject_Vectorcall(bound, arguments, count, keywords);
  };
  static PyMethodDef method{
      traceable[Index], reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)),
      METH_FASTCALL | METH_KEYWORDS, PyUnicode_AsUTF8AndSize(help.ptr(), nullptr)};
  module.attr(traceable[Index]) =
      nb::steal(PyCFunction_NewEx(&method, module.ptr(), nb::getattr(module, "__name__").ptr()));
  if constexpr (Index > 0) make_traceable<Index - 1>(module);
}

void bind_module(nb::module_& module) {
  // Default streams and the like are kept until the process ends, on purpose.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate,
                                    nb::module_::import_("restride._errors").release().ptr());
  module.attr("__version__") = to_str(version());

  nb::list numbers;
  nb::list numpy_lacks;
  for (const type_facts& row : type_table) {
    if (row.kind == type_kind::opaque) continue;
    numbers.append(to_str(row.name));
    if (row.numpy_code.empty()) numpy_lacks.append(to_str(row.name));
  }
  module.attr("NUMBERS") = nb::tuple{numbers};
  module.attr("NUMPY_LACKS") = nb::tuple{numpy_lacks};
  close_gate_at_exit();

  bind_streams(module);
  bind_retention(module);
  bind_views(module);
  bind_copies(module);
  bind_batches(module);
  bind_gathers(module);
  bind_joins(module);
  bind_frames(module);
  bind_recipes(module);
  bind_quantize(module);
  bind_pack(module);
  bind_statistics(module);
  bind_files(module);
  bind_torch_kernels(module);
  bind_tracing(module);
  bind_probe(module);

  make_traceable<traceable.size() - 1>(module);
  module.attr("TRACEABLE") =
      std::apply([](auto... names) { return nb::make_tuple(names...); }, traceable);

  module.def("describe_devices", describe_devices);
  module.def("cpu_threads", cpu_threads, "How many threads a call on the CPU may use.");
  module.def("set_cpu_threads", set_cpu_threads, nb::arg("count"),
             "Sets that number for the whole process. 0 restores the default, and less raises\n"
             "`ValueError`.");
}

}  // namespace
}  // namespace restride::python

NB_MODULE(_core, module) {
  restride::python::bind_module(module);
}
