#include "queues.hpp"

#include <dlfcn.h>

#include <map>
#include <utility>

#include <restride/cuda/interop.hpp>

#include "arguments.hpp"

namespace restride::python {
namespace {

bool is_cuda(const queue& on) {
  return on.stream.device().kind() == device_kind::cuda;
}

std::int64_t current_handle(const operand& array) {
  const int index = array.view.device().index();
  const dlpack::exchange_api* exchange = array.from->exchange;
  if (exchange == nullptr) {
    return nb::cast<std::int64_t>(array.from->adapter.attr("current_handle")(index));
  }
  void* handle = nullptr;
  if (exchange->current_stream(dlpack::cuda, index, &handle) != 0) throw nb::python_error{};
  return reinterpret_cast<std::intptr_t>(handle);
}

/// PyTorch's streams come from a pool that is never freed, so their loans are kept too. The keeper
/// is what `record_stream` takes.
queue_ptr torch_queue(const operand& tensor) {
  static auto* const known = new std::map<std::pair<int, std::int64_t>, queue_ptr>;
  const device where = tensor.view.device();
  const std::pair key{where.index(), current_handle(tensor)};
  if (const auto found = known->find(key); found != known->end()) return found->second;
  const nb::object keeper = tensor.from->adapter.attr("stream_to_record")(where.index());
  return known->emplace(key, borrow_queue(key.second, where, keeper)).first->second;
}

}  // namespace

queue_ptr default_queue(device where) {
  static auto* const known = new std::map<std::pair<device_kind, int>, queue_ptr>;
  queue_ptr& found = (*known)[{where.kind(), where.index()}];
  if (!found) {
    found = std::make_shared<queue>(nb::none(), where.kind() == device_kind::cuda
                                                    ? cuda::borrow_stream(nullptr, where)
                                                    : stream{where});
  }
  return found;
}

queue_ptr borrow_queue(std::int64_t handle, device where, nb::handle keeper) {
  return std::make_shared<queue>(
      nb::borrow(keeper), cuda::borrow_stream(reinterpret_cast<CUstream_st*>(handle), where), true);
}

bool has_current_stream(const operand& array) {
  const library& from = *array.from;
  return array.view.device().kind() == device_kind::cuda &&
         (from.kind == library_kind::torch || from.kind == library_kind::cupy ||
          from.exchange != nullptr);
}

queue_ptr home_of(const operand& array) {
  const device where = array.view.device();
  if (!has_current_stream(array)) return array.home ? array.home : default_queue(where);
  if (array.from->kind == library_kind::torch) return torch_queue(array);
  if (array.from->kind != library_kind::cupy) {
    return borrow_queue(current_handle(array), where, nb::none());
  }
  const nb::object current = array.from->adapter.attr("current_stream")(where.index());
  return borrow_queue(nb::cast<std::int64_t>(current.attr("ptr")), where, current);
}

std::int64_t handle_of(const queue& on) {
  const auto handle = reinterpret_cast<std::intptr_t>(cuda::native_handle(on.stream));
  return handle == 0 ? legacy_stream_handle : handle;
}

bool is_same(const queue& a, const queue& b) {
  return a.stream == b.stream ||
         (is_cuda(a) && a.stream.device() == b.stream.device() && handle_of(a) == handle_of(b));
}

bool is_being_captured(const queue& on) {
  if (!is_cuda(on) || handle_of(on) == legacy_stream_handle) return false;
  // There is a CUDA stream, so the driver is loaded.
  static const auto ask = reinterpret_cast<int (*)(CUstream_st*, int*)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL), "cuStreamIsCapturing"));
  int status = 0;
  return ask != nullptr && ask(cuda::native_handle(on.stream), &status) == 0 && status != 0;
}

void order(const queue& first, const queue& second) {
  if (first.stream.device().is_cpu() || is_same(first, second)) return;
  // An event would draw the other stream into the graph.
  if (is_being_captured(first) || is_being_captured(second)) return;
  const nb::gil_scoped_release released;
  second.stream.wait(first.stream.record());
}

queue_ptr to_queue(std::string_view operation, nb::handle stream, device where) {
  if (nb::isinstance<stream_object>(stream)) return nb::cast<stream_object&>(stream).shared;
  const argument role{operation, "stream"};
  static constinit package_function read{"_libraries", "stream_handle"};
  const nb::object handle = read(stream, where.index(), role.says("").c_str());
  if (where.kind() != device_kind::cuda) {
    throw argument_error{role.says("is CUDA's, but the work is on " + where.to_string())};
  }
  return borrow_queue(to_integer(role, handle), where, stream);
}

void bind_streams(nb::module_& module) {
  using released = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<event>(module, "Event", "A point in a stream's work, made by `Stream.record`.")
      .def("ready", &event::ready, "Whether the work before the event has finished.")
      .def("synchronize", &event::synchronize, released{}, "Waits for that work.")
      .def("seconds_since", &event::seconds_since, nb::arg("start"), released{},
           "Waits for both events, and gives the time between them by the device's clock.");

  nb::class_<stream_object>(module, "Stream", "An ordered queue of work on one device.")
      .def(
          "__init__",
          [](stream_object* self, nb::handle where) {
            new (self) stream_object{std::make_shared<queue>(nb::none(), stream{to_device(where)})};
          },
          nb::arg("device"))
      .def_static(
          "default",
          [](nb::handle where) { return stream_object{default_queue(to_device(where))}; },
          nb::arg("device"), "The stream that restride's own arrays use unless given another.")
      .def_prop_ro("device",
                   [](const stream_object& self) {
                     return to_str(self.shared->stream.device().to_string());
                   })
      .def(
          "synchronize", [](const stream_object& self) { self.shared->stream.synchronize(); },
          released{}, "Waits for everything queued so far.")
      .def(
          "record", [](const stream_object& self) { return self.shared->stream.record(); },
          "Marks the present end of the queue.")
      .def(
          "wait",
          [](const stream_object& self, const event& done) { self.shared->stream.wait(done); },
          nb::arg("event"), released{}, "Holds later work back until the event.")
      .def("__cuda_stream__",
           [](const stream_object& self) { return nb::make_tuple(0, handle_of(*self.shared)); });
}

}  // namespace restride::python
