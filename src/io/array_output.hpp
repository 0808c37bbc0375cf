#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <restride/array_file.hpp>

#include "file.hpp"

namespace restride::detail::io {

/// A file that takes dense blocks of its arrays. The offsets of their layouts count from its start.
class array_output : public block_store {
 public:
  array_output(std::unique_ptr<output_file> file, bool is_sequential);

  [[nodiscard]] output_file& file() const { return *file_; }
  void write(const layout& part, const any_const_view& elements,
             block_buffer& buffer) const override;
  /// Once every element has been written.
  virtual void commit() { file_->commit(); }

 private:
  std::unique_ptr<output_file> file_;
};

/// An output whose headers have been written, and where each of its arrays goes.
struct started_file {
  std::shared_ptr<array_output> output;
  std::vector<layout> places;
};

struct named_layout {
  std::string name;
  layout elements;  ///< Dense.
  std::string foreign_type;
};

/// The same elements, `offset` bytes into a file.
[[nodiscard]] inline layout placed_at(const layout& elements, std::int64_t offset) {
  return {elements.dtype(), elements.shape(), elements.strides(), offset};
}

/// Throws `type_error` for a type that a .npy header cannot name.
void require_npy_type(std::string_view operation, const named_layout& array);

// Each of these checks the arrays, and then opens the file and claims its space.

/// .npy, text or raw data.
started_file start_single(std::string_view operation, const std::filesystem::path& path,
                          const named_layout& array, const write_options& format,
                          output_options options = {});
started_file start_npz(std::string_view operation, const std::filesystem::path& path,
                       std::span<const named_layout> arrays, output_options options);
started_file start_safetensors(std::string_view operation, const std::filesystem::path& path,
                               std::span<const named_layout> arrays,
                               const std::map<std::string, std::string>& metadata,
                               output_options options);

}  // namespace restride::detail::io
