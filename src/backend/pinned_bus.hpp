#pragma once

#include <cstdint>

#include "backend/backend.hpp"
#include "plan/copy/row_copy.hpp"

namespace restride::detail {

enum class host_memory : std::uint8_t {
  pageable,  ///< No queued work writes it.
  pinned,    ///< The device's kernels and copy engines can use all of it, at the host's addresses.
  mixed,     ///< Managed, or pinned only in part: queued work may write it, but it must be staged.
  device,    ///< Not host memory at all.
};

/// How a device works on pinned host memory in place.
class pinned_bus {
 public:
  /// `bytes` counts from `first`.
  [[nodiscard]] virtual host_memory locate(address first, byte_range bytes) const = 0;
  /// Queues the rows on a copy engine. Each address is that of the first row.
  virtual void copy_rows(stream_backend& queue, address source, address destination,
                         const row_copy& rows) const = 0;

 protected:
  ~pinned_bus() = default;
};

}  // namespace restride::detail
