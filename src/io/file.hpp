#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace restride::io {

/// Closes a POSIX file descriptor, if it holds one.
class descriptor {
 public:
  descriptor() = default;
  descriptor(const descriptor&) = delete;
  descriptor& operator=(const descriptor&) = delete;
  ~descriptor();

  /// Whether `open` succeeded. If not, `errno` says why.
  [[nodiscard]] bool open(const std::filesystem::path& path, int flags);
  /// Whether `close` succeeded. If not, `errno` says why.
  [[nodiscard]] bool close();
  [[nodiscard]] int get() const noexcept { return number_; }

 private:
  int number_ = -1;
};

/// A regular file, open for reading. Failures throw `io_error`.
class input_file {
 public:
  input_file(std::string_view operation, const std::filesystem::path& path);

  /// The operation and the path, with which every message about the file starts.
  [[nodiscard]] const std::string& subject() const noexcept { return subject_; }
  [[nodiscard]] std::int64_t size() const noexcept { return size_; }
  void read(std::int64_t offset, void* bytes, std::int64_t count) const;
  /// `count` bytes, or fewer where the file ends.
  [[nodiscard]] std::string read_up_to(std::int64_t offset, std::int64_t count) const;

 private:
  std::string subject_;
  descriptor file_;
  std::int64_t size_ = 0;
};

/// A file written beside its target, which it replaces on `commit` and otherwise leaves alone.
/// A pipe or a device is written in place. Failures throw `io_error`.
class output_file {
 public:
  output_file(std::string_view operation, const std::filesystem::path& path);
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;
  ~output_file();

  void write(const void* bytes, std::int64_t count);
  void commit();

 private:
  void create_draft();

  std::string subject_;
  descriptor file_;
  std::filesystem::path target_;
  std::filesystem::path draft_;  ///< Empty when there is nothing to rename or remove.
};

}  // namespace restride::io
