#include <restride/fill.hpp>
#include <restride/gather.hpp>
#include <restride/join.hpp>
#include <restride/pages.hpp>

#include "c/values.hpp"

namespace rs = restride;
using namespace restride::detail::c;

namespace {

std::vector<rs::fill_value> margin_values(const restride_pad_options& how) {
  const auto* first = static_cast<const std::byte*>(how.values);
  if (option_list(first, how.value_count, "values").empty()) return {0};
  const rs::dtype type = dtype_of(how.value_dtype, "the values");
  std::vector<rs::fill_value> values;
  values.reserve(how.value_count);
  for (std::size_t i = 0; i < how.value_count; ++i)
    values.emplace_back(type, first + i * type.size());
  return values;
}

rs::index_options index_options_of(const restride_index_options* given) {
  const restride_index_options how = options_of(given, "how");
  return {how.ignore_index == nullptr ? std::nullopt : std::optional{*how.ignore_index},
          how.assume_unique != 0, how.asserts != 0};
}

template <bool Scatters>
restride_status copy_by_list(const char* function, const restride_stream* stream,
                             const restride_view* source, const restride_view* destination,
                             const restride_view* indices, int32_t axis,
                             const restride_index_options* how,
                             const restride_copy_options* options) {
  return on_stream(function, stream, [&](const rs::stream& s, call_views& view) {
    const rs::any_const_view from = view(source, "source");
    const rs::any_view to = view(destination, "destination");
    const rs::any_const_view list = view(indices, "indices");
    Scatters ? rs::scatter(s, from, to, list, axis, copy_options_of(options), index_options_of(how))
             : rs::gather(s, from, to, list, axis, copy_options_of(options), index_options_of(how));
  });
}

}  // namespace

restride_status restride_fill(const restride_stream* stream, const restride_view* destination,
                              int32_t value_dtype, const void* value) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& view) {
    const std::byte& first = required(static_cast<const std::byte*>(value), "value");
    rs::fill(s, view(destination, "destination"), {dtype_of(value_dtype, "value"), &first});
  });
}

restride_status restride_pad(const restride_stream* stream, const restride_view* source,
                             const restride_view* destination, const restride_pad_options* how,
                             const restride_copy_options* options) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& view) {
    using enum rs::pad_mode;
    const rs::any_const_view from = view(source, "source");
    const rs::any_view to = view(destination, "destination");
    const restride_pad_options margins = options_of(how, "how");
    const rs::dims before = dims_of(margins.before, margins.before ? from.rank() : 0, "before");
    const rs::pad_mode mode = choice(margins.mode, "mode", {constant, edge, reflect, wrap});
    if (mode == constant) {
      rs::pad(s, from, to, before, margin_values(margins), copy_options_of(options));
    } else if (margins.values == nullptr) {
      rs::pad(s, from, to, before, mode, copy_options_of(options));
    } else {
      throw rs::argument_error{"values are only for RESTRIDE_PAD_CONSTANT"};
    }
  });
}

restride_status restride_concatenate(const restride_stream* stream, size_t count,
                                     const restride_view* sources, const restride_view* destination,
                                     int32_t axis, const restride_copy_options* options) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& views) {
    rs::concatenate(s, views.list<rs::any_const_view>(sources, count, "sources"),
                    views(destination, "destination"), axis, copy_options_of(options));
  });
}

restride_status restride_stack(const restride_stream* stream, size_t count,
                               const restride_view* sources, const restride_view* destination,
                               int32_t axis, const restride_copy_options* options) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& views) {
    rs::stack(s, views.list<rs::any_const_view>(sources, count, "sources"),
              views(destination, "destination"), axis, copy_options_of(options));
  });
}

restride_status restride_roll(const restride_stream* stream, const restride_view* source,
                              const restride_view* destination, const int64_t* shifts,
                              const restride_copy_options* options) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& view) {
    const rs::any_const_view from = view(source, "source");
    rs::dims axes;
    for (int axis = 0; axis < from.rank(); ++axis) axes.push_back(axis);
    // A single element has no axes, and so is rolled flat, which takes one shift.
    const rs::dims steps = axes.empty() ? rs::dims{0} : dims_of(shifts, from.rank(), "shifts");
    rs::roll(s, from, view(destination, "destination"), steps, axes, copy_options_of(options));
  });
}

restride_status restride_gather(const restride_stream* stream, const restride_view* source,
                                const restride_view* destination, const restride_view* indices,
                                int32_t axis, const restride_copy_options* options) {
  return copy_by_list<false>(__func__, stream, source, destination, indices, axis, nullptr,
                             options);
}

restride_status restride_gather_with(const restride_stream* stream, const restride_view* source,
                                     const restride_view* destination, const restride_view* indices,
                                     int32_t axis, const restride_index_options* how,
                                     const restride_copy_options* options) {
  return copy_by_list<false>(__func__, stream, source, destination, indices, axis, how, options);
}

restride_status restride_scatter(const restride_stream* stream, const restride_view* source,
                                 const restride_view* destination, const restride_view* indices,
                                 int32_t axis, const restride_copy_options* options) {
  return copy_by_list<true>(__func__, stream, source, destination, indices, axis, nullptr, options);
}

restride_status restride_scatter_with(const restride_stream* stream, const restride_view* source,
                                      const restride_view* destination,
                                      const restride_view* indices, int32_t axis,
                                      const restride_index_options* how,
                                      const restride_copy_options* options) {
  return copy_by_list<true>(__func__, stream, source, destination, indices, axis, how, options);
}

restride_status restride_copy_pages(const restride_stream* stream, size_t count,
                                    const restride_view* sources, const restride_view* source_pages,
                                    const restride_view* destinations,
                                    const restride_view* destination_pages, int32_t axis,
                                    const restride_index_options* how,
                                    const restride_copy_options* options) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& views) {
    const rs::any_const_view read = views(source_pages, "source_pages");
    const rs::any_const_view written = views(destination_pages, "destination_pages");
    rs::copy_pages(s, views.list<rs::any_const_view>(sources, count, "sources"), read,
                   views.list<rs::any_view>(destinations, count, "destinations"), written, axis,
                   copy_options_of(options), index_options_of(how));
  });
}
