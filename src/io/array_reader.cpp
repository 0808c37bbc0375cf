#include <restride/array_file.hpp>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "formats.hpp"
#include "text_table.hpp"

namespace restride {
namespace {

namespace io = detail::io;

io::stored_array open_text(const io::byte_source& file, const read_options& options) {
  const auto numbers = std::make_shared<io::spool>(file.subject());
  io::table_summary table = io::read_text_table(
      file, options.text, options.dtype, [&](std::string_view row) { numbers->append(row); });
  file.require_unchanged();
  return {.bytes = numbers,
          .elements = layout{table.type, table.shape},
          .format = file_format::text,
          .notes = std::move(table.notes),
          .leaves_out_content = table.leaves_out_content};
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
  refuse_if(
      !is_text && (text.delimiter || text.decimal || text.skip_rows || !text.columns.empty() ||
                   !text.missing.empty()),
      "text, so it takes no delimiter, decimal mark, rows to skip, columns or missing values");
  if (is_text) io::refuse_other_formats(*file);

  if (options.shape) return io::open_raw(file, options);
  if (is_archive) return io::open_npz(file, options.member, options.dtype);
  return is_text ? open_text(*file, options) : io::open_npy(file, options.dtype);
}

}  // namespace

array_reader::array_reader(const std::filesystem::path& path, const read_options& options)
    : stored_{std::make_shared<io::stored_array>(open_by_content(path, options))} {}

const layout& array_reader::layout() const& noexcept {
  return stored_->elements;
}

file_format array_reader::format() const noexcept {
  return stored_->format;
}

const std::vector<reading_note>& array_reader::notes() const noexcept {
  return stored_->notes;
}

bool array_reader::leaves_out_content() const noexcept {
  return stored_->leaves_out_content;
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

}  // namespace restride
