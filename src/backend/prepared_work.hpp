#pragma once

#include "backend/backend.hpp"

namespace restride::detail {

/// Work on particular addresses of one device, with its tables in place.
class prepared_work : public interface {
 public:
  /// What this queues stays valid if the object is destroyed.
  virtual void run(stream_backend& stream) const = 0;
};

}  // namespace restride::detail
