#include <restride/array_file.hpp>

#include <array>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "formats.hpp"
#include "text_writer.hpp"

namespace restride {
namespace {

namespace io = detail::io;

constexpr std::array<std::pair<std::string_view, write_options>, 8> endings{{
    {".npy", {file_format::npy}},
    {".csv", {file_format::text, ','}},
    {".tsv", {file_format::text, '\t'}},
    {".txt", {file_format::text, ' '}},
    {".raw", {file_format::raw}},
    {".bin", {file_format::raw}},
    {".dat", {file_format::raw}},
    {"", {file_format::raw}},
}};

/// Writes a dense block to the elements `place` of a file, a run at a time.
void write_runs(io::output_file& file, const layout& place, const std::byte*& next) {
  if (place.is_dense()) {
    const std::int64_t bytes = place.size() * place.dtype().size();
    file.write(place.offset(), next, bytes);
    next += bytes;
    return;
  }
  for (std::int64_t i = 0; i < place.extent(0); ++i) write_runs(file, place.select(0, i), next);
}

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
      "end it in .npy, in .csv, .tsv or .txt for text, or in .raw, .bin or .dat for raw data; "
      "`format` raw takes any name"};
}

array_writer::array_writer(const std::filesystem::path& path, dtype type, const dims& shape,
                           const std::optional<write_options>& options)
    : whole_{type, shape} {
  const write_options how = options ? *options : write_options::for_name(path);
  if (how.format == file_format::npz) throw argument_error{"write: archives are only read"};
  if (how.format == file_format::npy && type.is_float8()) {
    throw type_error{fmt::format("write: a .npy file cannot name {}", type.name()),
                     "write raw data or text, or convert it to float32"};
  }
  if (how.format == file_format::text)
    text_ = std::make_unique<io::text_writer>(whole_, how.delimiter);
  file_ = std::make_unique<io::output_file>("write", path);
  if (text_) return;
  const std::string header =
      how.format == file_format::npy ? io::npy_preamble_and_header(type, shape) : "";
  header_bytes_ = std::ssize(header);
  file_->reserve(header_bytes_ + whole_.size() * type.size());
  file_->write(0, header.data(), header_bytes_);
}

array_writer::~array_writer() = default;

bool array_writer::is_seekable() const noexcept {
  return !text_ && file_->is_seekable();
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
  layout place{whole_.dtype(), whole_.shape(), whole_.strides(), header_bytes_};
  for (int axis = 0; axis < place.rank(); ++axis) {
    place = place.slice(axis, origin[axis], origin[axis] + block.extent(axis));
  }
  if (block.size() == 0) return;
  if (!text_) {
    const auto* next = static_cast<const std::byte*>(block.data());
    write_runs(*file_, place, next);
  } else if (place.is_dense() && place.offset() == elements_written_ * whole_.dtype().size()) {
    text_->append(*file_, block);
  } else {
    throw argument_error{
        fmt::format("write: text is written in order, but the block at {} is not its next run",
                    origin.to_string())};
  }
  elements_written_ += block.size();
}

void array_writer::commit() {
  if (elements_written_ != whole_.size()) {
    throw argument_error{fmt::format("write: shape {} has {} elements, but {} were written",
                                     whole_.shape().to_string(), whole_.size(), elements_written_)};
  }
  file_->commit();
}

}  // namespace restride
