#pragma once

// What each device keeps for transfers.

#include <cstdint>
#include <memory>

#include <restride/stream.hpp>

#include "backend/backend.hpp"

namespace restride::detail {

/// A stream for work on a device that the caller gave no stream for.
const stream& internal_stream(device where);

/// Pinned host memory, borrowed from a small pool because pinning is slow.
class staging_buffer {
 public:
  /// Large enough to hide the cost of starting a transfer, and small enough to stay in the cache.
  static constexpr std::int64_t capacity = std::int64_t{4} << 20;

  explicit staging_buffer(device gpu);
  staging_buffer(const staging_buffer&) = delete;
  staging_buffer& operator=(const staging_buffer&) = delete;
  /// Waits for the last transfer.
  ~staging_buffer();

  /// Waits for the last transfer, after which the host may use the bytes.
  void* await();
  void upload(stream_backend& queue, address destination, std::int64_t bytes);
  void download(stream_backend& queue, address source, std::int64_t bytes);

 private:
  device gpu_;
  std::shared_ptr<void> memory_;
  std::shared_ptr<event_backend> last_transfer_;
};

}  // namespace restride::detail
