#include "cli/input.hpp"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <future>
#include <ostream>

#include <restride/array.hpp>

#include "cli/blocks.hpp"
#include "cli/messages.hpp"
#include "cli/progress.hpp"

namespace restride::cli {
namespace {

/// The number that follows `key` in a file, or starts the file if there is no key.
std::optional<std::int64_t> number_in(const std::filesystem::path& path,
                                      std::string_view key = {}) {
  std::ifstream file{path};
  for (std::string word; word != key;) {
    if (!(file >> word)) return std::nullopt;
  }
  std::int64_t number = 0;
  return file >> number ? std::optional{number} : std::nullopt;
}

std::int64_t free_memory() {
  constexpr std::int64_t kibibytes_if_unknown = 1 << 20;
  std::int64_t bytes =
      number_in("/proc/meminfo", "MemAvailable:").value_or(kibibytes_if_unknown) * 1024;
  // A container or a batch job has less than the machine.
  std::ifstream groups{"/proc/self/cgroup"};
  for (std::string line; std::getline(groups, line);) {
    const bool is_unified = line.starts_with("0::");
    if (!is_unified && line.find(":memory:") == std::string::npos) continue;
    const std::filesystem::path root = is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    std::filesystem::path group = line.substr(std::min(line.find('/'), line.size()));
    for (;; group = group.parent_path()) {
      const auto limit = number_in(root / group.relative_path() /
                                   (is_unified ? "memory.max" : "memory.limit_in_bytes"));
      bytes = std::min(bytes, limit.value_or(bytes));
      if (!group.has_relative_path()) break;
    }
  }
  return bytes;
}

}  // namespace

array_reader open_input(const std::string& path, const read_options& format, std::ostream& err) {
  if (path == "-") {
    throw io_error{
        "read: '-' means standard input, which cannot be read more than once; save it as a file "
        "first"};
  }
  const array_reader file{path, format};
  for (const reading_note& note : file.notes()) err << "restride: " << with_flags(note) << '\n';
  return file;
}

std::int64_t memory_limit(const input_options& options) {
  return options.memory ? *options.memory : free_memory() / 2;
}

void for_each_block(const array_reader& file, const layout& part, const dims& block,
                    const std::string& label,
                    const std::function<void(const dims&, const any_const_view&)>& work) {
  dims origin = std::vector<std::int64_t>(part.rank(), 0);
  if (part.size() == 0) return work(origin, file.read(part, {}));

  const stream host{device::cpu()};
  any_array buffers[] = {{host, part.dtype(), block, uninitialized},
                         {host, part.dtype(), block, uninitialized}};
  const auto read_into = [&](any_array& buffer, const dims& at) {
    return std::async(std::launch::async, [&file, &buffer, piece = block_at(part, at, block)] {
      return file.read(piece, {static_cast<std::byte*>(buffer.data()),
                               static_cast<std::size_t>(buffer.size_bytes())});
    });
  };
  progress_bar progress{label, part.size() * part.dtype().size()};
  auto reading = read_into(buffers[0], origin);
  for (int turn = 1; reading.valid(); turn = 1 - turn) {
    const any_const_view elements = reading.get();
    const dims current = origin;
    if (next_origin(origin, part.shape(), block)) reading = read_into(buffers[turn], origin);
    work(current, elements);
    progress.advance(elements.size_bytes());
  }
}

}  // namespace restride::cli
