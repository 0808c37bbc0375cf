#include "protocols.hpp"

#include <type_traits>

#include <restride/cuda/interop.hpp>

#include "arguments.hpp"
#include "exit_gate.hpp"
#include "queues.hpp"
#include "results.hpp"

namespace restride::python {
namespace {

static_assert(sizeof(long) == 8, "the table's buffer formats are those of 64-bit Unix");

std::optional<dtype> type_of(const Py_buffer& buffer) {
  std::string_view format = buffer.format == nullptr ? "B" : buffer.format;
  if (format.find_first_of("@=<^") == 0) format.remove_prefix(1);
  const auto is_one_of = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format[0]) != std::string_view::npos;
  };
  // Integers have several letters for one size, and sizes that depend on the prefix.
  return dtype::find([&](const type_facts& row) {
    if (row.size != buffer.itemsize) return false;
    if (row.kind == type_kind::signed_integer) return is_one_of("bhilqn");
    if (row.kind == type_kind::unsigned_integer) return is_one_of("BHILQN");
    return row.buffer_format != nullptr && format == row.buffer_format;
  });
}

template <class Managed>
operand consume(const argument& role, nb::handle capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::name));
  nb::capsule owner{managed, [](void* pointer) noexcept {
                      auto* unused = static_cast<Managed*>(pointer);
                      const nb::error_scope pending_error;
                      if (unused->deleter != nullptr) unused->deleter(unused);
                    }};
  PyCapsule_SetName(capsule.ptr(), Managed::used_name);
  bool read_only = false;
  if constexpr (std::is_same_v<Managed, dlpack::versioned_tensor>) {
    if (managed->abi.major != dlpack::supported.major) {
      throw type_error{role.says("is of DLPack version " + std::to_string(managed->abi.major))};
    }
    // What is written to a copy never reaches the caller's array.
    read_only = (managed->flags & (dlpack::read_only_flag | dlpack::copied_flag)) != 0;
  }
  return {.view = view_of(role, managed->elements, trust::none),
          .owner = std::move(owner),
          .read_only = read_only,
          .has_unknown_stream = true};
}

template <class Managed>
struct exported {
  Managed managed{};
  operand array;
  dims shape{};
  dims strides{};

  /// A consumer may call this on any thread, and after the interpreter has gone.
  static void destroy(Managed* unused) noexcept {
    if (!nb::is_alive()) return;
    const nb::gil_scoped_acquire gil;
    const nb::error_scope pending_error;
    delete static_cast<exported*>(unused->context);
  }

  static void destroy_if_unconsumed(PyObject* capsule) noexcept {
    if (PyCapsule_IsValid(capsule, Managed::name) == 0) return;
    destroy(static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::name)));
  }
};

template <class Managed>
nb::object make_capsule(const operand& array, std::uint64_t flags) {
  std::unique_ptr<exported<Managed>> held{new exported<Managed>{.array = array}};
  try {
    held->managed.elements = dlpack::describe("__dlpack__", array.view, held->shape, held->strides);
  } catch (const error& problem) {
    throw nb::buffer_error(problem.what());
  }
  held->managed.context = held.get();
  held->managed.deleter = exported<Managed>::destroy;
  if constexpr (std::is_same_v<Managed, dlpack::versioned_tensor>) {
    held->managed.abi = dlpack::supported;
    held->managed.flags = flags;
  }
  PyObject* capsule =
      PyCapsule_New(&held->managed, Managed::name, exported<Managed>::destroy_if_unconsumed);
  if (capsule == nullptr) throw nb::python_error{};
  static_cast<void>(held.release());
  return nb::steal(capsule);
}

void make_consumer_wait(const operand& array, nb::handle stream) {
  const device where = array.view.device();
  if (where.is_cpu()) {
    if (!stream.is_none()) throw argument_error{"__dlpack__: host memory takes no stream"};
    return;
  }
  cuda::share(array.view);
  constexpr std::int64_t no_synchronisation = -1;
  const std::int64_t handle =
      stream.is_none() ? legacy_stream_handle : to_integer({"__dlpack__", "stream"}, stream);
  if (handle == no_synchronisation) return;
  if (handle < 0) throw argument_error{"__dlpack__: the stream is negative, and not -1"};
  order(*home_of(array), *borrow_queue(handle, where, nb::none()));
}

}  // namespace

any_view view_of(const argument& role, const dlpack::tensor& tensor, trust given) {
  return dlpack::view_of(tensor, {.operation = role.operation,
                                  .name = role.name,
                                  .allows_opaque = true,
                                  .trusts_address = given == trust::full});
}

operand take_capsule(const argument& role, nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), dlpack::versioned_tensor::name) != 0) {
    return consume<dlpack::versioned_tensor>(role, capsule);
  }
  if (PyCapsule_IsValid(capsule.ptr(), dlpack::legacy_tensor::name) != 0) {
    return consume<dlpack::legacy_tensor>(role, capsule);
  }
  throw argument_error{role.says("is a capsule that is not DLPack's, or was consumed already")};
}

operand take_dlpack(const argument& role, nb::handle array) {
  static constinit package_function request{"_libraries", "request_capsule"};
  return take_capsule(role, request(array));
}

