#pragma once

// The functions of PyTorch that `accelerate` calls. They are looked up in the loaded libraries, so
// one build serves many releases, and needs none.

#include <cstddef>
#include <cstdint>

namespace restride::python::torch_abi {

/// An `at::Tensor`. The C interface's handle is a pointer to one.
struct tensor {
  tensor(const tensor&) = delete;
  tensor& operator=(const tensor&) = delete;
  ~tensor() {
  }  // NOLINT(modernize-use-equals-default): so it is returned in memory, as PyTorch's is.

  void* implementation;
};

struct list;
struct registrations;
using boxed_value = std::uint64_t;  ///< A number, or an owning pointer to a tensor or a list.
using boxed_kernel = void (*)(boxed_value* stack, std::uint64_t arguments, std::uint64_t results);
using status = std::int32_t;

/// The release whose conventions are used here: 2.10.
inline constexpr std::uint64_t version = std::uint64_t{2} << 56 | std::uint64_t{10} << 48;

template <class T>
struct array_ref {
  const T* data;
  std::size_t size;
};

/// An `ITensorListRef` in its unboxed form.
struct tensor_list_ref {
  array_ref<void*> implementations;
  int tag = 0;
};

/// A `std::optional<c10::Device>`.
struct optional_device {
  std::int8_t type;
  std::int8_t index;
  bool is_given = true;
};

/// The stable C interface.
struct stable_functions {
  status (*library_init_impl)(const char*, const char*, const char*, std::uint32_t,
                              registrations**);
  status (*library_impl)(registrations*, const char*, boxed_kernel, std::uint64_t);
  status (*delete_library)(registrations*);
  status (*list_size)(list*, std::size_t*);
  status (*list_item)(list*, std::size_t, boxed_value*);
  status (*delete_list)(list*);
  status (*new_undefined_tensor)(tensor**);
  status (*delete_tensor)(tensor*);
  status (*rank)(tensor*, std::int64_t*);
  status (*sizes)(tensor*, std::int64_t**);
  status (*strides)(tensor*, std::int64_t**);
  status (*type)(tensor*, std::int32_t*);
  status (*device_type)(tensor*, std::int32_t*);
  status (*device_index)(tensor*, std::int32_t*);
  status (*storage_offset)(tensor*, std::int64_t*);
  status (*storage_bytes)(tensor*, std::int64_t*);
  status (*readable_data)(tensor*, const void**);
  status (*writable_data)(tensor*, void**);
  std::size_t (*size_of)(std::int32_t);
  void (*warn)(const char* function, const char* file, std::uint32_t line, const char* message);
  std::int32_t cpu, cuda, float16, bfloat16, float32;
};

/// That interface can neither reach a kernel that was replaced, nor see a tensor's flags. These
/// come from the C++ one, where a name that is found also vouches for the parameters.
struct original_functions {
  tensor* (*copy)(tensor*, const tensor*, bool);
  bool (*is_negated)(const tensor*);
  bool (*is_zeros)(const tensor*);
  bool (*has_names)(const void*);  ///< Null in releases without named tensors.
  tensor (*cpu_cat)(const tensor_list_ref&, std::int64_t);
  /// Unlike the C interface's, it throws PyTorch's own error when memory runs out.
  tensor (*cpu_empty)(array_ref<std::int64_t> sizes, array_ref<std::int64_t> strides,
                      std::int8_t type, bool pinned);
  int (*thread_count)();
  bool (*is_in_parallel_region)();
};

struct cuda_functions {
  status (*current_stream)(std::int32_t, void**);
  tensor (*cat)(const tensor_list_ref&, std::int64_t);
  tensor (*empty)(array_ref<std::int64_t> sizes, array_ref<std::int64_t> strides, std::int8_t type,
                  optional_device);
  tensor (*roll)(const tensor*, array_ref<std::int64_t>, array_ref<std::int64_t>);
};

// Each throws `unsupported_error` if this release of PyTorch lacks a function.
const stable_functions& stable();
const original_functions& original();
const cuda_functions& on_cuda();

/// What PyTorch may do to a type's elements besides moving their bits.
enum class type_class {
  unknown,   ///< Anything. That includes bool, whose bytes it makes 0 or 1.
  ordinary,  ///< Nothing.
  limited,   ///< Nothing in a copy, though its other operations may refuse the type.
  complex    ///< It conjugates them lazily, which only a copy gets to see.
};
type_class class_of(std::int32_t type);

}  // namespace restride::python::torch_abi
