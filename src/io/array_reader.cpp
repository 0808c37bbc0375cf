#include <restride/array_file.hpp>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "formats.hpp"

namespace restride {

namespace io = detail::io;

array_reader::array_reader(const io::stored_array& opened)
    : stored_{std::make_shared<io::stored_array>(io::made_ready(opened))} {}

array_reader::array_reader(const std::filesystem::path& path, const read_options& options)
    : array_reader{[&] {
        const io::file_contents contents = io::open_contents("read", path, options);
        return io::open_member(contents, io::choose_member(contents, options.member));
      }()} {}

stored_view array_reader::stored() const {
  return io::as_stored_view(stored_);
}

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
