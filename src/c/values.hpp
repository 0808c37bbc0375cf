#pragma once

// The plain structs of the C interface, as their C++ counterparts.

#include <string_view>
#include <vector>

#include <restride/copy.hpp>

#include "c/handles.hpp"

namespace restride::detail::c {

device device_of(restride_device given);
restride_device to_c(device where);

dtype dtype_of(std::int32_t constant, std::string_view name);
std::int32_t to_c(dtype type);

/// Its offset counts from the view's `data`.
layout layout_of(const restride_view& given, std::string_view name);

/// Gives the views of one call, and keeps their arrays alive until it returns.
class call_views {
 public:
  any_view operator()(const restride_view* given, std::string_view name);

  /// Nothing for null.
  number_or_array if_any(const restride_view* given, std::string_view name) {
    return given == nullptr ? number_or_array{} : any_const_view{(*this)(given, name)};
  }

  template <class View>
  std::vector<View> list(const restride_view* given, std::size_t count, std::string_view name) {
    std::vector<View> views;
    for (const restride_view& each : list_of(given, count, name)) {
      views.push_back((*this)(&each, fmt::format("{}[{}]", name, views.size())));
    }
    return views;
  }

 private:
  std::vector<std::shared_ptr<restride_array>> arrays_;
};

copy_options copy_options_of(const restride_copy_options* given);

/// `guarded`, for `work(stream, views)`.
template <class Work>
restride_status on_stream(const char* function, const restride_stream* handle,
                          const Work& work) noexcept {
  return guarded(function, [&] {
    call_views views;
    work(stream_of(handle), views);
  });
}

}  // namespace restride::detail::c
