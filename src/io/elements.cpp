#include "elements.hpp"

#include <bit>

#include <restride/copy.hpp>

namespace restride::io {
namespace {

static_assert(std::endian::native == std::endian::little, "files are read and written unswapped");

/// A CPU stream is kept, so that an array made on it belongs to the caller's stream.
stream host_stream(const stream& s) {
  return s.device().is_cpu() ? s : stream{device::cpu()};
}

/// Reverses the bytes of each number. A complex element is two numbers.
any_array swap_bytes(const any_array& elements) {
  const std::int64_t width = elements.dtype().size() / (elements.dtype().is_complex() ? 2 : 1);
  const layout numbers{dtype::uint8, {elements.size_bytes() / width, width}};
  any_array swapped{elements.stream(), elements.dtype(), elements.shape(), uninitialized};
  copy(elements.stream(), host_view(elements.data(), numbers).flip(-1),
       host_view(swapped.data(), numbers));
  return swapped;
}

dims column_major_strides(const stored_array& stored) {
  dims strides;
  std::int64_t stride = stored.type.size();
  for (const auto extent : stored.shape) {
    strides.push_back(stride);
    stride *= extent;
  }
  return strides;
}

}  // namespace

std::optional<std::int64_t> dense_bytes(dtype type, const dims& shape) {
  std::int64_t bytes = type.size();
  bool empty = false;
  for (const auto extent : shape) {
    if (extent == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      return std::nullopt;
    }
  }
  return empty ? 0 : bytes;
}

any_array read_elements(const stream& s, const input_file& file, const stored_array& stored) {
  any_array on_host{host_stream(s), stored.type, stored.shape, uninitialized};
  file.read(stored.offset, on_host.data(), on_host.size_bytes());
  if (stored.big_endian) on_host = swap_bytes(on_host);
  if (s.device().is_cpu() && !stored.column_major) return on_host;

  const layout as_stored{stored.type, stored.shape,
                         stored.column_major ? column_major_strides(stored) : on_host.strides()};
  any_array result{s, stored.type, stored.shape, uninitialized};
  copy(s, host_view(on_host.data(), as_stored), result);
  return result;
}

void write_elements(const stream& s, const any_const_view& source, output_file& file) {
  s.synchronize();
  if (source.device().is_cpu() && source.is_dense()) {
    file.write(source.data(), source.size_bytes());
    return;
  }
  any_array on_host{host_stream(s), source.dtype(), source.shape(), uninitialized};
  copy(source.device().is_cpu() ? on_host.stream() : s, source, on_host);
  file.write(on_host.data(), on_host.size_bytes());
}

}  // namespace restride::io
