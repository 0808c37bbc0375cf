#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace restride::detail::opencl {

/// Compiled programs on disk, one a file. It only saves time, so it reports no failure: a file that
/// is damaged, or was made for something else, is simply not found.
class binary_cache {
 public:
  /// An empty path keeps nothing.
  explicit binary_cache(std::filesystem::path folder) : folder_{std::move(folder)} {}

  /// RESTRIDE_CACHE_DIR, else restride in the XDG cache folder.
  static binary_cache from_environment();

  /// `key` is everything that the binary depends on.
  [[nodiscard]] std::optional<std::string> load(std::string_view key) const;
  /// Other processes see the whole file or none.
  void store(std::string_view key, std::string_view binary) const;

  [[nodiscard]] std::filesystem::path path_for(std::string_view key) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace restride::detail::opencl
