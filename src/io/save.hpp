#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include <restride/files.hpp>

#include "array_output.hpp"

namespace restride::detail::io {

/// One call of `save`, whose names have been checked.
class save_job {
 public:
  save_job(std::string_view caller, const stream& s, std::span<const saved_array> arrays,
           const save_options& how);

  /// Writes these arrays into their places, which the files list in the same order, and commits.
  void fill(std::span<const started_file> files, std::size_t first_array) const;

  std::string_view operation;
  const save_options& options;
  std::vector<named_layout> layouts;  ///< As the files will have them.

 private:
  const stream& stream_;
  std::span<const saved_array> arrays_;
};

std::vector<std::filesystem::path> save_shards(const save_job& job,
                                               const std::filesystem::path& folder,
                                               std::int64_t shard_bytes);

/// `save`, with errors in the name of `operation`.
std::vector<std::filesystem::path> save_as(std::string_view operation, const stream& s,
                                           std::span<const saved_array> arrays,
                                           const std::filesystem::path& path,
                                           const save_options& options);

}  // namespace restride::detail::io
