#include "protocols.hpp"

#include <array>
#include <type_traits>

#include <restride/cuda/interop.hpp>

#include "arguments.hpp"
#include "exit_gate.hpp"
#include "queues.hpp"
#include "results.hpp"

namespace restride::python {
namespace {

struct type_names {
  dtype type;
  dlpack::type_code code;
  const char* format;  ///< As the struct module writes it.
};

constexpr std::array<type_names, 15> known_types{{
    {dtype::float32, dlpack::floating, "f"},
    {dtype::float16, dlpack::floating, "e"},
    {dtype::bfloat16, dlpack::bfloat, nullptr},
    {dtype::float64, dlpack::floating, "d"},
    {dtype::uint8, dlpack::unsigned_integer, "B"},
    {dtype::uint16, dlpack::unsigned_integer, "H"},
    {dtype::uint32, dlpack::unsigned_integer, "I"},
    {dtype::uint64, dlpack::unsigned_integer, "L"},
    {dtype::int8, dlpack::signed_integer, "b"},
    {dtype::int16, dlpack::signed_integer, "h"},
    {dtype::int32, dlpack::signed_integer, "i"},
    {dtype::int64, dlpack::signed_integer, "l"},
    {dtype::boolean, dlpack::boolean, "?"},
    {dtype::complex64, dlpack::complex, "Zf"},
    {dtype::complex128, dlpack::complex, "Zd"},
}};
static_assert(sizeof(long) == 8, "the formats above are those of 64-bit Unix");

const type_names* names_of(dtype type) {
  const auto* found = std::ranges::find(known_types, type, &type_names::type);
  return found == known_types.end() ? nullptr : found;
}

std::optional<dtype> type_with(std::uint8_t code, std::int64_t bits) {
  for (const type_names& known : known_types) {
    if (known.code == code && known.type.size() * 8 == bits) return known.type;
  }
  return {};
}

dtype type_of(const argument& role, const dlpack::tensor& tensor) {
  const int bits = tensor.bits * tensor.lanes;
  if (bits == 0 || bits % 8 != 0) {
    throw type_error{role.says("has elements of " + std::to_string(bits) + " bits")};
  }
  const auto known = tensor.lanes == 1 ? type_with(tensor.code, bits) : std::nullopt;
  return known ? *known : dtype::opaque(bits / 8);
}

std::optional<dtype> type_of(const Py_buffer& buffer) {
  std::string_view format = buffer.format == nullptr ? "B" : buffer.format;
  if (format.find_first_of("@=<^") == 0) format.remove_prefix(1);
  const auto is_one_of = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format[0]) != std::string_view::npos;
  };
  const std::int64_t bits = buffer.itemsize * 8;
  if (is_one_of("bhilqn")) return type_with(dlpack::signed_integer, bits);
  if (is_one_of("BHILQN")) return type_with(dlpack::unsigned_integer, bits);
  if (is_one_of("efd")) return type_with(dlpack::floating, bits);
  if (format == "?") return type_with(dlpack::boolean, bits);
  if (format == "Zf" || format == "Zd") return type_with(dlpack::complex, bits);
  return {};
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

dlpack::device_type device_type_of(device where) {
  if (where.is_cpu()) return dlpack::cpu;
  return where.kind() == device_kind::cuda ? dlpack::cuda : dlpack::opencl;
}

template <class Managed>
nb::object make_capsule(const operand& array, std::uint64_t flags) {
  const any_view& view = array.view;
  const type_names* names = names_of(view.dtype());
  if (names == nullptr) throw nb::buffer_error("__dlpack__: DLPack has no opaque elements");
  std::unique_ptr<exported<Managed>> held{new exported<Managed>{.array = array}};
  held->shape = view.shape();
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.extent(axis) > 1 && view.stride(axis) % view.dtype().size() != 0) {
      throw nb::buffer_error("__dlpack__: the strides do not count whole elements");
    }
    held->strides.push_back(view.stride(axis) / view.dtype().size());
  }
  held->managed.elements = {.data = view.size() == 0 ? nullptr : view.data(),
                            .device_type = device_type_of(view.device()),
                            .device_index = view.device().index(),
                            .rank = view.rank(),
                            .code = names->code,
                            .bits = static_cast<std::uint8_t>(view.dtype().size() * 8),
                            .lanes = 1,
                            .shape = held->shape.begin(),
                            .strides = held->strides.begin(),
                            .byte_offset = 0};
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
  const dtype type = type_of(role, tensor);
  dims shape;
  for (int axis = 0; axis < tensor.rank; ++axis) shape.push_back(tensor.shape[axis]);
  dims strides = tensor.strides == nullptr ? layout{type, shape}.strides() : shape;
  for (int axis = 0; tensor.strides != nullptr && axis < tensor.rank; ++axis) {
    if (__builtin_mul_overflow(tensor.strides[axis], type.size(), &strides[axis])) {
      throw shape_error{role.says("has a stride that overflows 64 bits")};
    }
  }
  const layout elements{type, shape, strides, static_cast<std::int64_t>(tensor.byte_offset)};
  switch (tensor.device_type) {
    case dlpack::cpu:
    case dlpack::cuda_host:
      return host_view(tensor.data, elements);
    case dlpack::cuda:
    case dlpack::cuda_managed: {
      const device where{device_kind::cuda, tensor.device_index};
      return given == trust::full ? cuda::borrow_view_unchecked(tensor.data, elements, where)
                                  : cuda::borrow_view(tensor.data, elements, where);
    }
    default:
      throw device_error{role.says("is on DLPack's device type " +
                                   std::to_string(tensor.device_type) +
                                   ", which is neither the host nor CUDA")};
  }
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
  const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(owner.ptr());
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
  return nb::make_tuple(static_cast<int>(device_type_of(where)), where.index());
}

nb::object export_dlpack(nb::handle view, nb::handle stream, nb::handle max_version,
                         nb::handle to_device, nb::handle copy) {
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
  const bool copied = copy.ptr() == Py_True || where != array.view.device();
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
  try {
    const call_scope inside;
    refresh({"buffer", "the view"}, array);
  } catch (const std::exception& problem) {
    return refuse(problem.what());
  }
  const any_view& view = array.view;
  const type_names* names = names_of(view.dtype());
  if (!view.device().is_cpu()) return refuse("buffer: the view is not in host memory");
  if (names == nullptr || names->format == nullptr) {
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
  if (wants(PyBUF_FORMAT)) buffer->format = const_cast<char*>(names->format);
  if (!wants(PyBUF_STRIDES)) buffer->strides = nullptr;
  if (!wants(PyBUF_ND)) {
    buffer->shape = nullptr;
    buffer->ndim = 1;
  }
  buffer->obj = Py_NewRef(exporter);
  return 0;
}

}  // namespace restride::python
