#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "byte_source.hpp"

namespace restride::detail::io {

/// "open: 'x.npy'", with which a message starts.
std::string subject_of(std::string_view operation, const std::filesystem::path& path);

/// Throws an `io_error` that says "cannot be", the participle, and what `errno` means.
[[noreturn]] void throw_errno(std::string_view subject, std::string_view participle);

/// Closes a POSIX file descriptor, if it holds one.
class descriptor {
 public:
  descriptor() = default;
  descriptor(const descriptor&) = delete;
  descriptor& operator=(const descriptor&) = delete;
  ~descriptor();

  /// Whether `open` succeeded. If not, `errno` says why.
  [[nodiscard]] bool open(const std::filesystem::path& path, int flags);
  /// Writes through the open descriptor that `link` names, from where that has got to, or for
  /// another process's at the end. It fails as `open` does.
  [[nodiscard]] bool share(const std::filesystem::path& link);
  /// Opens a new file in `folder` that has no name, as `open` does.
  [[nodiscard]] bool open_temporary(const std::filesystem::path& folder);
  /// Whether `close` succeeded. If not, `errno` says why.
  [[nodiscard]] bool close();
  [[nodiscard]] int get() const noexcept { return number_; }

 private:
  int number_ = -1;
};

/// A regular file, open for reading.
class input_file final : public byte_source {
 public:
  input_file(std::string_view operation, const std::filesystem::path& path);

  [[nodiscard]] std::int64_t size() const noexcept override { return when_opened_.st_size; }
  void read(std::int64_t offset, void* bytes, std::int64_t count) const override;
  void require_unchanged() const override;
  [[nodiscard]] int number() const noexcept { return file_.get(); }
  /// Whether the path still leads to this file.
  [[nodiscard]] bool is_at(const std::filesystem::path& path) const;

 private:
  descriptor file_;
  struct stat when_opened_{};
};

/// Bytes set aside to be read later: in memory while they are few, then in a file with no name.
class spool final : public byte_source {
 public:
  using byte_source::byte_source;

  void append(std::string_view bytes);
  [[nodiscard]] std::int64_t size() const noexcept override {
    return in_file_ + std::ssize(latest_);
  }
  void read(std::int64_t offset, void* bytes, std::int64_t count) const override;
  /// Makes its bytes readable at addresses that are reserved for them. They outlast this.
  void map_at(std::byte* first);

 private:
  void move_to_file();

  descriptor file_;
  std::int64_t in_file_ = 0;
  std::string latest_;  ///< What follows the file's bytes.
};

struct output_options {
  bool flushes = true;
  /// Otherwise a link is itself replaced, as in a folder of links into a download cache.
  bool follows_links = true;
};

/// Waits until the names in a folder are on the disk.
void flush_folder(std::string_view subject, const std::filesystem::path& folder);

/// A file written beside its target, which it replaces on `commit` and otherwise leaves alone.
/// A pipe, a device or a descriptor (/dev/stdout) is written in place. Failures throw `io_error`.
class output_file {
 public:
  output_file(std::string_view operation, const std::filesystem::path& path,
              output_options options = {});
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;
  ~output_file();

  [[nodiscard]] const std::string& subject() const noexcept { return subject_; }
  [[nodiscard]] bool is_seekable() const noexcept { return !target_.empty(); }
  /// Claims the disk space, so that a lack of it shows before the work is done.
  void reserve(std::int64_t bytes);
  /// Unless the file is seekable, `offset` must be where the last write ended. If it is,
  /// any thread may call this.
  void write(std::int64_t offset, const void* bytes, std::int64_t count);
  void commit();

 private:
  void create_draft();
  /// Tries unused names beside the target, until `create` makes a file of one.
  void name_draft(const std::function<bool(const std::filesystem::path&)>& create);

  std::string subject_;
  bool flushes_;
  descriptor file_;
  std::int64_t last_end_ = 0;
  std::filesystem::path target_;  ///< Empty when the file is written in place.
  std::filesystem::path draft_;   ///< Empty while the file has no name of its own.
};

}  // namespace restride::detail::io
