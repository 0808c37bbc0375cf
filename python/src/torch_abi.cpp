#include "torch_abi.hpp"

#include <dlfcn.h>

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
                                      need("aoti_torch_empty_strided"),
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
                                      constant("aoti_torch_device_type_cpu"),
                                      constant("aoti_torch_device_type_cuda"),
                                      constant("aoti_torch_dtype_float16"),
                                      constant("aoti_torch_dtype_bfloat16"),
                                      constant("aoti_torch_dtype_float32"),
                                      constant("aoti_torch_dtype_complex32"),
                                      constant("aoti_torch_dtype_complex64"),
                                      constant("aoti_torch_dtype_complex128")};
  return found;
}

const original_functions& original() {
  static const original_functions found{
      need("_ZN2at25compositeexplicitautograd5copy_ERNS_6TensorERKS1_b"),
      need("_ZN2at6native6is_negERKNS_6TensorE"),
      need("_ZN2at6native14_is_zerotensorERKNS_6TensorE"),
      look_for("_ZN2at4impl9has_namesEPKN3c1010TensorImplE", cpu_library),
      need("_ZN2at3cpu3catERKN3c108IListRefINS_6TensorEEEl")};
  return found;
}

const cuda_functions& on_cuda() {
  static const cuda_functions found{
      need("aoti_torch_get_current_cuda_stream", cuda_library),
      need("_ZN2at4cuda3catERKN3c108IListRefINS_6TensorEEEl", cuda_library),
      need("_ZN2at4cuda4rollERKNS_6TensorEN3c108ArrayRefIlEES6_", cuda_library)};
  return found;
}

}  // namespace restride::python::torch_abi
