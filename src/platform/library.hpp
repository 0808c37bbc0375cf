#pragma once

// Drivers are opened at run time, so that restride loads where there are none. None is ever closed.

#include <dlfcn.h>

namespace restride::detail {

/// Null if it is not installed.
inline void* open_library(const char* name) noexcept {
  return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

/// Whether the function was found. A null library stands for those that are loaded already.
template <class Function>
bool look_up(void* library, const char* name, Function& function) noexcept {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

}  // namespace restride::detail
