#include <restride/npy.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "elements.hpp"
#include "file.hpp"

namespace restride {
namespace {

/// The shape with any -1 worked out, once its elements are known to fill the rest of the file.
dims fit_shape(const io::input_file& file, dtype type, const dims& shape, std::int64_t offset) {
  const auto array = fmt::format("{} of shape {}", type.name(), shape.to_string());
  dims fitted = shape;
  auto* const unknown = std::find(fitted.begin(), fitted.end(), -1);
  const bool has_unknown = unknown != fitted.end();
  if (has_unknown) *unknown = 1;
  if (std::any_of(fitted.begin(), fitted.end(), [](auto extent) { return extent < 0; })) {
    throw shape_error{fmt::format("load_raw: {} has a negative extent besides one -1", array)};
  }
  const auto bytes = io::dense_bytes(type, fitted);
  if (!bytes) throw shape_error{fmt::format("load_raw: the size of {} overflows 64 bits", array)};
  if (has_unknown && *bytes == 0) {
    throw shape_error{fmt::format("load_raw: {} is empty whatever its -1 stands for", array)};
  }

  const std::int64_t present = file.size() - offset;
  if (has_unknown ? present % *bytes != 0 : present != *bytes) {
    throw io_error{fmt::format("{} has {} bytes from offset {}, but {} needs {}{}", file.subject(),
                               present, offset, array, has_unknown ? "a multiple of " : "",
                               *bytes)};
  }
  if (has_unknown) *unknown = present / *bytes;
  return fitted;
}

}  // namespace

any_array load_raw(const stream& s, const std::filesystem::path& path, dtype type,
                   const dims& shape, std::int64_t offset) {
  const io::input_file file{"load_raw", path};
  if (offset < 0 || offset > file.size()) {
    throw io_error{fmt::format("{} has {} bytes, so offset {} is outside it", file.subject(),
                               file.size(), offset)};
  }
  return io::read_elements(s, file, {type, fit_shape(file, type, shape, offset), offset});
}

void save_raw(const stream& s, const any_const_view& source, const std::filesystem::path& path) {
  io::output_file file{"save_raw", path};
  io::write_elements(s, source, file);
  file.commit();
}

}  // namespace restride
