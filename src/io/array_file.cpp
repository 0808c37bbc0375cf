#include <restride/array_file.hpp>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "formats.hpp"
#include "text_table.hpp"

namespace restride {
namespace {

namespace io = detail::io;

io::stored_array open_text(const io::byte_source& file, const read_options& options) {
  const dtype type = options.dtype.value_or(dtype::float64);
  const auto numbers = std::make_shared<io::spool>(file.subject());
  const dims shape = io::read_text_table(file, options.text, type,
                                         [&](std::string_view row) { numbers->append(row); });
  return {numbers, layout{type, shape}};
}

io::stored_array open_by_content(const std::filesystem::path& path, const read_options& options) {
  const auto file = std::make_shared<io::input_file>("read", path);
  const bool is_archive = !options.shape && io::starts_as_zip(*file);
  const bool is_text = !options.shape && !is_archive && !io::starts_as_npy(*file);
  const text_options& text = options.text;
  const auto refuse_if = [&](bool is_misplaced, std::string_view cause) {
    if (is_misplaced) throw argument_error{fmt::format("{} is not {}", file->subject(), cause)};
  };
  refuse_if(options.member && !is_archive, "read as an archive (.npz), so it has no members");
  refuse_if(!options.shape && (options.offset != 0 || options.big_endian),
            "raw data, which has a shape given, so it takes no offset or byte order");
  refuse_if(!is_text && (text.delimiter || text.decimal || text.skip_rows || !text.columns.empty()),
            "text, so it takes no delimiter, decimal mark, rows to skip or columns");

  if (options.shape) return io::open_raw(file, options);
  if (is_archive) return io::open_npz(*file, options.member, options.dtype);
  return is_text ? open_text(*file, options) : io::open_npy(file, options.dtype);
}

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

array_reader::array_reader(const std::filesystem::path& path, const read_options& options)
    : stored_{std::make_shared<io::stored_array>(open_by_content(path, options))} {}

const layout& array_reader::layout() const& noexcept {
  return stored_->elements;
}

any_const_view array_reader::read(const restride::layout& part, std::span<std::byte> buffer) const {
  const restride::layout& whole = stored_->elements;
  const std::string& subject = stored_->bytes->subject();
  if (part.dtype() != whole.dtype()) {
    throw type_error{
        fmt::format("{} holds {}, not {}", subject, whole.dtype().name(), part.dtype().name())};
  }
  const byte_range reach = part.footprint();
  if (part.size() > 0 && (reach.begin < 0 || reach.end > whole.footprint().end)) {
    throw range_error{fmt::format("{} has {} bytes of elements, but the part spans {} to {}",
                                  subject, whole.footprint().end, reach.begin, reach.end)};
  }
  if (std::ssize(buffer) / part.dtype().size() < part.size()) {
    throw argument_error{fmt::format("{}: a buffer of {} bytes cannot hold {} of shape {}", subject,
                                     buffer.size(), part.dtype().name(), part.shape().to_string())};
  }
  return host_view(buffer.data(), io::read_part(*stored_, part, buffer.data()));
}

array_writer::array_writer(const std::filesystem::path& path, dtype type, const dims& shape)
    : whole_{type, shape}, file_{std::make_unique<io::output_file>("write", path)} {
  const std::string header =
      io::has_npy_ending(path.native()) ? io::npy_preamble_and_header(type, shape) : "";
  header_bytes_ = std::ssize(header);
  file_->reserve(header_bytes_ + whole_.size() * type.size());
  file_->write(0, header.data(), header_bytes_);
}

array_writer::~array_writer() = default;

bool array_writer::is_seekable() const noexcept {
  return file_->is_seekable();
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
  const auto* next = static_cast<const std::byte*>(block.data());
  write_runs(*file_, place, next);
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
