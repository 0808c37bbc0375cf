#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <restride/export.hpp>

namespace RESTRIDE_EXPORT restride {
namespace detail {

/// A file whose bytes have addresses on the host. Failures throw `io_error`.
class mapped_file {
 public:
  mapped_file() = default;
  mapped_file(const mapped_file&) = delete;
  mapped_file& operator=(const mapped_file&) = delete;
  virtual ~mapped_file() = default;

  /// Fills the addresses, the first time, if the file holds its elements in another form.
  virtual void unpack() const {}
  /// Between these two, an address that the file no longer has reads as zeros, and not as a signal.
  virtual void begin_reading() const noexcept = 0;
  virtual void end_reading() const noexcept = 0;
  virtual void require_unchanged() const = 0;
  /// Checks any checksum, if so many bytes are all that it covers.
  virtual void verify_if_whole(std::int64_t /*bytes*/) const {}

  /// From now on a page that is not in the cache brings megabytes with it, which a gather of a few
  /// rows would not want.
  virtual void read_far_ahead() const noexcept {}
  /// Copies bytes without mapping their cached pages, which is the faster for long runs.
  virtual void read(std::span<const std::byte> mapped, std::byte* destination) const = 0;
};

}  // namespace detail
}  // namespace RESTRIDE_EXPORT restride
