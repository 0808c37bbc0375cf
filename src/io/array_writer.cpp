#include <restride/array_file.hpp>

#include <array>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "array_output.hpp"

namespace restride {
namespace {

namespace io = detail::io;

constexpr std::array<std::pair<std::string_view, write_options>, 10> endings{{
    {".npy", {file_format::npy}},
    {".npz", {file_format::npz}},
    {".safetensors", {file_format::safetensors}},
    {".csv", {file_format::text, ','}},
    {".tsv", {file_format::text, '\t'}},
    {".txt", {file_format::text, ' '}},
    {".raw", {file_format::raw}},
    {".bin", {file_format::raw}},
    {".dat", {file_format::raw}},
    {"", {file_format::raw}},
}};

}  // namespace

write_options write_options::for_name(const std::filesystem::path& path) {
  const std::string name = path.filename();
  const std::string_view ending =
      std::string_view{name}.substr(std::min(name.rfind('.'), name.size()));
  for (const auto& [known, options] : endings) {
    if (io::equals_in_any_case(ending, known)) return options;
  }
  throw argument_error{
      fmt::format("write: '{}' ends in {}, which is not a format that restride writes",
                  path.string(), ending),
      "end it in .npy, .npz or .safetensors, in .csv, .tsv or .txt for text, or in .raw, .bin or "
      ".dat for raw data; "
      "`format` raw takes any name"};
}

array_writer::array_writer(const std::filesystem::path& path, dtype type, const dims& shape,
                           const std::optional<write_options>& options)
    : whole_{type, shape} {
  const write_options how = options ? *options : write_options::for_name(path);
  if (how.format == file_format::npz || how.format == file_format::safetensors)
    throw argument_error{"write: an archive or a checkpoint has names, so it is written by save"};
  const io::started_file started = io::start_single("write", path, {"", whole_, ""}, how);
  output_ = started.output;
  header_bytes_ = started.places[0].offset();
}

array_writer::~array_writer() = default;

bool array_writer::is_seekable() const noexcept {
  return !output_->is.is_sequential;
}

void array_writer::write(const dims& origin, const any_const_view& block) {
  if (block.dtype() != whole_.dtype() || block.rank() != whole_.rank() ||
      origin.size() != whole_.rank() || !block.device().is_cpu() || !block.is_dense()) {
    throw argument_error{fmt::format(
        "write: a block must be dense {} of rank {} on the CPU, not {} {} with strides {} on {}, "
        "at {}",
        whole_.dtype().name(), whole_.rank(), block.dtype().name(), block.shape().to_string(),
        block.strides().to_string(), block.device().to_string(), origin.to_string())};
  }
  layout place = io::placed_at(whole_, header_bytes_);
  for (int axis = 0; axis < place.rank(); ++axis) {
    place = place.slice(axis, origin[axis], origin[axis] + block.extent(axis));
  }
  if (block.size() == 0) return;
  block_buffer unused;
  output_->write(place, block, unused);
  elements_written_ += block.size();
}

void array_writer::commit() {
  if (elements_written_ != whole_.size()) {
    throw argument_error{fmt::format("write: shape {} has {} elements, but {} were written",
                                     whole_.shape().to_string(), whole_.size(), elements_written_)};
  }
  output_->commit();
}

}  // namespace restride
