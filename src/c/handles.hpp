#pragma once

// A handle is a serial number that is never used twice, and not an address. So one that was
// destroyed, is of another kind or is no handle at all can be refused, and nothing is read from it.

#include <memory>
#include <string_view>
#include <utility>

#include <restride/array.hpp>

#include "c/call.hpp"

// The objects behind the handles. Each names its kind.
struct restride_stream {
  static constexpr std::string_view kind = "restride_stream";
  restride::stream queue;
};

struct restride_array {
  static constexpr std::string_view kind = "restride_array";
  restride::any_array elements;
};

namespace restride::detail::c {

void* add_handle(std::string_view kind, std::shared_ptr<void> object);
std::shared_ptr<void> find_handle(std::string_view kind, const void* handle, std::string_view name);
void remove_handle(std::string_view kind, const void* handle);

/// Stores a handle of `make()` in `*result`.
template <class Object, class Make>
void create(Object** result, const Make& make) {
  Object*& handle = required(result, "result");
  handle = static_cast<Object*>(add_handle(Object::kind, std::make_shared<Object>(make())));
}

/// The result keeps the object alive, should another thread destroy the handle.
template <class Object>
std::shared_ptr<Object> object_of(const Object* handle, std::string_view name) {
  return std::static_pointer_cast<Object>(find_handle(Object::kind, handle, name));
}

template <class Object>
restride_status destroy(const char* function, Object* handle) noexcept {
  return guarded(function, [&] { remove_handle(Object::kind, handle); });
}

inline stream stream_of(const restride_stream* handle, std::string_view name = "stream") {
  return object_of(handle, name)->queue;
}

}  // namespace restride::detail::c
