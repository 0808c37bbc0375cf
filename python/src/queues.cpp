#include "queues.hpp"

#include <map>
#include <utility>

#include <restride/cuda/interop.hpp>

#include "arguments.hpp"
#include "exit_gate.hpp"
#include "libraries.hpp"
#include "retention.hpp"

namespace restride::python {
namespace {

bool is_cuda(const queue& on) {
  return on.stream.device().kind() == device_kind::cuda;
}

nb::object keeper_for(nb::handle stream) {
  static constinit package_function ask{"_libraries", "keeper_for"};
  return ask(stream);
}

std::int64_t current_handle(const library& from, int index) {
  static const nb::handle method = interned("current_handle");
  return nb::cast<std::int64_t>(from.adapter.attr(method)(index));
}

/// PyTorch's own streams come from a pool that is never freed, so their loans are kept too. The
/// keeper is what `record_stream` takes.
queue_ptr torch_queue(const operand& tensor) {
  static auto* const known = new std::map<std::pair<int, std::int64_t>, queue_ptr>;
  const device where = tensor.view.device();
  const library& torch = *tensor.from;
  std::pair<int, std::int64_t> key{where.index(), 0};
  if (torch.exchange == nullptr) {
    key.second = current_handle(torch, where.index());
  } else {
    void* handle = nullptr;
    if (torch.exchange->current_stream(dlpack::cuda, where.index(), &handle) != 0)
      throw nb::python_error{};
    key.second = reinterpret_cast<std::intptr_t>(handle);
  }
  if (const auto found = known->find(key); found != known->end()) return found->second;
  const nb::object current = torch.adapter.attr("current_stream")(where.index());
  if (keeper_for(current).is_none()) return borrow_queue(key.second, where, nb::none());
  const bool can_record = nb::cast<bool>(torch.adapter.attr("can_record_streams")());
  const queue_ptr loan =
      borrow_queue(key.second, where, can_record ? nb::handle{current} : Py_None);
  return known->emplace(key, loan).first->second;
}

/// What the device has finished with is let go of before the wait returns.
template <class Waitable>
void wait_and_release(const Waitable& work) {
  {
    const nb::gil_scoped_release released;
    work.synchronize();
  }
  drop_released();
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
  const library_kind kind = array.from->kind;
  return array.view.device().kind() == device_kind::cuda &&
         (kind == library_kind::torch || kind == library_kind::cupy);
}

queue_ptr home_of(const operand& array) {
  const device where = array.view.device();
  if (!has_current_stream(array)) return array.home ? array.home : default_queue(where);
  if (array.from->kind == library_kind::torch) return torch_queue(array);
  const nb::object current = array.from->adapter.attr("current_stream")(where.index());
  const auto handle = nb::cast<std::int64_t>(current.attr("ptr"));
  return handle == 0 ? default_queue(where) : borrow_queue(handle, where, keeper_for(current));
}

queue_ptr capture_by(library_kind kind, device where) {
  const library* from = imported_library(kind);
  const std::int64_t handle = from == nullptr ? 0 : current_handle(*from, where.index());
  if (handle == 0) return nullptr;
  const queue_ptr current = borrow_queue(handle, where, nb::none());
  return is_being_captured(*current) ? current : nullptr;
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
  return is_cuda(on) && handle_of(on) != legacy_stream_handle && on.stream.is_capturing();
}

void order(const queue& first, const queue& second) {
  if (first.stream.device().is_cpu() || is_same(first, second)) return;
  // A graph and the work outside it are ordered when the graph is launched.
  if (is_being_captured(first) != is_being_captured(second)) return;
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
  return borrow_queue(to_integer(role, handle), where, keeper_for(stream));
}

void bind_streams(nb::module_& module) {
  nb::class_<event>(module, "Event", "A point in a stream's work, made by `Stream.record`.")
      .def("ready", &event::ready, "Whether the work before the event has finished.")
      .def("synchronize", wait_and_release<event>, gated{}, "Waits for that work.")
      .def("seconds_since", &event::seconds_since, nb::arg("start"), gated_without_gil{},
           "Waits for both events, and gives the time between them by the device's clock.");

  nb::class_<stream_object>(module, "Stream", "An ordered queue of work on one device.")
      .def(
          "__init__",
          [](stream_object* self, nb::handle where) {
            new (self) stream_object{std::make_shared<queue>(nb::none(), stream{to_device(where)})};
          },
          nb::arg("device"), gated{})
      .def_static(
          "default",
          [](nb::handle where) { return stream_object{default_queue(to_device(where))}; },
          nb::arg("device"), gated{},
          "The stream that restride's own arrays use unless given another.")
      .def_prop_ro("device",
                   [](const stream_object& self) {
                     return to_str(self.shared->stream.device().to_string());
                   })
      .def(
          "synchronize", [](const stream_object& self) { wait_and_release(self.shared->stream); },
          gated{}, "Waits for everything queued so far.")
      .def(
          "record", [](const stream_object& self) { return self.shared->stream.record(); },
          "Marks the present end of the queue.")
      .def(
          "wait",
          [](const stream_object& self, const event& done) { self.shared->stream.wait(done); },
          nb::arg("event"), gated_without_gil{}, "Holds later work back until the event.")
      .def("__cuda_stream__",
           [](const stream_object& self) { return nb::make_tuple(0, handle_of(*self.shared)); });
}

}  // namespace restride::python
