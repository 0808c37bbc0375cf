#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include <restride/detail/memory.hpp>
#include <restride/device.hpp>

#include "platform/pages.hpp"

namespace restride {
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

}  // namespace

void detail::prefer_huge_pages(void* first, std::int64_t bytes) noexcept {
  if (bytes >= 2 * huge_page_bytes) absent_huge_pages(static_cast<std::byte*>(first), bytes);
}

std::int64_t free_host_bytes() {
  constexpr std::int64_t kibibytes_if_unknown = 1 << 20;
  std::int64_t bytes =
      number_in("/proc/meminfo", "MemAvailable:").value_or(kibibytes_if_unknown) * 1024;
  std::ifstream groups{"/proc/self/cgroup"};
  for (std::string line; std::getline(groups, line);) {
    const bool is_unified = line.starts_with("0::");
    if (!is_unified && line.find(":memory:") == std::string::npos) continue;
    const std::filesystem::path root = is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    std::filesystem::path group = line.substr(std::min(line.find('/'), line.size()));
    for (;; group = group.parent_path()) {
      const std::filesystem::path folder = root / group.relative_path();
      if (const auto limit =
              number_in(folder / (is_unified ? "memory.max" : "memory.limit_in_bytes"))) {
        const auto used =
            number_in(folder / (is_unified ? "memory.current" : "memory.usage_in_bytes"));
        // Use includes the file cache, which gives way, so a full group still has some room.
        bytes = std::min(bytes, std::max(*limit - used.value_or(0), *limit / 8));
      }
      if (!group.has_relative_path()) break;
    }
  }
  return bytes;
}

}  // namespace restride
