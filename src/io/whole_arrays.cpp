#include <restride/npy.hpp>

#include <restride/error.hpp>

#include "formats.hpp"
#include "save.hpp"

namespace restride {
namespace {

namespace io = detail::io;

any_array load(const stream& s, const io::stored_array& stored) {
  const stored_view source =
      io::as_stored_view(std::make_shared<io::stored_array>(io::made_ready(stored)));
  any_array result{s, source.elements.dtype(), source.elements.shape(), uninitialized};
  const block_copy all{source, result.view()};
  copy_in_blocks(s, {&all, 1}, {}, "load");
  return result;
}

void save_one(std::string_view operation, const stream& s, const any_const_view& source,
              const std::filesystem::path& path, file_format format) {
  const saved_array only{std::nullopt, source};
  io::save_as(operation, s, {&only, 1}, path, {.format = write_options{format}});
}

}  // namespace

any_array load_npy(const stream& s, const std::filesystem::path& path, const npy_options& options) {
  const auto file = std::make_shared<io::input_file>("load_npy", path);
  if (io::starts_as_zip(*file)) {
    const io::file_contents archive = io::open_npz(file, options.dtype);
    return load(s, io::choose_member(archive, options.member).open());
  }
  if (options.member) {
    throw argument_error{file->subject() + " is not an archive (.npz), so it has no members"};
  }
  return load(s, io::open_npy(file, options.dtype));
}

any_array load_raw(const stream& s, const std::filesystem::path& path, dtype type,
                   const dims& shape, std::int64_t offset) {
  return load(s, io::open_raw(std::make_shared<io::input_file>("load_raw", path),
                              {.shape = shape, .dtype = type, .offset = offset}));
}

void save_npy(const stream& s, const any_const_view& source, const std::filesystem::path& path) {
  save_one("save_npy", s, source, path, file_format::npy);
}

void save_raw(const stream& s, const any_const_view& source, const std::filesystem::path& path) {
  save_one("save_raw", s, source, path, file_format::raw);
}

}  // namespace restride
