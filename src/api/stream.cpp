#include <fmt/core.h>
#include <restride/error.hpp>
#include <restride/stream.hpp>

#include "api/access.hpp"
#include "api/index_fault.hpp"
#include "backend/gpu_device.hpp"

namespace restride {

device event::device() const noexcept {
  return backend_->where();
}

bool event::ready() const {
  return backend_->ready();
}

void event::synchronize() const {
  backend_->synchronize();
}

double event::seconds_since(const event& start) const {
  if (start.device() != device()) {
    throw device_error{fmt::format("seconds_since: the start is on {} but the end is on {}",
                                   start.device().to_string(), device().to_string())};
  }
  start.synchronize();
  synchronize();
  return backend_->seconds_since(*start.backend_);
}

stream::stream(restride::device where) : backend_{detail::backend_of(where).make_stream()} {}

device stream::device() const noexcept {
  return backend_->owner().where();
}

void stream::synchronize() const {
  backend_->synchronize();
  detail::report_index_fault("synchronize", *this);
}

void detail::report_index_fault(std::string_view operation, const stream& s) {
  stream_backend& queue = access::backend(s);
  if (s.device().is_cpu() || !static_cast<gpu_device&>(queue.owner()).take_index_fault(queue))
    return;
  throw range_error{
      fmt::format("{}: a gather or a scatter on {} met an index that was out of range", operation,
                  s.device().to_string())};
}

event stream::record() const {
  return detail::access::make_event(backend_->record());
}

void stream::wait(const event& done) const {
  if (done.device().kind() == device().kind()) {
    backend_->wait(detail::access::backend(done));
  } else {
    done.synchronize();
  }
}

}  // namespace restride
