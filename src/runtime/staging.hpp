#pragma once

// What each device keeps for transfers.

#include <cstdint>
#include <memory>

#include <restride/stream.hpp>

#include "backend/backend.hpp"

namespace restride::detail {

/// A stream for work on a device that the caller gave no stream for.
const stream& internal_stream(device where);

struct pinned_block {
  std::shared_ptr<void> memory;
  std::shared_ptr<event_backend> last_transfer{};  ///< Null if it has finished.
  std::uint64_t user = 0;                          ///< The id of the stream that it was lent to.
};

/// Pinned host memory, borrowed from a small pool because pinning is slow.
class staging_buffer {
 public:
  /// Large enough to hide the cost of starting a transfer, and small enough to stay in the cache.
  static constexpr std::int64_t capacity = std::int64_t{4} << 20;

  /// It never has to wait for a transfer of another stream than `user`.
  staging_buffer(device gpu, const stream_backend& user);
  staging_buffer(const staging_buffer&) = delete;
  staging_buffer& operator=(const staging_buffer&) = delete;
  /// The last transfer may go on: the pool remembers it.
  ~staging_buffer();

  /// Waits for the last transfer, after which the host may use the bytes.
  void* await();
  void upload(stream_backend& queue, address destination, std::int64_t bytes);
  void download(stream_backend& queue, address source, std::int64_t bytes);

 private:
  void note_transfer(stream_backend& queue);

  device gpu_;
  pinned_block block_;
};

}  // namespace restride::detail
