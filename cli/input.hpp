#pragma once

// How convert, stats and show open a file.

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include <restride/files.hpp>
#include <restride/pack.hpp>
#include <restride/stream.hpp>

#include "cli/slices.hpp"

namespace restride::cli {

/// The options that the commands on files share.
struct input_options {
  read_options format;
  std::optional<sample_format> packing;  ///< With this, `format` is that of the bytes.
  std::vector<slice_item> slices;
  std::optional<std::int64_t> memory;
  std::optional<device> where;
};

array_file open_file(const std::string& path, const read_options& format);
/// The array that `format` names, or the only one. It says on `err` what is left out of the file.
array_reader read_array(const array_file& file, std::ostream& err);
inline array_reader open_input(const std::string& path, const read_options& format,
                               std::ostream& err) {
  return read_array(open_file(path, format), err);
}

/// The array's numbers, unpacked and sliced.
stored_view chosen_elements(const array_reader& array, const input_options& options);

/// `--memory`, or else half of what the machine and the control group have free.
std::int64_t memory_limit(const input_options& options);

/// `--device`, or else the CPU. A file's bytes start in host memory and each is used once, so the
/// CPU is done with them before a GPU has started its driver and fetched them.
inline stream stream_for_files(const input_options& options) {
  return stream{options.where.value_or(device::cpu())};
}

}  // namespace restride::cli
