#pragma once

#include <cstdint>

#include "backend/backend.hpp"

namespace restride::detail {

/// Bytes that are allocated and freed in the order of a stream, which must outlive them. A size of
/// zero allocates nothing.
class device_buffer {
 public:
  device_buffer(stream_backend& queue, std::int64_t bytes)
      : queue_{&queue}, base_{bytes > 0 ? queue.allocate(bytes) : nullptr} {}
  device_buffer(const device_buffer&) = delete;
  device_buffer& operator=(const device_buffer&) = delete;
  ~device_buffer() {
    if (base_ != nullptr) queue_->deallocate(base_);
  }

  [[nodiscard]] address begin() const noexcept { return {base_, 0}; }

 private:
  stream_backend* queue_;
  void* base_;
};

}  // namespace restride::detail
