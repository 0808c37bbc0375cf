// The kernels that `accelerate` gives PyTorch. They run on any thread, without the GIL. Whatever is
// not plainly theirs, or that restride refuses, goes to PyTorch's own kernel, which has the errors.

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include <restride/cuda/interop.hpp>
#include <restride/join.hpp>

#include "bindings.hpp"
#include "torch_abi.hpp"

namespace restride::python {
namespace {

using torch_abi::stable;
using torch_abi::value;

// A smaller copy takes as long in either library, and its shape is likelier to be new.
constexpr std::int64_t smallest_replaced_copy_bytes = 16 << 10;

std::atomic<std::int64_t> replaced_calls{0};

struct tensor_deleter {
  void operator()(torch_abi::tensor* handle) const { stable().delete_tensor(handle); }
};
using tensor_handle = std::unique_ptr<torch_abi::tensor, tensor_deleter>;

tensor_handle take_handle(value boxed) {
  return tensor_handle{reinterpret_cast<torch_abi::tensor*>(boxed)};
}

template <class Visit>
void take_items(value boxed, const Visit& visit) {
  auto* const items = reinterpret_cast<torch_abi::list*>(boxed);
  std::size_t count = 0;
  stable().list_size(items, &count);
  for (std::size_t i = 0; i < count; ++i) {
    value item = 0;
    stable().list_item(items, i, &item);
    visit(item);
  }
  stable().delete_list(items);
}

value box(const torch_abi::tensor& result) {
  torch_abi::tensor* handle = nullptr;
  stable().new_undefined_tensor(&handle);
  handle->implementation = result.implementation;
  return reinterpret_cast<value>(handle);
}

template <class T>
T ask(torch_abi::status (*getter)(torch_abi::tensor*, T*), torch_abi::tensor* handle) {
  T answer{};
  if (getter(handle, &answer) != 0) throw error{"PyTorch cannot describe a tensor"};
  return answer;
}

/// Only casts between these three are taken, since only those give PyTorch's bits for any value.
dtype type_of(std::int32_t code) {
  if (code == stable().float16) return dtype::float16;
  if (code == stable().bfloat16) return dtype::bfloat16;
  if (code == stable().float32) return dtype::float32;
  return dtype::opaque(static_cast<std::int64_t>(stable().size_of(code)));
}

/// What is known of a tensor without touching its data.
struct tensor_facts {
  explicit tensor_facts(torch_abi::tensor* its_handle)
      : handle{its_handle},
        type{ask(stable().type, handle)},
        device_type{ask(stable().device_type, handle)},
        device_index{ask(stable().device_index, handle)} {
    const std::int64_t rank = ask(stable().rank, handle);
    sizes = {ask(stable().sizes, handle), static_cast<std::size_t>(rank)};
    strides = {ask(stable().strides, handle), sizes.size()};
  }

  [[nodiscard]] bool is_beside(const tensor_facts& other) const {
    return device_type == other.device_type && device_index == other.device_index;
  }
  [[nodiscard]] bool is_plain() const {
    const torch_abi::original_functions& torch = torch_abi::original();
    return sizes.size() <= max_rank && !torch.is_negated(handle) && !torch.is_zeros(handle) &&
           (torch.has_names == nullptr || !torch.has_names(handle->implementation));
  }
  [[nodiscard]] device where() const {
    return device_type == stable().cpu ? device::cpu() : device{device_kind::cuda, device_index};
  }

  [[nodiscard]] any_view view(bool is_written) const {
    const dtype element = type_of(type);
    dims shape;
    dims steps;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      shape.push_back(sizes[i]);
      steps.push_back(strides[i] * element.size());
    }
    const layout elements{element, shape, steps};
    if (elements.size() != 0 &&
        ask(stable().storage_offset, handle) * element.size() + elements.footprint().end >
            ask(stable().storage_bytes, handle))
      throw error{"a tensor has outgrown its storage"};
    void* const data = is_written ? ask(stable().writable_data, handle)
                                  : const_cast<void*>(ask(stable().readable_data, handle));
    return where().is_cpu() ? host_view(data, elements)
                            : cuda::borrow_view_unchecked(data, elements, where());
  }

