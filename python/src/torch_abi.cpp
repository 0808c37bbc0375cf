#include "torch_abi.hpp"

#include <dlfcn.h>

#include <map>
#include <string>

#include <restride/error.hpp>

namespace restride::python::torch_abi {
namespace {

constexpr const char* cpu_library = "libtorch_cpu.so";
constexpr const char* cuda_library = "libtorch_cuda.so";

/// It becomes whichever function pointer it is assigned to.
struct symbol {
  void* address;

  template <class Function>
  operator Function*() const {
    return reinterpret_cast<Function*>(address);
  }
};

symbol look_for(const char* name, const char* file) {
  void* const loaded = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
  return {loaded == nullptr ? nullptr : dlsym(loaded, name)};
}

symbol need(const char* name, const char* file = cpu_library) {
  const symbol found = look_for(name, file);
  if (found.address != nullptr) return found;
  throw unsupported_error{
      std::string{"accelerate: this release of PyTorch is not supported, since its "} + file +
      " lacks " + name};
}

std::int32_t constant(const char* name) {
  std::int32_t (*const get)() = need(name);
  return get();
}

}  // namespace

const stable_functions& stable() {
  static const stable_functions found{need("aoti_torch_library_init_impl"),
                                      need("torch_library_impl"),
                                      need("aoti_torch_delete_library_object"),
                                      need("torch_list_size"),
                                      need("torch_list_get_item"),
                                      need("torch_delete_list"),
                                      need("aoti_torch_new_uninitialized_tensor"),
                                      need("aoti_torch_delete_tensor_object"),
                                      need("aoti_torch_get_dim"),
                                      need("aoti_torch_get_sizes"),
                                      need("aoti_torch_get_strides"),
                                      need("aoti_torch_get_dtype"),
                                      need("aoti_torch_get_device_type"),
                                      need("aoti_torch_get_device_index"),
                                      need("aoti_torch_get_storage_offset"),
                                      need("aoti_torch_get_storage_size"),
                                      need("torch_get_const_data_ptr"),
                                      need("torch_get_mutable_data_ptr"),
                                      need("aoti_torch_dtype_element_size"),
                                      need("aoti_torch_warn"),
                                      constant("aoti_torch_device_type_cpu"),
                                      constant("aoti_torch_device_type_cuda"),
                                      constant("aoti_torch_dtype_float16"),
                                      constant("aoti_torch_dtype_bfloat16"),
                                      constant("aoti_torch_dtype_float32")};
  return found;
}

const original_functions& original() {
  static const original_functions found{
      need("_ZN2at25compositeexplicitautograd5copy_ERNS_6TensorERKS1_b"),
      need("_ZN2at6native6is_negERKNS_6TensorE"),
      need("_ZN2at6native14_is_zerotensorERKNS_6TensorE"),
      look_for("_ZN2at4impl9has_namesEPKN3c1010TensorImplE", cpu_library),
      need("_ZN2at3cpu3catERKN3c108IListRefINS_6TensorEEEl"),
      need("_ZN2at6detail17empty_strided_cpuEN3c108ArrayRefIlEES3_NS1_10ScalarTypeEb"),
      need("_ZN2at15get_num_threadsEv"),
      need("_ZN2at18in_parallel_regionEv")};
  return found;
}

const cuda_functions& on_cuda() {
  static const cuda_functions found{
      need("aoti_torch_get_current_cuda_stream", cuda_library),
      need("_ZN2at4cuda3catERKN3c108IListRefINS_6TensorEEEl", cuda_library),
      need("_ZN2at6detail18empty_strided_cudaEN3c108ArrayRefIlEES3_NS1_"
           "10ScalarTypeESt8optionalINS1_6DeviceEE",
           cuda_library),
      need("_ZN2at4cuda4rollERKNS_6TensorEN3c108ArrayRefIlEES6_", cuda_library)};
  return found;
}

type_class class_of(std::int32_t type) {
  static const auto known = [] {
    std::map<std::int32_t, type_class> all;
    const auto add = [&](type_class its_class, std::initializer_list<std::string> names) {
      for (const std::string& name : names)
        all[constant(("aoti_torch_dtype_" + name).c_str())] = its_class;
    };
    add(type_class::ordinary,
        {"uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"});
    add(type_class::limited, {"uint16", "uint32", "uint64", "float8_e4m3fn", "float8_e5m2"});
    add(type_class::complex, {"complex64", "complex128"});
    return all;
  }();
  const auto found = known.find(type);
  return found == known.end() ? type_class::unknown : found->second;
}

}  // namespace restride::python::torch_abi
