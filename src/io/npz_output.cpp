// Writes an archive of stored members, with the 64-bit sizes of the zip format's version 4.5.
// libzip would pull each member through one thread, and into a draft of its own.

#include <zlib.h>

#include <algorithm>
#include <concepts>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "array_output.hpp"
#include "formats.hpp"
#include "safetensors_header.hpp"

namespace restride::detail::io {
namespace {

using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

constexpr u16 zip_version = 45;
constexpr u32 see_zip64 = 0xffff'ffff;

template <std::unsigned_integral... Words>
std::string fields(Words... words) {
  return (std::string{reinterpret_cast<const char*>(&words), sizeof words} + ...);
}

struct zip_member {
  std::string name;
  std::string npy_header;
  u64 start;
  u64 bytes;
  u32 checksum;

  /// What both of its headers have, from the version needed to the length of the extra field.
  [[nodiscard]] std::string shared_fields(const std::string& extra) const {
    constexpr u16 name_is_utf8 = 0x800;
    constexpr u16 start_of_1980 = 0x21;
    return fields(zip_version, name_is_utf8, u16{0}, u16{0}, start_of_1980, checksum, see_zip64,
                  see_zip64, static_cast<u16>(name.size()), static_cast<u16>(extra.size()));
  }
  [[nodiscard]] std::string local_header() const {
    const std::string extra = fields(u16{1}, u16{16}, bytes, bytes);
    return "PK\3\4" + shared_fields(extra) + name + extra;
  }
  [[nodiscard]] std::string directory_entry() const {
    const std::string extra = fields(u16{1}, u16{24}, bytes, bytes, start);
    return "PK\1\2" + fields(zip_version) + shared_fields(extra) +
           fields(u16{0}, u16{0}, u16{0}, u32{0}, see_zip64) + name + extra;
  }
};

u32 add_to_checksum(u32 checksum, const void* bytes, std::size_t count) {
  return static_cast<u32>(crc32_z(checksum, static_cast<const Bytef*>(bytes), count));
}

class npz_output final : public array_output {
 public:
  npz_output(std::unique_ptr<output_file> file, std::vector<zip_member> members, u64 end)
      : array_output{std::move(file), true}, members_{std::move(members)}, end_{end} {}

  void write(const layout& part, const any_const_view& elements,
             block_buffer& buffer) const override {
    u32& checksum = std::prev(std::ranges::upper_bound(members_, static_cast<u64>(part.offset()),
                                                       {}, &zip_member::start))
                        ->checksum;
    checksum = add_to_checksum(checksum, elements.data(), elements.size_bytes());
    array_output::write(part, elements, buffer);
  }

  void commit() override {
    const auto put = [&](u64 offset, const std::string& bytes) {
      file().write(static_cast<std::int64_t>(offset), bytes.data(), std::ssize(bytes));
    };
    std::string directory;
    for (const zip_member& member : members_) {
      put(member.start, member.local_header() + member.npy_header);
      directory += member.directory_entry();
    }
    const u64 count = members_.size();
    const u64 bytes = directory.size();
    if (count != 0) {
      directory += "PK\6\6" + fields(u64{44}, zip_version, zip_version, u32{0}, u32{0}, count,
                                     count, bytes, end_);
      directory += "PK\6\7" + fields(u32{0}, end_ + bytes, u32{1});
    }
    const auto few = static_cast<u16>(std::min<u64>(count, UINT16_MAX));
    put(end_,
        directory + "PK\5\6" +
            fields(u16{0}, u16{0}, few, few, static_cast<u32>(std::min<u64>(bytes, see_zip64)),
                   static_cast<u32>(std::min<u64>(end_, see_zip64)), u16{0}));
    array_output::commit();
  }

 private:
  mutable std::vector<zip_member> members_;
  u64 end_;
};

}  // namespace

started_file start_npz(std::string_view operation, const std::filesystem::path& path,
                       std::span<const named_layout> arrays, output_options options) {
  const std::string subject = subject_of(operation, path);
  std::vector<zip_member> members;
  std::vector<layout> places;
  u64 end = 0;
  for (const named_layout& array : arrays) {
    require_npy_type(operation, array);
    json_quoted(array.name, subject);  // It refuses all but UTF-8.
    const std::string name = array.name + ".npy";
    if (name.size() > UINT16_MAX || name.find('\0') != std::string::npos)
      throw argument_error{
          fmt::format("{}: no member can be named '{}'", subject, printable(name))};
    const layout& elements = array.elements;
    const std::string header = npy_preamble_and_header(elements.dtype(), elements.shape());
    const zip_member& member = members.emplace_back(
        zip_member{name, header, end, header.size() + elements.size() * elements.dtype().size(),
                   add_to_checksum(0, header.data(), header.size())});
    end += member.local_header().size();
    places.push_back(placed_at(elements, static_cast<std::int64_t>(end + header.size())));
    end += member.bytes;
  }
  auto file = std::make_unique<output_file>(operation, path, options);
  if (!file->is_seekable()) throw io_error{subject + " is no regular file, so it takes no archive"};
  file->reserve(static_cast<std::int64_t>(end));
  return {std::make_shared<npz_output>(std::move(file), std::move(members), end), places};
}

}  // namespace restride::detail::io