  torch_abi::tensor* handle;
  std::int32_t type;
  std::int32_t device_type;
  std::int32_t device_index;
  std::span<const std::int64_t> sizes;
  std::span<const std::int64_t> strides;
};

/// Any stream but the default one may be destroyed, so its loan ends with the call.
stream current_stream(device where) {
  void* handle = nullptr;
  if (!where.is_cpu() && torch_abi::on_cuda().current_stream(where.index(), &handle) != 0)
    throw error{"PyTorch has no stream"};
  return where.is_cpu() ? stream{where}
                        : cuda::borrow_stream(static_cast<CUstream_st*>(handle), where);
}

/// Dense, with the second axis innermost if `channels_last`. Null if memory has run out.
tensor_handle new_like(const tensor_facts& like, const dims& shape, bool channels_last) {
  dims strides = shape;
  std::int64_t next = channels_last ? shape[1] : 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    const bool is_innermost = channels_last && axis == 1;
    strides[axis] = is_innermost ? 1 : std::exchange(next, next * shape[axis]);
  }
  torch_abi::tensor* made = nullptr;
  stable().empty_strided(shape.size(), shape.begin(), strides.begin(), like.type, like.device_type,
                         like.device_index, &made);
  return tensor_handle{made};
}

/// What `attempt` gives, or else nothing. A refusal has written nothing.
template <class Attempt>
auto unless_refused(const Attempt& attempt) -> decltype(attempt()) {
  try {
    auto result = attempt();
    if (result) replaced_calls.fetch_add(1, std::memory_order_relaxed);
    return result;
  } catch (const error&) {
    return {};
  }
}

bool ranges_meet(const any_view& a, const any_view& b) {
  const auto start = [](const any_view& x) { return reinterpret_cast<std::intptr_t>(x.data()); };
  return start(a) < start(b) + b.layout().footprint().end &&
         start(b) < start(a) + a.layout().footprint().end;
}

bool copy_if_strided(const tensor_facts& to, const tensor_facts& from) {
  const auto is_complex = [](std::int32_t type) {  // Either may be conjugated lazily.
    return type == stable().complex32 || type == stable().complex64 || type == stable().complex128;
  };
  if (!to.is_beside(from) || !std::ranges::equal(to.sizes, from.sizes) || is_complex(to.type))
    return false;
  const dtype type = type_of(to.type);
  std::int64_t bytes = type.size();
  bool are_alike = true;
  for (std::size_t i = 0; i < to.sizes.size(); ++i) {
    bytes *= to.sizes[i];
    are_alike = are_alike && (to.sizes[i] == 1 || to.strides[i] == from.strides[i]);
  }
  if (are_alike || bytes < smallest_replaced_copy_bytes || !to.is_plain() || !from.is_plain() ||
      (to.type != from.type && (type.is_opaque() || type_of(from.type).is_opaque())))
    return false;
  const any_view destination = to.view(true);
  const any_view source = from.view(false);
  if (ranges_meet(source, destination)) return false;
  copy(current_stream(to.where()), source, destination);
  return true;
}

void copy_kernel(value* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
  tensor_handle to = take_handle(stack[0]);
  const tensor_handle from = take_handle(stack[1]);
  if (!unless_refused(
          [&] { return copy_if_strided(tensor_facts{to.get()}, tensor_facts{from.get()}); }))
    torch_abi::original().copy(to.get(), from.get(), (stack[2] & 1) != 0);
  stack[0] = reinterpret_cast<value>(to.release());
}

/// PyTorch's result has its channels last if all the inputs look so. Nothing where that is in
/// doubt.
std::optional<bool> joins_channels_last(const std::vector<tensor_facts>& inputs) {
  const std::size_t rank = inputs[0].sizes.size();
  const auto is_not = [](const tensor_facts& x) { return x.strides[1] > x.strides.back(); };
  if ((rank != 4 && rank != 5) || std::ranges::any_of(inputs, is_not)) return false;
  for (const tensor_facts& x : inputs) {
    if (x.strides[1] != 1 || x.sizes[1] == 1) return std::nullopt;
    std::int64_t inside = x.sizes[1];
    for (std::size_t axis = rank; axis-- > 0;) {
      if (axis == 1) continue;
      if (x.strides[axis] < inside || x.sizes[axis] * inside == 0) return std::nullopt;
      inside = x.strides[axis] * x.sizes[axis];
    }
  }
  return true;
}

