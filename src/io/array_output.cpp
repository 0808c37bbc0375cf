#include "array_output.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "formats.hpp"
#include "safetensors_header.hpp"
#include "text_writer.hpp"

namespace restride::detail::io {
namespace {

/// Writes a dense block to the elements `place` of a file, a run at a time.
void write_runs(output_file& file, const layout& place, const std::byte*& next) {
  if (place.is_dense()) {
    const std::int64_t bytes = place.size() * place.dtype().size();
    file.write(place.offset(), next, bytes);
    next += bytes;
    return;
  }
  for (std::int64_t i = 0; i < place.extent(0); ++i) write_runs(file, place.select(0, i), next);
}

class text_output final : public array_output {
 public:
  text_output(std::unique_ptr<output_file> file, text_writer text)
      : array_output{std::move(file), true}, text_{std::move(text)} {}

  void write(const layout& part, const any_const_view& elements,
             block_buffer& /*buffer*/) const override {
    if (!part.is_dense() || part.offset() != next_offset_)
      throw argument_error{"write: text is written in order, but a block is not its next run"};
    text_.append(file(), elements);
    next_offset_ += elements.size_bytes();
  }

 private:
  mutable text_writer text_;
  mutable std::int64_t next_offset_ = 0;
};

std::shared_ptr<array_output> start_with(std::unique_ptr<output_file> file,
                                         const std::string& header, std::int64_t data_bytes) {
  file->reserve(std::ssize(header) + data_bytes);
  file->write(0, header.data(), std::ssize(header));
  return std::make_shared<array_output>(std::move(file), false);
}

tensor_entry entry_for(const std::string& subject, const named_layout& array, std::int64_t offset) {
  const layout& elements = array.elements;
  const std::string name =
      array.foreign_type.empty() ? elements.dtype().name() : array.foreign_type;
  const tensor_type* const type = find_tensor_type(name);
  dims shape = elements.shape();
  const bool counts_bytes = type != nullptr && type->bits < 8;
  if (counts_bytes && shape.empty()) shape = {1};
  if (type == nullptr || (type->is_foreign && elements.dtype().size() != 1) ||
      (counts_bytes && shape[shape.size() - 1] * 8 % type->bits != 0)) {
    throw type_error{fmt::format("{}: '{}' is {} of shape {}, which safetensors cannot name",
                                 subject, printable(array.name), name,
                                 elements.shape().to_string())};
  }
  if (counts_bytes) shape[shape.size() - 1] = shape[shape.size() - 1] * 8 / type->bits;
  return {array.name,
          type,
          {shape.begin(), shape.end()},
          {offset, offset + elements.size() * elements.dtype().size()}};
}

}  // namespace

array_output::array_output(std::unique_ptr<output_file> file, bool is_sequential)
    : block_store{{.is_thread_safe = true,
                   .is_sequential = is_sequential || !file->is_seekable(),
                   .writes_any_block = true}},
      file_{std::move(file)} {}

void array_output::write(const layout& part, const any_const_view& elements,
                         block_buffer& /*buffer*/) const {
  const auto* next = static_cast<const std::byte*>(elements.data());
  write_runs(*file_, part, next);
}

void require_npy_type(std::string_view operation, const named_layout& array) {
  const dtype type = array.elements.dtype();
  if (!type.is_float8() && array.foreign_type.empty()) return;
  throw type_error{fmt::format("{}: a .npy file cannot name {}", operation,
                               array.foreign_type.empty() ? type.name() : array.foreign_type),
                   "write safetensors, raw data or text, or convert it to float32"};
}

started_file start_single(std::string_view operation, const std::filesystem::path& path,
                          const named_layout& array, const write_options& format,
                          output_options options) {
  const layout& elements = array.elements;
  const auto open_file = [&] { return std::make_unique<output_file>(operation, path, options); };
  if (format.format == file_format::text) {
    text_writer text{elements, format.delimiter};
    return {std::make_shared<text_output>(open_file(), std::move(text)), {elements}};
  }
  const bool is_npy = format.format == file_format::npy;
  if (is_npy) require_npy_type(operation, array);
  const std::string header =
      is_npy ? npy_preamble_and_header(elements.dtype(), elements.shape()) : "";
  return {start_with(open_file(), header, elements.size() * elements.dtype().size()),
          {placed_at(elements, std::ssize(header))}};
}

started_file start_safetensors(std::string_view operation, const std::filesystem::path& path,
                               std::span<const named_layout> arrays,
                               const std::map<std::string, std::string>& metadata,
                               output_options options) {
  const std::string subject = subject_of(operation, path);
  // The format has no padding, so the widest elements come first, and all are aligned.
  std::vector<std::size_t> order(arrays.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](std::size_t i) { return -arrays[i].elements.dtype().size(); });
  safetensors_header header{{}, metadata};
  std::vector<std::int64_t> offsets(arrays.size());
  std::int64_t end = 0;
  for (const std::size_t i : order) {
    offsets[i] = end;
    end = header.tensors.emplace_back(entry_for(subject, arrays[i], end)).bytes.end;
  }
  const std::string text = format_safetensors_header(header, subject);
  started_file started{
      start_with(std::make_unique<output_file>(operation, path, options), text, end), {}};
  for (std::size_t i = 0; i < arrays.size(); ++i)
    started.places.push_back(placed_at(arrays[i].elements, std::ssize(text) + offsets[i]));
  return started;
}

}  // namespace restride::detail::io
