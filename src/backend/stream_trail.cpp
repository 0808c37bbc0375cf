// A stream's trail records an event only when it is asked for one, so that repeated calls cost
// none.

#include <exception>

#include <restride/error.hpp>

#include "backend/gpu_device.hpp"

namespace restride::detail {

class stream_trail final : public trail {
 public:
  stream_trail(device_backend& gpu, stream_backend& followed) : gpu_{gpu}, stream_{&followed} {}

  [[nodiscard]] std::optional<std::shared_ptr<event_backend>> mark() override {
    const std::lock_guard lock{mutex_};
    if (stream_backend* const stream = stream_) {
      if (!can_record(*stream)) return std::nullopt;
      return stream->record();
    }
    if (is_lost_ && !gpu_.wait_for_all_work()) throw device_error{"the device has failed"};
    is_lost_ = false;
    return last_;
  }

  [[nodiscard]] bool has_ended() const noexcept override { return stream_ == nullptr; }

  void leave(stream_backend& stream, bool is_followed) noexcept {
    const std::lock_guard lock{mutex_};
    stream_ = nullptr;
    if (!is_followed) return;
    is_lost_ = true;
    try {
      if (!can_record(stream)) return;
      last_ = stream.record();
      is_lost_ = false;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it stays lost.
    }
  }

 private:
  /// CUDA's default stream cannot even be asked while a stream that it would wait for is captured.
  static bool can_record(const stream_backend& stream) {
    try {
      return !stream.is_capturing();
    } catch (const device_error&) {
      return false;
    }
  }

  device_backend& gpu_;
  std::mutex mutex_;
  std::atomic<stream_backend*> stream_;
  std::shared_ptr<event_backend> last_;
  bool is_lost_ = false;  ///< Only a wait for the whole device is sure to cover the work.
};

gpu_stream::gpu_stream(device_backend& gpu) : trail_{std::make_shared<stream_trail>(gpu, *this)} {}

std::shared_ptr<trail> gpu_stream::follow(bool /*is_captured*/) {
  std::shared_ptr<stream_trail> followed = trail_;
  // This call may be the last to reach the stream.
  if (followed->has_ended()) followed->leave(*this, true);
  return followed;
}

void gpu_stream::leave_trail() noexcept {
  if (!trail_->has_ended()) trail_->leave(*this, trail_.use_count() > 1);
}

}  // namespace restride::detail
