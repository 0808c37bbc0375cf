#include "backend/opencl/binary_cache.hpp"

#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <system_error>

#include <fmt/core.h>

namespace restride::detail::opencl {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t largest_file_bytes = std::uintmax_t{256} << 20;

// FNV-1a, which unlike std::hash is the same in every build.
std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

// A file is this line, the whole key, and the binary. Drivers crash on damaged binaries, so ours
// are checked first. The number after the name is the format's version.
std::string first_line(std::string_view key, std::string_view binary) {
  return fmt::format("restride-opencl-program 1 {} {} {:016x}\n", key.size(), binary.size(),
                     checksum(binary));
}

fs::path path_in_environment(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): we never set any.
  return value != nullptr ? value : "";
}

}  // namespace

binary_cache binary_cache::from_environment() {
  if (fs::path own = path_in_environment("RESTRIDE_CACHE_DIR"); !own.empty()) {
    return binary_cache{std::move(own)};
  }
  // The XDG specification says to ignore a relative path.
  if (const fs::path shared = path_in_environment("XDG_CACHE_HOME"); shared.is_absolute()) {
    return binary_cache{shared / "restride"};
  }
  const fs::path home = path_in_environment("HOME");
  return binary_cache{home.empty() ? fs::path{} : home / ".cache" / "restride"};
}

fs::path binary_cache::path_for(std::string_view key) const {
  return folder_ / fmt::format("{:016x}.clbin", checksum(key));
}

std::optional<std::string> binary_cache::load(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path path = path_for(key);
  std::error_code failure;
  const std::uintmax_t size = fs::file_size(path, failure);
  if (failure || size > largest_file_bytes) return std::nullopt;
  std::string content(size, '\0');
  if (!std::ifstream{path, std::ios::binary}.read(content.data(), std::ssize(content))) {
    return std::nullopt;
  }

  const std::size_t line_bytes = content.find('\n') + 1;
  const std::string_view rest = std::string_view{content}.substr(line_bytes);
  if (!rest.starts_with(key)) return std::nullopt;
  const std::string_view binary = rest.substr(key.size());
  if (content.compare(0, line_bytes, first_line(key, binary)) != 0) return std::nullopt;
  return std::string{binary};
}

void binary_cache::store(std::string_view key, std::string_view binary) const {
  if (folder_.empty()) return;
  std::error_code failure;
  fs::create_directories(folder_, failure);
  const fs::path path = path_for(key);
  std::string partial = path.string() + ".XXXXXX";
  const int descriptor = mkstemp(partial.data());
  if (descriptor < 0) return;
  close(descriptor);

  std::ofstream file{partial, std::ios::binary};
  file << first_line(key, binary) << key << binary;
  file.close();
  if (file) fs::rename(partial, path, failure);
  if (!file || failure) fs::remove(partial, failure);
}

}  // namespace restride::detail::opencl
