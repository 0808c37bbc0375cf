#pragma once

// A folder of safetensors shards, and the index that says which holds each tensor.

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "formats.hpp"

namespace restride::detail::io {

inline constexpr const char* index_name = "model.safetensors.index.json";
inline constexpr const char* unsharded_name = "model.safetensors";

/// From each tensor's name to its shard's, which lies within the index's folder.
using weight_map = std::map<std::string, std::string>;

struct shard_index {
  weight_map shard_of;
  std::set<std::string> shards;
};

shard_index read_index(const byte_source& file);
std::string format_index(const weight_map& shards, std::int64_t total_bytes,
                         std::string_view subject);

bool is_checkpoint_folder_or_index(const std::filesystem::path& path);
file_contents open_checkpoint(std::string_view operation, const std::filesystem::path& path,
                              std::optional<dtype> wanted);

}  // namespace restride::detail::io