tensor_handle join(const std::vector<tensor_handle>& handles, std::int64_t axis) {
  std::vector<tensor_facts> inputs;
  std::vector<any_const_view> views;
  views.reserve(handles.size());
  for (const tensor_handle& handle : handles) {
    const tensor_facts& next = inputs.emplace_back(handle.get());
    if (next.type != inputs[0].type || !next.is_beside(inputs[0]) || !next.is_plain()) return {};
    views.emplace_back(next.view(false));
  }
  if (std::abs(axis) > max_rank) return {};
  const dims shape = concatenated_shape(views, static_cast<int>(axis));
  const std::optional<bool> channels_last = joins_channels_last(inputs);
  if (!channels_last || std::ranges::count(shape, 0) != 0) return {};
  tensor_handle result = new_like(inputs[0], shape, *channels_last);
  if (!result) return {};
  concatenate(current_stream(inputs[0].where()), views, tensor_facts{result.get()}.view(true),
              static_cast<int>(axis));
  return result;
}

template <bool OnCuda>
void cat_kernel(value* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
  std::vector<tensor_handle> inputs;
  take_items(stack[0], [&](value item) { inputs.push_back(take_handle(item)); });
  const auto axis = static_cast<std::int64_t>(stack[1]);
  if (tensor_handle result = unless_refused([&] { return join(inputs, axis); })) {
    stack[0] = reinterpret_cast<value>(result.release());
    return;
  }
  std::vector<void*> listed(inputs.size());
  std::ranges::transform(inputs, listed.begin(), &torch_abi::tensor::implementation);
  const auto cat = OnCuda ? torch_abi::on_cuda().cat : torch_abi::original().cpu_cat;
  stack[0] = box(cat({{listed.data(), listed.size()}}, axis));
}

tensor_handle rolled(const tensor_facts& from, const std::vector<std::int64_t>& shifts,
                     const std::vector<std::int64_t>& axes) {
  if (axes.empty() || shifts.size() != axes.size() || !from.is_plain()) return {};
  const any_view source = from.view(false);
  tensor_handle result = source.size() == 0 ? nullptr : new_like(from, source.shape(), false);
  if (result)
    roll(current_stream(from.where()), source, tensor_facts{result.get()}.view(true), shifts, axes);
  return result;
}

void cuda_roll_kernel(value* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
  const tensor_handle from = take_handle(stack[0]);
  std::vector<std::int64_t> shifts;
  std::vector<std::int64_t> axes;
  take_items(stack[1], [&](value item) { shifts.push_back(static_cast<std::int64_t>(item)); });
  take_items(stack[2], [&](value item) { axes.push_back(static_cast<std::int64_t>(item)); });
  tensor_handle result =
      unless_refused([&] { return rolled(tensor_facts{from.get()}, shifts, axes); });
  stack[0] = result ? reinterpret_cast<value>(result.release())
                    : box(torch_abi::on_cuda().roll(from.get(), {shifts.data(), shifts.size()},
                                                    {axes.data(), axes.size()}));
}

/// It is never destroyed, since PyTorch may be gone by then. The GIL guards it.
std::vector<torch_abi::registrations*>& registered() {
  static auto* const all = new std::vector<torch_abi::registrations*>;
  return *all;
}

void restore_kernels() {
  for (torch_abi::registrations* each : std::exchange(registered(), {}))
    stable().delete_library(each);
}

void replace(const char* key, const char* name, torch_abi::boxed_kernel kernel) {
  torch_abi::registrations* made = nullptr;
  if (stable().library_init_impl("aten", key, "restride", 0, &made) == 0) {
    registered().push_back(made);
    if (stable().library_impl(made, name, kernel, torch_abi::version) == 0) return;
  }
  restore_kernels();
  throw unsupported_error{std::string{"accelerate: PyTorch refused a kernel for aten::"} + name};
}

// On the CPU, PyTorch's roll is a join.
void replace_kernels(bool has_cuda) {
  torch_abi::original();
  if (has_cuda) torch_abi::on_cuda();
  replace("CPU", "copy_", copy_kernel);
  replace("CPU", "cat", cat_kernel<false>);
  if (!has_cuda) return;
  replace("CUDA", "copy_", copy_kernel);
  replace("CUDA", "cat", cat_kernel<true>);
  replace("CUDA", "roll", cuda_roll_kernel);
}

}  // namespace

void bind_torch_kernels(nb::module_& module) {
  module.def("replace_torch_kernels", replace_kernels, nb::arg("has_cuda"));
  module.def("restore_torch_kernels", restore_kernels);
  module.def("replaced_torch_calls", [] { return replaced_calls.load(); });
}

}  // namespace restride::python
