#include "formats.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <restride/error.hpp>

namespace restride::detail::io {
namespace {

/// The shape with any -1 worked out, once its elements are known to fill the rest of the file. What
/// has a header may have a trailer too.
dims fit_shape(const byte_source& file, dtype type, const dims& shape, std::int64_t offset) {
  const auto array = fmt::format("{} of shape {}", type.name(), shape.to_string());
  dims fitted = shape;
  auto* const unknown = std::find(fitted.begin(), fitted.end(), -1);
  const bool has_unknown = unknown != fitted.end();
  if (has_unknown) *unknown = 1;
  if (std::any_of(fitted.begin(), fitted.end(), [](auto extent) { return extent < 0; })) {
    throw shape_error{
        fmt::format("{}: {} has a negative extent besides one -1", file.subject(), array)};
  }
  const auto bytes = dense_bytes(type, fitted);
  if (!bytes) {
    throw shape_error{fmt::format("{}: the size of {} overflows 64 bits", file.subject(), array)};
  }
  if (has_unknown && *bytes == 0) {
    throw shape_error{
        fmt::format("{}: {} is empty whatever its -1 stands for", file.subject(), array)};
  }

  const std::int64_t present = file.size() - offset;
  if (has_unknown ? present % *bytes != 0 : offset > 0 ? present < *bytes : present != *bytes) {
    throw io_error{fmt::format("{} has {} bytes from offset {}, but {} needs {}{}", file.subject(),
                               present, offset, array, has_unknown ? "a multiple of " : "",
                               *bytes)};
  }
  if (has_unknown) *unknown = present / *bytes;
  return fitted;
}

}  // namespace

stored_array open_raw(std::shared_ptr<const byte_source> bytes, const read_options& options) {
  const byte_source& file = *bytes;
  if (!options.dtype) throw argument_error{file.subject() + " has a shape given, but no type"};
  const dtype type = *options.dtype;
  if (options.offset < 0 || options.offset > file.size()) {
    throw io_error{fmt::format("{} has {} bytes, so offset {} is outside it", file.subject(),
                               file.size(), options.offset)};
  }
  if (options.big_endian && type.is_opaque()) {
    throw type_error{fmt::format("{}: {} has no byte order", file.subject(), type.name())};
  }
  const layout elements{type, fit_shape(file, type, *options.shape, options.offset)};
  const std::int64_t end = options.offset + elements.footprint().end;
  std::vector<reading_note> notes;
  if (end < file.size()) {
    notes.push_back({fmt::format("{}: left out the {} bytes after the array, from byte {} on",
                                 file.subject(), file.size() - end, end),
                     ""});
  }
  return {.bytes = std::move(bytes),
          .elements = elements,
          .offset = options.offset,
          .big_endian = options.big_endian,
          .format = file_format::raw,
          .notes = std::move(notes),
          .leaves_out_content = options.offset > 0};
}

}  // namespace restride::detail::io
