// The kernels that `accelerate` gives PyTorch. They run on any thread, without the GIL. Whatever is
// not plainly theirs, or that restride refuses, goes to PyTorch's own kernel, which has the errors.

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <numeric>
#include <optional>
#include <vector>

#include <restride/cuda/interop.hpp>
#include <restride/join.hpp>
#include <restride/threads.hpp>

#include "bindings.hpp"
#include "torch_abi.hpp"

namespace restride::python {
namespace {

using torch_abi::boxed_value;
using torch_abi::class_of;
using torch_abi::stable;
using torch_abi::type_class;

// A smaller copy takes as long in either library, and its shape is likelier to be new.
constexpr std::int64_t smallest_replaced_copy_bytes = 16 << 10;
// The driver sends less than this as fast as threads can be woken.
constexpr std::int64_t smallest_replaced_transfer_bytes = 1 << 20;
// Below these, planning takes longer than restride gains in one call.
constexpr std::int64_t bytes_that_repay_cpu_plan = 128 << 10;
constexpr std::int64_t bytes_that_repay_gpu_plan = 32 << 20;
// PyTorch spends less on each input of a join, so many have to be this large on average.
constexpr std::int64_t few_inputs = 8;
constexpr std::int64_t bytes_that_repay_cpu_input = 16 << 10;
constexpr std::int64_t bytes_that_repay_gpu_input = 256 << 10;

std::atomic<std::int64_t> replaced_calls{0};

struct tensor_deleter {
  void operator()(torch_abi::tensor* handle) const { stable().delete_tensor(handle); }
};
using tensor_handle = std::unique_ptr<torch_abi::tensor, tensor_deleter>;

tensor_handle take_handle(boxed_value boxed) {
  return tensor_handle{reinterpret_cast<torch_abi::tensor*>(boxed)};
}

template <class Visit>
void take_items(boxed_value boxed, const Visit& visit) {
  auto* const items = reinterpret_cast<torch_abi::list*>(boxed);
  std::size_t count = 0;
  stable().list_size(items, &count);
  for (std::size_t i = 0; i < count; ++i) {
    boxed_value item = 0;
    stable().list_item(items, i, &item);
    visit(item);
  }
  stable().delete_list(items);
}

boxed_value box(const torch_abi::tensor& result) {
  torch_abi::tensor* handle = nullptr;
  stable().new_undefined_tensor(&handle);
  handle->implementation = result.implementation;
  return reinterpret_cast<boxed_value>(handle);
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

/// Asked only once PyTorch uses a GPU, since starting the driver sooner would break a fork.
bool has_cuda() {
  static const std::string why_absent = device::why_absent(device_kind::cuda);
  static std::atomic_flag has_warned;
  if (!why_absent.empty() && !has_warned.test_and_set())
    stable().warn("accelerate", "restride", 0,
                  ("accelerate: the GPU is left to PyTorch: " + why_absent).c_str());
  return why_absent.empty();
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
    return (is_on_cpu() || has_cuda()) && sizes.size() <= max_rank && !torch.is_negated(handle) &&
           !torch.is_zeros(handle) &&
           (torch.has_names == nullptr || !torch.has_names(handle->implementation));
  }
  [[nodiscard]] bool is_on_cpu() const { return device_type == stable().cpu; }
  [[nodiscard]] std::int64_t bytes() const {
    return std::reduce(sizes.begin(), sizes.end(), type_of(type).size(), std::multiplies{});
  }
  [[nodiscard]] device where() const {
    return is_on_cpu() ? device::cpu() : device{device_kind::cuda, device_index};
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

/// A digest of what a call's plan depends on. A collision costs only time.
class call_shape {
 public:
  void add(std::span<const std::int64_t> numbers) {
    for (const std::int64_t number : numbers)
      digest_ = (digest_ ^ static_cast<std::uint64_t>(number)) * 0x9E3779B97F4A7C15U;
  }
  void add(const tensor_facts& tensor) {
    add(tensor.sizes);
    add(tensor.strides);
    add(std::array<std::int64_t, 2>{tensor.type, tensor.device_type});
  }

  /// Whether the call is large, or is of a shape that has come before and so will come again.
  [[nodiscard]] bool repays_plan(const tensor_facts& like, std::int64_t bytes) const {
    if (bytes >= (like.is_on_cpu() ? bytes_that_repay_cpu_plan : bytes_that_repay_gpu_plan))
      return true;
    constexpr int slot_bits = 12;
    static std::array<std::array<std::atomic<std::uint64_t>, 2>, 1 << slot_bits> recent;
    auto& [newer, older] = recent[digest_ >> (64 - slot_bits)];
    if (newer.load(std::memory_order_relaxed) == digest_ ||
        older.load(std::memory_order_relaxed) == digest_)
      return true;
    older.store(newer.exchange(digest_, std::memory_order_relaxed), std::memory_order_relaxed);
    return false;
  }

 private:
  std::uint64_t digest_ = 1;
};

/// Any stream but the default one may be destroyed, so its loan ends with the call.
stream current_stream(device where) {
  void* handle = nullptr;
  if (!where.is_cpu() && torch_abi::on_cuda().current_stream(where.index(), &handle) != 0)
    throw error{"PyTorch has no stream"};
  return where.is_cpu() ? stream{where}
                        : cuda::borrow_stream(static_cast<CUstream_st*>(handle), where);
}

/// Dense, with the second axis innermost if `channels_last`.
tensor_handle new_like(const tensor_facts& like, const dims& shape, bool channels_last) {
  dims strides = shape;
  std::int64_t next = channels_last ? shape[1] : 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    const bool is_innermost = channels_last && axis == 1;
    strides[axis] = is_innermost ? 1 : std::exchange(next, next * shape[axis]);
  }
  const auto rank = static_cast<std::size_t>(shape.size());
  const auto type = static_cast<std::int8_t>(like.type);
  return take_handle(
      box(like.is_on_cpu()
              ? torch_abi::original().cpu_empty({shape.begin(), rank}, {strides.begin(), rank},
                                                type, false)
              : torch_abi::on_cuda().empty({shape.begin(), rank}, {strides.begin(), rank}, type,
                                           {static_cast<std::int8_t>(like.device_type),
                                            static_cast<std::int8_t>(like.device_index)})));
}

int torch_thread_count() {
  const torch_abi::original_functions& torch = torch_abi::original();
  return torch.is_in_parallel_region() ? 1 : torch.thread_count();
}

detail::openmp_team torch_threads() {
  return detail::openmp_team{torch_thread_count()};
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

/// Between pageable memory and a GPU. PyTorch's own copy of pinned memory keeps it alive.
bool transfer(const tensor_facts& to, const tensor_facts& from, bool are_alike, bool non_blocking) {
  const detail::openmp_team threads = torch_threads();
  // One thread packs no faster than the driver does.
  const bool is_dense_move = are_alike && to.type == from.type;
  if (is_dense_move && torch_thread_count() == 1) return false;
  const any_view destination = to.view(true);
  const any_view source = from.view(false);
  const stream s = current_stream((to.is_on_cpu() ? from : to).where());
  if (cuda::is_pinned(to.is_on_cpu() ? destination : source) || s.is_capturing()) return false;
  copy(s, source, destination);
  if (!non_blocking && !to.is_on_cpu()) s.record().synchronize();
  return true;
}

bool copy_if_faster(const tensor_facts& to, const tensor_facts& from, bool non_blocking) {
  const type_class kind = class_of(to.type);
  const bool crosses = to.is_on_cpu() != from.is_on_cpu() &&
                       (to.device_type == stable().cuda || from.device_type == stable().cuda);
  if (!(crosses || to.is_beside(from)) || !std::ranges::equal(to.sizes, from.sizes) ||
      (kind != type_class::ordinary && kind != type_class::limited))
    return false;
  bool are_alike = true;
  for (std::size_t i = 0; i < to.sizes.size(); ++i)
    are_alike = are_alike && (to.sizes[i] == 1 || to.strides[i] == from.strides[i]);
  if ((are_alike && !crosses) || to.bytes() < smallest_replaced_copy_bytes || !to.is_plain() ||
      !from.is_plain() ||
      (to.type != from.type && (type_of(to.type).is_opaque() || type_of(from.type).is_opaque())))
    return false;
  if (crosses)
    return to.bytes() >= smallest_replaced_transfer_bytes &&
           transfer(to, from, are_alike, non_blocking);
  call_shape call;
  call.add(to);
  call.add(from);
  if (!call.repays_plan(to, to.bytes())) return false;
  const any_view destination = to.view(true);
  const any_view source = from.view(false);
  if (ranges_meet(source, destination)) return false;
  const detail::openmp_team threads = torch_threads();
  copy(current_stream(to.where()), source, destination);
  return true;
}

void copy_kernel(boxed_value* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
  tensor_handle to = take_handle(stack[0]);
  const tensor_handle from = take_handle(stack[1]);
  const bool non_blocking = (stack[2] & 1) != 0;
  if (!unless_refused([&] {
        return copy_if_faster(tensor_facts{to.get()}, tensor_facts{from.get()}, non_blocking);
      }))
    torch_abi::original().copy(to.get(), from.get(), non_blocking);
  stack[0] = reinterpret_cast<boxed_value>(to.release());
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

bool can_join(const tensor_facts& x) {
  const type_class kind = class_of(x.type);
  return (kind == type_class::ordinary || kind == type_class::complex) && x.is_plain();
}

/// Judged by a few, since even looking at each of many small inputs would show.
bool are_many_and_small(const std::vector<tensor_handle>& handles) {
  if (std::ssize(handles) <= few_inputs) return false;
  std::int64_t bytes = 0;
  for (std::int64_t i = 0; i < few_inputs; ++i)
    bytes +=
        tensor_facts{handles[static_cast<std::size_t>(i * std::ssize(handles) / few_inputs)].get()}
            .bytes();
  return bytes / few_inputs < (tensor_facts{handles[0].get()}.is_on_cpu()
                                   ? bytes_that_repay_cpu_input
                                   : bytes_that_repay_gpu_input);
}

tensor_handle join(const std::vector<tensor_handle>& handles, std::int64_t axis) {
  if (handles.empty() || axis < -max_rank || axis > max_rank || are_many_and_small(handles))
    return {};
  std::vector<tensor_facts> inputs;
  inputs.reserve(handles.size());
  call_shape call;
  call.add({&axis, 1});
  std::int64_t bytes = 0;
  for (const tensor_handle& handle : handles) {
    const tensor_facts& next = inputs.emplace_back(handle.get());
    if (next.type != inputs[0].type || !next.is_beside(inputs[0]) || !can_join(next)) return {};
    call.add(next);
    bytes += next.bytes();
  }
  if (!call.repays_plan(inputs[0], bytes)) return {};
  std::vector<any_const_view> views;
  views.reserve(inputs.size());
  for (const tensor_facts& input : inputs) views.emplace_back(input.view(false));
  const dims shape = concatenated_shape(views, static_cast<int>(axis));
  const std::optional<bool> channels_last = joins_channels_last(inputs);
  if (!channels_last || std::ranges::count(shape, 0) != 0) return {};
  tensor_handle result = new_like(inputs[0], shape, *channels_last);
  const detail::openmp_team threads = torch_threads();
  const any_view joined = tensor_facts{result.get()}.view(true);
  if (inputs[0].is_on_cpu()) detail::prefer_huge_pages(joined.data(), bytes);
  concatenate(current_stream(inputs[0].where()), views, joined, static_cast<int>(axis));
  return result;
}

template <bool OnCuda>
void cat_kernel(boxed_value* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
  std::vector<tensor_handle> inputs;
  take_items(stack[0], [&](boxed_value item) { inputs.push_back(take_handle(item)); });
  const auto axis = static_cast<std::int64_t>(stack[1]);
  if (tensor_handle result = unless_refused([&] { return join(inputs, axis); })) {
    stack[0] = reinterpret_cast<boxed_value>(result.release());
    return;
  }
  std::vector<void*> listed(inputs.size());
  std::ranges::transform(inputs, listed.begin(), &torch_abi::tensor::implementation);
  const auto cat = OnCuda ? torch_abi::on_cuda().cat : torch_abi::original().cpu_cat;
  stack[0] = box(cat({{listed.data(), listed.size()}}, axis));
}

tensor_handle rolled(const tensor_facts& from, const std::vector<std::int64_t>& shifts,
                     const std::vector<std::int64_t>& axes) {
  if (axes.empty() || shifts.size() != axes.size() || !can_join(from) || from.bytes() == 0)
    return {};
  call_shape call;
  call.add(from);
  call.add(shifts);
  call.add(axes);
  if (!call.repays_plan(from, from.bytes())) return {};
  const any_view source = from.view(false);
  tensor_handle result = new_like(from, source.shape(), false);
  roll(current_stream(from.where()), source, tensor_facts{result.get()}.view(true), shifts, axes);
  return result;
}

void cuda_roll_kernel(boxed_value* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
  const tensor_handle from = take_handle(stack[0]);
  std::vector<std::int64_t> shifts;
  std::vector<std::int64_t> axes;
  take_items(stack[1],
             [&](boxed_value item) { shifts.push_back(static_cast<std::int64_t>(item)); });
  take_items(stack[2], [&](boxed_value item) { axes.push_back(static_cast<std::int64_t>(item)); });
  tensor_handle result =
      unless_refused([&] { return rolled(tensor_facts{from.get()}, shifts, axes); });
  stack[0] = result ? reinterpret_cast<boxed_value>(result.release())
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
void replace_kernels(bool with_cuda) {
  torch_abi::original();
  class_of(0);
  if (with_cuda) torch_abi::on_cuda();
  replace("CPU", "copy_", copy_kernel);
  replace("CPU", "cat", cat_kernel<false>);
  if (!with_cuda) return;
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
