#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace restride::detail {

/// The terms of a borrowed stream. Its owner may destroy it once the caller's handles are gone, so
/// whatever stores the stream asks here before it touches the stream of its own accord.
class stream_loan {
 public:
  /// A handle that does not prolong the loan. The stream is known to exist now, and its work so far
  /// is covered by any later `last_use`.
  virtual std::shared_ptr<stream_backend> lasting_handle() = 0;
  /// If so, only `deallocate` and the functions here may be called.
  [[nodiscard]] virtual bool has_ended() const noexcept = 0;
  /// For a loan that has ended. Null if it ended during a capture.
  [[nodiscard]] virtual std::shared_ptr<event_backend> last_use() const = 0;

 protected:
  ~stream_loan() = default;
};

}  // namespace restride::detail