std::optional<operand> take_buffer(nb::handle array) {
  if (PyObject_CheckBuffer(array.ptr()) == 0) return {};
  nb::object owner = nb::steal(PyMemoryView_FromObject(array.ptr()));
  if (!owner.is_valid()) {
    PyErr_Clear();
    return {};
  }
  // The memoryview holds the memory, so its description is only borrowed.
  Py_buffer buffer;
  if (PyObject_GetBuffer(owner.ptr(), &buffer, PyBUF_FULL_RO) != 0) throw nb::python_error{};
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> borrowed{&buffer, PyBuffer_Release};
  const std::optional<dtype> type = type_of(buffer);
  if (!type || buffer.suboffsets != nullptr) return {};
  dims shape;
  dims strides;
  for (int axis = 0; axis < buffer.ndim; ++axis) {
    shape.push_back(buffer.shape[axis]);
    strides.push_back(buffer.strides[axis]);
  }
  return operand{.view = host_view(buffer.buf, layout{*type, shape, strides}),
                 .owner = std::move(owner),
                 .read_only = buffer.readonly != 0};
}

nb::tuple dlpack_device(const operand& array) {
  const device where = array.view.device();
  return nb::make_tuple(static_cast<int>(dlpack::type_of(where)), where.index());
}

nb::object export_dlpack(nb::handle view, nb::handle stream, nb::handle max_version,
                         nb::handle to_device, nb::handle copy) {
  // Nothing would guard the consumer against a file that shrinks.
  const bool must_copy = !nb::cast<const operand&>(view).has_own_memory();
  if (must_copy && copy.ptr() == Py_False)
    throw nb::buffer_error("__dlpack__: the elements are in a file, and need a copy");
  const operand array = take({"__dlpack__", "the view"}, view);
  device where = array.view.device();
  if (!to_device.is_none() && !to_device.equal(dlpack_device(array))) {
    if (!to_device.equal(nb::make_tuple(static_cast<int>(dlpack::cpu), 0)) ||
        copy.ptr() == Py_False) {
      throw nb::buffer_error("__dlpack__: another device must be the CPU, and needs a copy");
    }
    where = device::cpu();
  }
  if (where.kind() == device_kind::opencl) {
    throw nb::buffer_error("__dlpack__: OpenCL memory is private to its context; use .numpy()");
  }
  const bool copied = must_copy || copy.ptr() == Py_True || where != array.view.device();
  const operand given = copied ? duplicate(array, where) : array;
  const bool versioned = !max_version.is_none() && nb::cast<int>(max_version[0]) >= 1;
  if (given.read_only && !versioned) {
    throw nb::buffer_error("__dlpack__: before version 1, DLPack cannot say read-only");
  }
  make_consumer_wait(given, stream);
  if (!versioned) return make_capsule<dlpack::legacy_tensor>(given, 0);
  return make_capsule<dlpack::versioned_tensor>(
      given, (given.read_only ? dlpack::read_only_flag : 0) | (copied ? dlpack::copied_flag : 0));
}

int export_buffer(PyObject* exporter, Py_buffer* buffer, int flags) noexcept {
  static_assert(std::is_same_v<Py_ssize_t, dims::value_type>);
  const auto refuse = [&](const char* message) {
    buffer->obj = nullptr;
    PyErr_SetString(PyExc_BufferError, message);
    return -1;
  };
  const auto wants = [&](int flag) { return (flags & flag) == flag; };
  if (!nb::inst_ready(exporter)) return refuse("buffer: the view is not initialised");
  operand& array = *nb::inst_ptr<operand>(exporter);
  if (!array.has_own_memory()) return refuse("buffer: the elements are in a file; use .numpy()");
  try {
    const call_scope inside;
    refresh({"buffer", "the view"}, array);
  } catch (const std::exception& problem) {
    return refuse(problem.what());
  }
  const any_view& view = array.view;
  const char* const format = view.dtype().facts().buffer_format;
  if (!view.device().is_cpu()) return refuse("buffer: the view is not in host memory");
  if (format == nullptr) {
    return refuse("buffer: the protocol has no format for these elements");
  }
  if (wants(PyBUF_WRITABLE) && array.read_only) return refuse("buffer: the view is read-only");

  // A view never changes, so the buffer can point into it.
  *buffer = {};
  buffer->buf = view.data();
  buffer->len = view.size_bytes();
  buffer->itemsize = view.dtype().size();
  buffer->readonly = array.read_only ? 1 : 0;
  buffer->ndim = view.rank();
  buffer->shape = const_cast<Py_ssize_t*>(view.shape().begin());
  buffer->strides = const_cast<Py_ssize_t*>(view.strides().begin());
  char needed = wants(PyBUF_ANY_CONTIGUOUS) ? 'A' : 0;
  if (wants(PyBUF_F_CONTIGUOUS)) needed = 'F';
  if (wants(PyBUF_C_CONTIGUOUS) || !wants(PyBUF_STRIDES)) needed = 'C';
  if (needed != 0 && PyBuffer_IsContiguous(buffer, needed) == 0) {
    return refuse("buffer: the view is not contiguous");
  }
  if (wants(PyBUF_FORMAT)) buffer->format = const_cast<char*>(format);
  if (!wants(PyBUF_STRIDES)) buffer->strides = nullptr;
  if (!wants(PyBUF_ND)) {
    buffer->shape = nullptr;
    buffer->ndim = 1;
  }
  buffer->obj = Py_NewRef(exporter);
  return 0;
}

}  // namespace restride::python
