#pragma once

#include <memory>
#include <utility>

#include <restride/device.hpp>
#include <restride/stream.hpp>

#include "backend/backend.hpp"

namespace restride::detail {

/// The way between the public handles and the back ends behind them.
struct access {
  /// Unchecked, so that a back end can name its devices while it is still listing them.
  static constexpr device make_device(device_kind kind, int index) noexcept {
    device result;
    result.kind_ = kind;
    result.index_ = index;
    return result;
  }

  static stream make_stream(std::shared_ptr<stream_backend> queue) {
    return stream{std::move(queue)};
  }
  static event make_event(std::shared_ptr<event_backend> point) { return event{std::move(point)}; }

  static stream_backend& backend(const stream& s) noexcept { return *s.backend_; }
  static std::shared_ptr<stream_backend> lasting_handle(const stream& s) {
    auto lasting = s.backend_->lasting_handle();
    return lasting ? lasting : s.backend_;
  }
  static event_backend& backend(const event& e) noexcept { return *e.backend_; }
};

}  // namespace restride::detail
