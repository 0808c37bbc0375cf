// At every moment the folder's index names one whole checkpoint: the old one, or the new.
//
//   1. The shards are written. If any of their names is taken, they all get spare names.
//   2. The index is replaced, and what only the old one named is removed.
//   3. Shards with spare names are linked to their proper ones, and step 2 is done again.

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <set>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "checkpoint.hpp"
#include "save.hpp"

namespace restride::detail::io {
namespace {

namespace fs = std::filesystem;

/// Each holds a descriptor while it is written, and more than this gain no speed.
constexpr std::size_t most_open_shards = 64;

bool is_spare_name(const std::string& name) {
  return ::fnmatch("model-*-of-*.spare-*.safetensors", name.c_str(), 0) == 0;
}

class shard_writer {
 public:
  shard_writer(const save_job& job, fs::path folder, std::int64_t shard_bytes)
      : job_{job}, folder_{std::move(folder)}, subject_{subject_of(job.operation, folder_)} {
    std::int64_t filled = 0;
    for (std::size_t i = 0; i < job.layouts.size(); ++i) {
      const std::int64_t bytes = job.layouts[i].elements.footprint().end;
      if (filled != 0 && bytes > shard_bytes - filled) {
        starts_.push_back(i);
        filled = 0;
      }
      filled += bytes;
      total_bytes_ += bytes;
    }
    starts_.push_back(job.layouts.size());
    if (job.layouts.empty()) throw argument_error{subject_ + " would have no arrays in its shards"};
  }

  std::vector<fs::path> write() {
    std::error_code problem;
    const bool is_new = fs::create_directory(folder_, problem);
    if (problem)
      throw io_error{fmt::format("{} cannot be made a folder: {}", subject_, problem.message())};
    // Otherwise a second save would take this one's shards for those that a kill has left.
    descriptor turn;
    if (turn.open(folder_, O_RDONLY | O_DIRECTORY)) ::flock(turn.get(), LOCK_EX);
    const std::vector<std::string> proper = names_with("");
    std::set<std::string> old = present_shards();
    for (const fs::directory_entry& entry : fs::directory_iterator{folder_, problem}) {
      if (is_spare_name(entry.path().filename())) old.insert(entry.path().filename());
    }
    const bool is_taken = std::ranges::any_of(proper, [&](const std::string& name) {
      return old.contains(name) || fs::exists(fs::symlink_status(folder_ / name, problem));
    });
    std::vector<std::string> names =
        is_taken ? names_with(fmt::format(".spare-{:08x}", std::random_device{}())) : proper;
    try {
      write_shards(names);
      replace_index(names);
    } catch (...) {
      // Unless the index was replaced, and only its flush failed.
      if (!present_shards().contains(names[0])) remove_all(names);
      if (is_new) fs::remove(folder_, problem);
      throw;
    }
    remove_all({old.begin(), old.end()});
    if (is_taken && link_to(names, proper)) {
      replace_index(proper);
      remove_all(std::exchange(names, proper));
    }
    if (job_.options.flush) flush_folder(subject_, is_new ? folder_ / ".." : folder_);
    std::vector<fs::path> paths;
    paths.reserve(names.size());
    for (const std::string& name : names) paths.push_back(folder_ / name);
    return paths;
  }

 private:
  [[nodiscard]] std::size_t count() const { return starts_.size() - 1; }
  [[nodiscard]] output_options file_options() const {
    return {.flushes = job_.options.flush, .follows_links = false};
  }

  [[nodiscard]] std::vector<std::string> names_with(std::string_view mark) const {
    std::vector<std::string> names;
    names.reserve(count());
    for (std::size_t i = 0; i < count(); ++i)
      names.push_back(fmt::format("model-{:05}-of-{:05}{}.safetensors", i + 1, count(), mark));
    return names;
  }

  /// The files of the folder's checkpoint. transformers would prefer an unsharded one to any index.
  [[nodiscard]] std::set<std::string> present_shards() const {
    std::set<std::string> names{unsharded_name};
    try {
      const shard_index index = read_index(input_file{job_.operation, folder_ / index_name});
      for (const std::string& shard : index.shards) {
        if (shard.ends_with(".safetensors") && shard.find('/') == std::string::npos)
          names.insert(shard);
      }
    } catch (const io_error&) {  // NOLINT(bugprone-empty-catch): no index names no shards.
    }
    return names;
  }

  void write_shards(const std::vector<std::string>& names) const {
    file_metadata metadata = job_.options.metadata;
    metadata.try_emplace("format", "pt");  // transformers 4 refuses a shard without it.
    for (std::size_t first = 0; first < count(); first += most_open_shards) {
      std::vector<started_file> files;
      for (std::size_t i = first; i < std::min(first + most_open_shards, count()); ++i) {
        files.push_back(start_safetensors(
            job_.operation, folder_ / names[i],
            std::span{job_.layouts}.subspan(starts_[i], starts_[i + 1] - starts_[i]), metadata,
            file_options()));
      }
      job_.fill(files, starts_[first]);
    }
  }

  void replace_index(const std::vector<std::string>& names) const {
    weight_map shards;
    for (std::size_t shard = 0; shard < count(); ++shard) {
      for (std::size_t i = starts_[shard]; i < starts_[shard + 1]; ++i)
        shards[job_.layouts[i].name] = names[shard];
    }
    const std::string text = format_index(shards, total_bytes_, subject_);
    output_file index{job_.operation, folder_ / index_name, file_options()};
    index.write(0, text.data(), std::ssize(text));
    index.commit();
  }

  /// A file system without links leaves the shards their spare names, which serve as well.
  [[nodiscard]] bool link_to(const std::vector<std::string>& spare,
                             const std::vector<std::string>& proper) const {
    remove_all(proper);
    for (std::size_t i = 0; i < count(); ++i) {
      if (::link((folder_ / spare[i]).c_str(), (folder_ / proper[i]).c_str()) == 0) continue;
      remove_all(proper);
      return false;
    }
    if (job_.options.flush) flush_folder(subject_, folder_);
    return true;
  }

  void remove_all(const std::vector<std::string>& names) const {
    for (const std::string& name : names) ::unlink((folder_ / name).c_str());
  }

  const save_job& job_;
  fs::path folder_;
  std::string subject_;
  std::vector<std::size_t> starts_{0};  ///< Of each shard among the arrays, and then their end.
  std::int64_t total_bytes_ = 0;
};

}  // namespace

std::vector<fs::path> save_shards(const save_job& job, const fs::path& folder,
                                  std::int64_t shard_bytes) {
  return shard_writer{job, folder, shard_bytes}.write();
}

}  // namespace restride::detail::io
