#pragma once

/// @file
/// Arrays in files of any size, read and written a part at a time.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <restride/any_view.hpp>
#include <restride/blocks.hpp>

namespace RESTRIDE_EXPORT restride {

/// How numbers in columns are written. Whatever is absent is worked out from the text.
struct text_options {
  std::optional<char> delimiter{};  ///< A space stands for any run of spaces and tabs.
  std::optional<char> decimal{};    ///< '.' or ','.
  /// The lines before the numbers. With this, no other line is taken for a title or a header.
  std::optional<std::int64_t> skip_rows{};
  /// The columns to read, counted from 0; all if empty. The others may hold anything.
  std::vector<std::int64_t> columns{};
  /// Reads an empty row as NaN. Otherwise it is left out.
  bool keep_empty_rows = false;
  /// With no type given, a table with integers from 2^53 on is read as int64 or uint64. If neither
  /// holds it all, and float64 would round one, it is refused.
  bool exact_integers = false;
  /// Likewise for a table whose every cell is written as an integer, however small.
  bool keep_integers = false;
  /// More words that stand for a missing value, such as "***" or "-999".
  std::vector<std::string> missing{};
  /// Refuses a missing value or a NaN, for a table that is on its way to a type without NaN.
  bool refuse_missing = false;
};

enum class file_format : std::uint8_t { npy, npz, text, raw, safetensors };

/// Something that a reader left out of a file, or chose for it.
struct reading_note {
  std::string text;
  std::string advice;  ///< Which option changes it, if any, written as in `error::advice`.
};

/// A `std::optional<dims>` that also takes a braced list. `{}` is absent, and `dims{}` has rank 0.
class optional_dims : public std::optional<dims> {
 public:
  optional_dims() = default;
  optional_dims(std::initializer_list<detail::any_integer> values) : optional(dims(values)) {}
  template <std::convertible_to<std::optional<dims>> T>
  optional_dims(const T& values) : optional(values) {}
};

/// What a file cannot say about itself.
struct read_options {
  /// With this, the file is raw: row-major elements from `offset` to its end. One extent may be -1.
  /// With an offset and no -1, other bytes may follow the elements, and a note says so.
  optional_dims shape{};
  /// Raw data needs it. Text is float64 without it. For a NumPy file, see `npy_options`.
  std::optional<restride::dtype> dtype{};
  std::int64_t offset = 0;  ///< Of raw data.
  bool big_endian = false;  ///< Of raw data.
  /// The array of an archive or a checkpoint to read. A file of one array does not need it.
  std::optional<std::string> member{};
  text_options text{};
};

namespace detail::io {
struct stored_array;
class array_output;
}  // namespace detail::io

/// A .npy file, an array of a .npz archive or of a safetensors checkpoint, numbers as text, or raw
/// data, told apart by content.
class array_reader {
 public:
  /// Throws `io_error` if the file is damaged or ambiguous, and `type_error` if it holds no
  /// numbers. Text and deflated members are unpacked here, into a temporary file if they are large.
  explicit array_reader(const std::filesystem::path& path, const read_options& options = {});
  // Moving copies, so that no handle is ever empty.
  array_reader(const array_reader&) = default;
  array_reader& operator=(const array_reader&) = default;
  ~array_reader() = default;

  /// The whole array, with the strides that it has in the file.
  [[nodiscard]] const restride::layout& layout() const& noexcept;
  [[nodiscard]] restride::layout layout() const&& noexcept { return layout(); }

  [[nodiscard]] file_format format() const noexcept;
  /// The headers, comments, empty rows, row numbers and trailing bytes that were left out.
  [[nodiscard]] const std::vector<reading_note>& notes() const noexcept;
  /// Whether the file holds more than the array, which the options may have left out.
  [[nodiscard]] bool leaves_out_content() const noexcept;

  /// Reads `part`, which is `layout()` sliced, flipped or permuted, and returns a view of it in
  /// `buffer`. The elements have the host's byte order, and keep the file's order of axes. The
  /// buffer holds at least their bytes. Any thread may call this. Throws `io_error` if the file
  /// has changed since it was opened, and `argument_error` for another part or a short buffer.
  [[nodiscard]] any_const_view read(const restride::layout& part,
                                    std::span<std::byte> buffer) const;
  /// The whole array, as a source for `copy_in_blocks`, `stats_in_blocks` and `save`.
  [[nodiscard]] stored_view stored() const;

 private:
  friend class array_file;
  explicit array_reader(const detail::io::stored_array& opened);

  std::shared_ptr<const detail::io::stored_array> stored_;
};

/// How an array is written.
struct write_options {
  file_format format = file_format::npy;
  char delimiter = ',';  ///< Of text.

  /// By a file's ending, in any case: .npy, .npz and .safetensors; .csv, .tsv and .txt for text;
  /// and .raw, .bin, .dat or none for raw data. Any other throws `argument_error`.
  static write_options for_name(const std::filesystem::path& path);
};

/// Writes a row-major array as .npy or raw data, both little-endian, or as text that reads back
/// exactly. An existing file is left as it is until `commit`. Failures throw `io_error`.
class array_writer {
 public:
  /// Without `options`, the name decides. Text holds a real array of rank 1 or 2 that has elements;
  /// any other throws `argument_error`.
  array_writer(const std::filesystem::path& path, dtype type, const dims& shape,
               const std::optional<write_options>& options = {});
  array_writer(const array_writer&) = delete;
  array_writer& operator=(const array_writer&) = delete;
  ~array_writer();

  /// Whether blocks may come in any order. A pipe or text takes only each next run of the array.
  [[nodiscard]] bool is_seekable() const noexcept;
  /// Later blocks are placed in this shape, which has as many elements. The file keeps its own.
  /// Throws `shape_error` otherwise.
  void reshape(const dims& shape) { whole_ = whole_.reshape(shape); }
  /// Writes a dense block of host memory, whose first element has the indices `origin`. Throws
  /// `argument_error` for a block that does not suit the array.
  void write(const dims& origin, const any_const_view& block);
  /// Makes the file durable and gives it its name. Write every element once before this. Only
  /// their number is checked, so blocks that overlap can hide a gap. Throws `argument_error` if it
  /// is wrong.
  void commit();

 private:
  restride::layout whole_;
  std::shared_ptr<detail::io::array_output> output_;
  std::int64_t header_bytes_ = 0;
  std::int64_t elements_written_ = 0;
};

}  // namespace RESTRIDE_EXPORT restride
