#include "cli/show.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <restride/array.hpp>
#include <restride/copy.hpp>
#include <restride/error.hpp>
#include <restride/print.hpp>

namespace restride::cli {
namespace {

/// A generous size for an element's own text, and its place in the whole text.
constexpr std::int64_t text_bytes_each = 128;

/// Only the `edge` indices at both ends of each long axis, in their order.
layout edges_of(const layout& elements, std::int64_t edge) {
  dims shape;
  dims strides;
  const auto add = [&](std::int64_t extent, std::int64_t stride) {
    if (extent == 1) return;
    shape.push_back(extent);
    strides.push_back(stride);
  };
  for (int axis = 0; axis < elements.rank(); ++axis) {
    const std::int64_t extent = elements.extent(axis);
    const bool is_cut = extent > 2 * edge;
    if (is_cut) add(2, (extent - edge) * elements.stride(axis));
    add(is_cut ? edge : extent, elements.stride(axis));
  }
  return {elements.dtype(), shape, strides, elements.offset()};
}

}  // namespace

void show(const show_request& request, std::ostream& out, std::ostream& err) {
  const stream s = stream_for_files(request.input);
  const array_reader file = open_input(request.input_path, request.input.format, err);
  const auto [store, whole] = chosen_elements(file, request.input);

  // A long axis shrinks to its edges and one index between them, which prints as the dots.
  print_options options;
  const bool is_summarised = whole.size() > options.threshold;
  dims shape = whole.shape();
  if (is_summarised) {
    for (auto& extent : shape) extent = std::min<std::int64_t>(extent, 2 * options.edge_items + 1);
    options.threshold = 0;
  }
  const layout shrunk{whole.dtype(), shape};
  const auto shown = [&](const layout& elements) {
    return is_summarised ? edges_of(elements, options.edge_items) : elements;
  };
  const std::int64_t memory = memory_limit(request.input);
  if (shrunk.size() > memory / (text_bytes_each + 2 * whole.dtype().size())) {
    throw argument_error{fmt::format(
        "show: the text of shape {} does not fit {} bytes; give a --slice, or more --memory",
        whole.shape().to_string(), memory)};
  }

  any_array elements{stream{device::cpu()}, whole.dtype(), shape};
  block_buffer buffer;
  if (whole.size() != 0)
    copy(elements.stream(), store->read(shown(whole), buffer),
         host_view(elements.data(), shown(shrunk)));
  print(s, out, elements, options);
}

}  // namespace restride::cli
