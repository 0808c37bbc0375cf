#include <restride/npy.hpp>

#include <restride/copy.hpp>
#include <restride/error.hpp>

#include "formats.hpp"

namespace restride {
namespace {

namespace io = detail::io;

/// A CPU stream is kept, so that an array made on it belongs to the caller's stream.
stream host_stream(const stream& s) {
  return s.device().is_cpu() ? s : stream{device::cpu()};
}

any_array load(const stream& s, const io::stored_array& stored) {
  const layout& elements = stored.elements;
  any_array on_host{host_stream(s), elements.dtype(), elements.shape(), uninitialized};
  const layout as_read = io::read_part(stored, elements, static_cast<std::byte*>(on_host.data()));
  if (s.device().is_cpu() && as_read.is_dense()) return on_host;

  any_array result{s, elements.dtype(), elements.shape(), uninitialized};
  copy(s, host_view(on_host.data(), as_read), result);
  return result;
}

void save(const stream& s, const std::string& header, const any_const_view& source,
          io::output_file& file) {
  file.write(0, header.data(), std::ssize(header));
  s.synchronize();
  if (source.device().is_cpu() && source.is_dense()) {
    file.write(std::ssize(header), source.data(), source.size_bytes());
  } else {
    any_array on_host{host_stream(s), source.dtype(), source.shape(), uninitialized};
    copy(source.device().is_cpu() ? on_host.stream() : s, source, on_host);
    file.write(std::ssize(header), on_host.data(), on_host.size_bytes());
  }
  file.commit();
}

}  // namespace

any_array load_npy(const stream& s, const std::filesystem::path& path, const npy_options& options) {
  const auto file = std::make_shared<io::input_file>("load_npy", path);
  if (io::starts_as_zip(*file)) return load(s, io::open_npz(file, options.member, options.dtype));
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
  io::output_file file{"save_npy", path};
  save(s, io::npy_preamble_and_header(source.dtype(), source.shape()), source, file);
}

void save_raw(const stream& s, const any_const_view& source, const std::filesystem::path& path) {
  io::output_file file{"save_raw", path};
  save(s, "", source, file);
}

}  // namespace restride
