#pragma once

// How convert, stats and show open a file and pass over it.

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include <restride/array_file.hpp>
#include <restride/stream.hpp>

#include "cli/slices.hpp"

namespace restride::cli {

/// The options that the commands on files share.
struct input_options {
  read_options format;
  std::vector<slice_item> slices;
  std::optional<std::int64_t> memory;
  std::optional<device> where;
};

/// Opens a file, and says on `err` what is left out of it.
array_reader open_input(const std::string& path, const read_options& format, std::ostream& err);

/// `--memory`, or else half of what the machine and the control group have free.
std::int64_t memory_limit(const input_options& options);

/// `--device`, or else the CPU. A file's bytes start in host memory and each is used once, so the
/// CPU is done with them before a GPU has started its driver and fetched them.
inline stream stream_for_files(const input_options& options) {
  return stream{options.where.value_or(device::cpu())};
}

/// Reads `part` in blocks of at most `block` in row-major order, and calls `work` with each one and
/// the indices of its first element. The next block is read meanwhile, so two are in memory. An
/// empty part is one empty block. A terminal shows `label` and the progress.
void for_each_block(const array_reader& file, const layout& part, const dims& block,
                    const std::string& label,
                    const std::function<void(const dims&, const any_const_view&)>& work);

}  // namespace restride::cli
