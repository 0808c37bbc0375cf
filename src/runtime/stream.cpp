#include <fmt/core.h>
#include <restride/error.hpp>
#include <restride/stream.hpp>

#include "backend/access.hpp"
#include "runtime/submit.hpp"

namespace restride {

device event::device() const noexcept {
  return backend_->where();
}

bool event::ready() const {
  return backend_->ready();
}

void event::synchronize() const {
  backend_->synchronize();
  release_finished();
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
  release_finished();
  detail::report_index_fault("synchronize", *this);
}

bool stream::is_capturing() const {
  return backend_->is_capturing();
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
