#pragma once

#include <memory>
#include <utility>
#include <vector>

#include <restride/any_view.hpp>
#include <restride/device.hpp>

namespace RESTRIDE_EXPORT restride {

namespace detail {
class event_backend;
class stream_backend;
struct access;
}  // namespace detail

/// A point in a stream's work, made by `stream::record`. Copies share it.
class event {
 public:
  // Moving copies, so that no handle is ever empty.
  event(const event&) = default;
  event& operator=(const event&) = default;
  ~event() = default;

  [[nodiscard]] restride::device device() const noexcept;
  /// Whether the work before the event has finished.
  [[nodiscard]] bool ready() const;
  /// Waits for that work.
  void synchronize() const;
  /// Waits for both events, and gives the time between them by their device's clock. Throws
  /// `device_error` if their devices differ.
  [[nodiscard]] double seconds_since(const event& start) const;

 private:
  friend struct detail::access;
  explicit event(std::shared_ptr<detail::event_backend> backend) : backend_{std::move(backend)} {}

  std::shared_ptr<detail::event_backend> backend_;
};

/// An ordered queue of work on one device. Copies share the queue, and any thread may use it.
/// On the CPU each call finishes before it returns.
class stream {
 public:
  /// Throws `device_error` if the device cannot be used.
  explicit stream(restride::device where);
  // Moving copies, so that no handle is ever empty.
  stream(const stream&) = default;
  stream& operator=(const stream&) = default;
  ~stream() = default;

  [[nodiscard]] restride::device device() const noexcept;
  /// Waits for everything queued so far. Throws `range_error`, once, if a gather or a scatter has
  /// met an index out of range in a list on the GPU.
  void synchronize() const;
  /// Marks the end of the work queued so far.
  [[nodiscard]] event record() const;
  /// Holds later work back until `done`. For an event of another back end, the caller waits.
  void wait(const event& done) const;

  /// Whether work is being recorded into a CUDA graph, and not run.
  [[nodiscard]] bool is_capturing() const;

  friend bool operator==(const stream&, const stream&) = default;

 private:
  friend struct detail::access;
  explicit stream(std::shared_ptr<detail::stream_backend> backend) : backend_{std::move(backend)} {}

  std::shared_ptr<detail::stream_backend> backend_;
};

/// Holds `owner` until the work queued so far has finished, or in a capture until the graph is
/// destroyed. It is for borrowed memory: restride's own arrays need no help.
///
/// A loop over temporaries can run far ahead of a GPU. So once the views in `used` of unfinished
/// calls add up to more than 4 GiB, this waits for the oldest call.
void keep_alive(const stream& s, std::shared_ptr<const void> owner,
                const std::vector<any_const_view>& used = {});

/// Drops what was kept for work that has since finished. Waiting for a stream or an event does so
/// too, as does making an array.
void release_finished() noexcept;

}  // namespace RESTRIDE_EXPORT restride
