#include "text_writer.hpp"

#include <algorithm>
#include <iterator>
#include <type_traits>
#include <vector>

#include <fmt/format.h>

#include <restride/copy.hpp>
#include <restride/error.hpp>
#include <restride/view.hpp>

#include "platform/float_mode.hpp"
#include "text_lines.hpp"

namespace restride::detail::io {

text_writer::text_writer(const layout& whole, char delimiter)
    : columns_{whole.rank() == 2 ? whole.extent(1) : 1}, delimiter_{delimiter} {
  const dtype type = whole.dtype();
  if (type.is_complex() || type.is_opaque()) {
    throw type_error{
        fmt::format("write: text holds real numbers, not {}; write .npy", type.name())};
  }
  if (whole.rank() < 1 || whole.rank() > 2 || whole.size() == 0) {
    throw shape_error{
        fmt::format("write: text holds rank 1 or 2 with some elements, not shape {}; write .npy",
                    whole.shape().to_string())};
  }
}

template <class Number>
void text_writer::append_as(const any_const_view& elements) {
  std::vector<Number> values(elements.size());
  copy(stream{device::cpu()}, elements, host_view(values.data(), {values.size()}));
  for (const Number value : values) {
    const std::size_t start = text_.size();
    fmt::format_to(std::back_inserter(text_), "{}", value);
    // A first row of bare integers among fractions would pass for a header.
    if (std::is_floating_point_v<Number> &&
        text_.find_first_of(".en", start) == std::string::npos) {
      text_ += ".0";
    }
    line_bytes_ += text_.size() - start + (column_ == 0 ? 0 : 1);
    if (line_bytes_ > longest_line) {
      throw shape_error{fmt::format(
          "write: a row of {} numbers is longer than the limit of {} bytes for a line; write .npy",
          columns_, longest_line)};
    }
    column_ = (column_ + 1) % columns_;
    text_ += column_ == 0 ? '\n' : delimiter_;
    if (column_ == 0) line_bytes_ = 0;
  }
}

void text_writer::append(output_file& file, const any_const_view& elements) {
  constexpr std::int64_t piece_elements = 16 << 10;
  const default_float_mode mode;
  const dtype type = elements.dtype();
  const any_const_view flat = elements.reshape({-1});
  for (std::int64_t first = 0; first < flat.size(); first += piece_elements) {
    const any_const_view piece =
        flat.slice(0, first, std::min(first + piece_elements, flat.size()));
    text_.clear();
    if (type == dtype::float64) {
      append_as<double>(piece);
    } else if (type == dtype::uint64) {
      append_as<std::uint64_t>(piece);
    } else if (type.is_integer() || type == dtype::boolean) {
      append_as<std::int64_t>(piece);
    } else {
      append_as<float>(piece);
    }
    file.write(file_bytes_, text_.data(), std::ssize(text_));
    file_bytes_ += std::ssize(text_);
  }
}

}  // namespace restride::detail::io
