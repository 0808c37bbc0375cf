#include "checkpoint.hpp"

#include <algorithm>
#include <cerrno>
#include <set>
#include <unordered_set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <restride/error.hpp>

#include "ops/blocks/block_loop.hpp"
#include "safetensors_header.hpp"

namespace restride::detail::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view index_ending = ".safetensors.index.json";

/// By its name alone: the folders of a download cache hold links that lead out of them.
bool stays_in_folder(const std::string& name) {
  const fs::path path{name};
  return !name.empty() && name.find('\0') == std::string::npos && path.is_relative() &&
         std::ranges::find(path, "..") == path.end();
}

/// The index, or the one file, that is a folder's checkpoint.
fs::path checkpoint_in(std::string_view operation, const fs::path& folder) {
  const std::string subject = subject_of(operation, folder);
  std::set<std::string> indexes;
  std::set<std::string> files;
  std::error_code problem;
  for (const fs::directory_entry& entry : fs::directory_iterator{folder, problem}) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.')) continue;
    if (name.ends_with(index_ending)) indexes.insert(name);
    if (name.ends_with(".safetensors")) files.insert(name);
  }
  if (problem) throw io_error{fmt::format("{} cannot be read: {}", subject, problem.message())};
  if (indexes.contains(index_name) && files.contains(unsharded_name)) {
    if (!read_index(input_file{operation, folder / index_name}).shards.contains(unsharded_name)) {
      throw io_error{fmt::format("{} holds two checkpoints, {} and {}; open one of those", subject,
                                 unsharded_name, index_name)};
    }
  }
  if (indexes.contains(index_name)) return folder / index_name;
  if (files.contains(unsharded_name)) return folder / unsharded_name;
  const std::set<std::string>& others = indexes.empty() ? files : indexes;
  if (others.empty()) throw io_error{subject + " is a folder with no safetensors file"};
  if (indexes.empty() && files.begin()->find("-of-") != std::string::npos)
    throw io_error{fmt::format("{} holds shards, but no {}", subject, index_name)};
  if (others.size() == 1) return folder / *others.begin();
  throw io_error{fmt::format("{} holds {} checkpoints, such as {} and {}; open one of them",
                             subject, others.size(), printable(*others.begin()),
                             printable(*others.rbegin()))};
}

/// Side by side, since each header may have to be waited for, and may name thousands of tensors.
std::vector<file_contents> open_shards(std::string_view operation, const input_file& index,
                                       const fs::path& folder,
                                       const std::vector<std::string>& names,
                                       std::optional<dtype> wanted) {
  std::error_code absent;
  for (const std::string& name : names) {
    if (fs::exists(folder / name, absent)) continue;
    throw io_error{
        fmt::format("{} names the shard '{}', which is missing", index.subject(), printable(name)),
        ENOENT};
  }
  std::vector<file_contents> shards(names.size());
  const block_options how;
  block_loop{std::ssize(names), 0, true, how}.run([&](std::int64_t i, block_loop::buffers&) {
    shards[i] =
        open_safetensors(std::make_shared<const input_file>(operation, folder / names[i]), wanted);
    return 0;
  });
  return shards;
}

}  // namespace

shard_index read_index(const byte_source& file) {
  const auto refuse = [&](std::string_view cause) {
    throw io_error{fmt::format("{} {}", file.subject(), cause)};
  };
  if (file.size() > longest_safetensors_header)
    refuse(fmt::format("has {} bytes; the limit is {}", file.size(), longest_safetensors_header));
  const auto index = nlohmann::json::parse(file.read_up_to(0, file.size()), nullptr, false);
  if (index.is_discarded()) refuse("is not JSON");
  const auto listed = index.find("weight_map");
  if (listed == index.end() || !listed->is_object()) refuse("has no weight_map");
  shard_index result;
  std::map<std::string_view, std::string> normal_paths;
  for (const auto& [name, shard] : listed->get_ref<const nlohmann::json::object_t&>()) {
    if (!shard.is_string()) refuse(fmt::format("names no file for '{}'", printable(name)));
    const auto& path = shard.get_ref<const std::string&>();
    const auto [normal, is_new] = normal_paths.try_emplace(path);
    if (is_new) {
      if (!stays_in_folder(path)) {
        refuse(fmt::format("puts '{}' in '{}', which is outside its folder", printable(name),
                           printable(path)));
      }
      normal->second = fs::path{path}.lexically_normal();
      result.shards.insert(normal->second);
    }
    result.shard_of.emplace_hint(result.shard_of.end(), name, normal->second);
  }
  return result;
}

std::string format_index(const weight_map& shards, std::int64_t total_bytes,
                         std::string_view subject) {
  std::vector<std::string> lines;
  for (const auto& [name, shard] : shards)
    lines.push_back(
        fmt::format("\n    {}: {}", json_quoted(name, subject), json_quoted(shard, subject)));
  return fmt::format(
      "{{\n  \"metadata\": {{\n    \"total_size\": {}\n  }},\n  \"weight_map\": {{{}\n  }}\n}}\n",
      total_bytes, fmt::join(lines, ","));
}

bool is_checkpoint_folder_or_index(const fs::path& path) {
  std::error_code absent;
  return path.native().ends_with(index_ending) || fs::is_directory(path, absent);
}

file_contents open_checkpoint(std::string_view operation, const fs::path& path,
                              std::optional<dtype> wanted) {
  std::error_code absent;
  const fs::path found = fs::is_directory(path, absent) ? checkpoint_in(operation, path) : path;
  const auto index = std::make_shared<const input_file>(operation, found);
  if (!found.native().ends_with(index_ending)) return open_safetensors(index, wanted);

  const auto [shard_of, shards] = read_index(*index);
  const std::vector<std::string> files{shards.begin(), shards.end()};
  std::vector<file_contents> opened =
      open_shards(operation, *index, found.parent_path(), files, wanted);
  file_contents all{subject_of(operation, path), file_format::safetensors};
  std::unordered_set<std::string> present;
  for (std::size_t i = 0; i < files.size(); ++i) {
    file_contents& shard = opened[i];
    all.metadata.merge(shard.metadata);
    for (file_member& member : shard.members) {
      // A tensor that the index leaves out is kept, as transformers keeps it.
      const auto listed = shard_of.find(member.name);
      if (listed != shard_of.end() && listed->second != files[i]) continue;
      present.insert(member.name);
      all.members.push_back(std::move(member));
    }
  }
  // A save replaces the index before any shard that it names.
  if (!index->is_at(found))
    throw io_error{index->subject() + " was replaced while it was being read"};
  for (const auto& [name, shard] : shard_of) {
    if (present.contains(name)) continue;
    throw io_error{fmt::format("{} puts '{}' in '{}', which does not hold it", index->subject(),
                               printable(name), printable(shard))};
  }
  return all;
}

}  // namespace restride::detail::io
