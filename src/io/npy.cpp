// A .npy file is a signature, two version bytes, the header's length, the header, and the elements.

#include "formats.hpp"

#include <string>
#include <string_view>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "npy_descr.hpp"
#include "npy_header.hpp"

namespace restride::detail::io {
namespace {

constexpr std::string_view signature = "\x93NUMPY";
constexpr std::int64_t version_offset = std::ssize(signature);
constexpr std::int64_t length_offset = version_offset + 2;
/// Far more than rank 64 needs, and little enough to read before anything is known.
constexpr std::int64_t longest_header = 1 << 20;

void require_bytes(const byte_source& file, std::int64_t end) {
  if (file.size() >= end) return;
  throw io_error{fmt::format("{} is truncated: its header runs to byte {}, but it has {} bytes",
                             file.subject(), end, file.size())};
}

void require_signature(const byte_source& file) {
  const std::string start = file.read_up_to(0, version_offset);
  if (start == signature) return;
  if (start.empty()) throw io_error{file.subject() + " is empty"};
  if (signature.starts_with(start)) require_bytes(file, length_offset);
  throw io_error{file.subject() + " is not a .npy file: it lacks the signature"};
}

/// Where the header's text lies.
byte_range locate_header(const byte_source& file) {
  require_signature(file);
  require_bytes(file, length_offset);
  std::uint8_t version[2];
  file.read(version_offset, version, 2);
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    throw io_error{fmt::format("{} has format version {}.{}; only 1.0, 2.0 and 3.0 are read",
                               file.subject(), version[0], version[1])};
  }

  const std::int64_t begin = length_offset + (version[0] == 1 ? 2 : 4);
  require_bytes(file, begin);
  std::uint32_t length = 0;
  file.read(length_offset, &length, begin - length_offset);
  if (length > longest_header) {
    throw io_error{fmt::format("{} has a header of {} bytes; the limit is {}", file.subject(),
                               length, longest_header)};
  }
  require_bytes(file, begin + length);
  return {begin, begin + length};
}

/// The elements must end where the file does: whatever followed them would be lost unnoticed.
void require_exact_length(const byte_source& file, dtype type, const dims& shape,
                          std::int64_t offset) {
  const auto array = fmt::format("{} of shape {}", type.name(), shape.to_string());
  const auto needed = dense_bytes(type, shape);
  const std::int64_t present = file.size() - offset;
  if (!needed) {
    throw io_error{
        fmt::format("{} claims {}, whose size overflows 64 bits", file.subject(), array)};
  }
  if (present < *needed) {
    throw io_error{fmt::format("{} is truncated: {} needs {} bytes, but {} follow the header",
                               file.subject(), array, *needed, present)};
  }
  if (present == *needed) return;
  const std::int64_t end = offset + *needed;
  if (file.read_up_to(end, version_offset) == signature) {
    throw io_error{
        fmt::format("{} holds more than one array: {}, then another from byte {}; "
                    "only a file of one array is read. Save them apart, or as a .npz archive",
                    file.subject(), array, end)};
  }
  throw io_error{fmt::format("{} is too long: {} needs {} bytes, but {} follow the header",
                             file.subject(), array, *needed, present)};
}

dims column_major_strides(dtype type, const dims& shape) {
  dims strides;
  std::int64_t stride = type.size();
  for (const auto extent : shape) {
    strides.push_back(stride);
    stride *= extent;
  }
  return strides;
}

}  // namespace

bool starts_as_npy(const byte_source& file) {
  return signature.starts_with(file.read_up_to(0, version_offset));
}

// Even rank 64 fits the 16-bit length of version 1.0.
std::string npy_preamble_and_header(dtype type, const dims& shape) {
  constexpr std::size_t data_alignment = 64;
  constexpr std::size_t preamble_size = length_offset + 2;
  std::string header = format_npy_header({format_npy_descr(type), false, shape});
  header.append(data_alignment - 1 - (preamble_size + header.size()) % data_alignment, ' ');
  header += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(header.size() % 256),
                                       static_cast<char>(header.size() / 256)};
  return std::string{signature} + version_and_length + header;
}

stored_array open_npy(std::shared_ptr<const byte_source> bytes, std::optional<dtype> wanted) {
  const byte_source& file = *bytes;
  const byte_range text = locate_header(file);
  const auto header =
      parse_npy_header(file.read_up_to(text.begin, text.end - text.begin), file.subject());
  const auto element = parse_npy_descr(header.descr, file.subject());
  const dtype type = choose_type(file, element.type, wanted);
  const dims& shape = header.shape;
  require_exact_length(file, type, shape, text.end);
  return {std::move(bytes),
          header.fortran_order ? layout{type, shape, column_major_strides(type, shape)}
                               : layout{type, shape},
          text.end, element.big_endian && !element.type.is_opaque()};
}

}  // namespace restride::detail::io
