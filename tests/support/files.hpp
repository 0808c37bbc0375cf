#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace restride::test {

/// A new, empty folder, removed with all that it holds.
class scratch_folder {
 public:
  scratch_folder();
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder();

  [[nodiscard]] std::string path(std::string_view name) const;
  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view contents);
  /// The names of its files, hidden ones too, in order.
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  std::string root_;
};

/// Makes writes past `limit` fail as on a full disk, here and in child processes, while it lives.
class file_size_limit {
 public:
  explicit file_size_limit(std::uint64_t limit);
  file_size_limit(const file_size_limit&) = delete;
  file_size_limit& operator=(const file_size_limit&) = delete;
  ~file_size_limit();

 private:
  std::uint64_t previous_limit_;
  void (*previous_handler_)(int);
};

std::string read_file(const std::string& path);

/// The bytes of a .npy file of format `major`.0, with the header exactly as given.
std::string npy_bytes(std::string_view header, std::string_view elements, int major = 1);

template <class T>
std::string packed(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

/// Whether RESTRIDE_TEST_DATA names the folder of other people's files.
bool has_sample_files();
std::string sample_file(std::string_view relative_path);

}  // namespace restride::test

#define SKIP_WITHOUT_SAMPLE_FILES()          \
  if (!::restride::test::has_sample_files()) \
  GTEST_SKIP() << "RESTRIDE_TEST_DATA does not name the folder of sample files"
