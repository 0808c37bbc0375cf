#pragma once

// The binary interface of DLPack 1.3. Distributions still ship a header from before version 1.

#include <cstdint>

#include <restride/detail/dlpack.hpp>

namespace restride::python::dlpack {

using namespace detail::dlpack;

struct version {
  std::uint32_t major;
  std::uint32_t minor;
};
inline constexpr version supported{1, 3};

inline constexpr std::uint64_t read_only_flag = 1;
inline constexpr std::uint64_t copied_flag = 2;

struct legacy_tensor {
  static constexpr const char* name = "dltensor";
  static constexpr const char* used_name = "used_dltensor";

  tensor elements;
  void* context;
  void (*deleter)(legacy_tensor*);
};

struct versioned_tensor {
  static constexpr const char* name = "dltensor_versioned";
  static constexpr const char* used_name = "used_dltensor_versioned";

  version abi;
  void* context;
  void (*deleter)(versioned_tensor*);
  std::uint64_t flags;
  tensor elements;
};

/// What a type's `__dlpack_c_exchange_api__` points to. A function that fails sets a Python error.
struct exchange_api {
  version abi;
  const exchange_api* older;
  void (*allocate)();
  void (*export_managed)();
  void (*import_managed)();
  int (*describe)(void* object, tensor* out);  ///< May be null.
  int (*current_stream)(std::int32_t device_type, std::int32_t device_index, void** out);
};

}  // namespace restride::python::dlpack
