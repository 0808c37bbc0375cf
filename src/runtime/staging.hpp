#pragma once

// What each device keeps for transfers.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <restride/stream.hpp>

#include "backend/backend.hpp"

namespace restride::detail {

/// A stream for work on a device that the caller gave no stream for.
const stream& internal_stream(device where);

struct pinned_block {
  std::shared_ptr<void> memory;
  std::vector<std::shared_ptr<event_backend>> transfers{};  ///< Those that may not have finished.
  std::uint64_t user = 0;  ///< The id of the stream that it was lent to.
};

/// Buffers of pinned host memory that take turns. They are borrowed from the device's pool, which
/// is filled on first use, and never holds more than 128 MiB.
class staging_ring {
 public:
  static constexpr std::int64_t block_bytes = std::int64_t{8} << 20;

  /// There may be fewer buffers than `wanted`, but there is at least one.
  staging_ring(device gpu, const stream_backend& user, std::int64_t buffer_bytes,
               std::int64_t wanted);
  staging_ring(const staging_ring&) = delete;
  staging_ring& operator=(const staging_ring&) = delete;
  /// The last transfers may go on: the pool remembers them.
  ~staging_ring();

  [[nodiscard]] std::int64_t size() const { return std::ssize(transfers_); }
  // Each `turn` stands for the buffer whose turn it is.
  [[nodiscard]] std::byte* buffer(std::int64_t turn) const;
  /// Whether no transfer is using it.
  [[nodiscard]] bool is_idle(std::int64_t turn);
  /// It is in use until `queue` has done all that it now has.
  void note_transfer(std::int64_t turn, stream_backend& queue);

 private:
  void give_back() noexcept;

  device gpu_;
  std::int64_t buffer_bytes_;
  std::int64_t buffers_in_block_;
  std::vector<pinned_block> blocks_;
  std::vector<std::shared_ptr<event_backend>> transfers_;  ///< The last of each buffer, or null.
};

}  // namespace restride::detail
