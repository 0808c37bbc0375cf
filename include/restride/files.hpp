#pragma once

/// @file
/// Arrays in files, as sources of every operation, and saved from any device.

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <restride/array_file.hpp>
#include <restride/blocks.hpp>

namespace RESTRIDE_EXPORT restride {

namespace detail::io {
class opened_file;
}

using file_metadata = std::map<std::string, std::string>;

/// A safetensors file, a folder of such shards with its index, a .npz archive, or a file of one
/// array. Copies share it, and any thread may use it.
///
/// Its views are on the CPU, and last as long as it does. An operation reads only what a view
/// covers, and throws `io_error` if the file has changed since it was opened, or changes meanwhile.
/// Nothing guards a program that reads `data()` itself.
class array_file {
 public:
  /// Reads only headers, unless the file is text. Throws `io_error` if a file is missing, damaged
  /// or ambiguous.
  explicit array_file(const std::filesystem::path& path, const read_options& options = {});
  // Moving copies, so that no handle is ever empty.
  array_file(const array_file&) = default;
  array_file& operator=(const array_file&) = default;
  ~array_file() = default;

  [[nodiscard]] file_format format() const noexcept;
  /// Whether it is a checkpoint or an archive. Any other file has one array, named "".
  [[nodiscard]] bool has_names() const noexcept;
  /// In the order of their bytes.
  [[nodiscard]] const std::vector<std::string>& names() const noexcept;
  /// That of `read_options::member`, or else of the only array. Throws `io_error` otherwise.
  [[nodiscard]] const std::string& only_name() const;
  [[nodiscard]] bool contains(std::string_view name) const;
  [[nodiscard]] const file_metadata& metadata() const noexcept;

  /// Throws `io_error` for a name that is absent, and `type_error` if the array holds no numbers.
  [[nodiscard]] any_const_view operator[](std::string_view name) const&;
  /// The array of `only_name`.
  [[nodiscard]] any_const_view view() const& { return (*this)[only_name()]; }
  /// A view of a temporary would outlive its file.
  void operator[](std::string_view name) const&& = delete;
  void view() const&& = delete;

  /// For a type of safetensors that restride lacks, and shows as `opaque1`: "float8_e4m3fnuz",
  /// "float8_e5m2fnuz", "float4_e2m1fn_x2", "float6_e2m3fn_packed" or "float6_e3m2fn_packed".
  /// Otherwise empty. The last axis of the last three counts bytes.
  [[nodiscard]] std::string_view foreign_type(std::string_view name) const;
  /// The same array, to be read a part at a time.
  [[nodiscard]] array_reader reader(std::string_view name) const;

 private:
  std::shared_ptr<const detail::io::opened_file> opened_;
};

[[nodiscard]] inline array_file open(const std::filesystem::path& path,
                                     const read_options& options = {}) {
  return array_file{path, options};
}

struct saved_array {
  std::optional<std::string> name;  ///< A format of one array needs none.
  stored_view source;
  std::optional<restride::dtype>
      dtype{};  ///< Otherwise `save_options::dtype`, or else the source's.
  copy_options options{};
  std::optional<dims> shape{};  ///< In the file, if that is not the source's. It is row-major.
  std::string foreign_type{};   ///< As `array_file` gives it.
};

struct save_options {
  std::optional<restride::dtype> dtype{};
  file_metadata metadata{};  ///< Only safetensors has any.
  /// With this, the path is a folder, which gets safetensors shards and an index as transformers
  /// reads them. They replace any checkpoint that it holds. A larger array has a shard to itself.
  std::optional<std::int64_t> shard_bytes{};
  /// Whether to wait until the files are on the disk.
  bool flush = true;
  std::optional<write_options> format{};  ///< By default, what the path's ending says.
  block_options blocks{};
};

/// Waits for the stream, and writes arrays of any devices and strides as safetensors or .npz, or
/// one array in any format. Gives the files that hold arrays.
///
/// What the path held stays until the new files are whole. Throws `io_error` if they cannot be
/// written, `type_error` for a type that the format cannot name, and `argument_error` for a name
/// that is repeated or that the format cannot hold. Otherwise it throws as `copy` does.
std::vector<std::filesystem::path> save(const stream& s, const std::vector<saved_array>& arrays,
                                        const std::filesystem::path& path,
                                        const save_options& options = {});
/// One array with no name, as .npy, text or raw data.
std::vector<std::filesystem::path> save(const stream& s, const stored_view& source,
                                        const std::filesystem::path& path,
                                        const save_options& options = {});

}  // namespace RESTRIDE_EXPORT restride
