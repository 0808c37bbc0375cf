#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "backend/backend.hpp"
#include "probe/geometry.hpp"

namespace restride::detail::probing {

using gpu_uuid = std::array<unsigned char, 16>;

/// What a driver says of a device's memory.
struct device_facts {
  std::vector<std::int64_t> cache_bytes{};  ///< As in `probe_hardware`.
  std::optional<std::int64_t> free_bytes{};
  std::optional<double> memory_clock_mhz{};
  std::optional<int> bus_width_bits{};
  std::optional<gpu_uuid> nvidia_uuid{};
};

struct launch {
  probe_args args{};
  int width = 1;
  std::int64_t blocks = 1;
  void* source = nullptr;  ///< The base of a buffer.
  void* destination = nullptr;
};

/// Waits for some work, and gives the seconds that it took.
using pending_time = std::function<double()>;

/// Times what `work` queues on `queue`, by the device's clock.
pending_time time_on(stream_backend& queue, const std::function<void()>& work);

/// A device, as the probe needs it.
class target : public interface {
 public:
  explicit target(device_backend& owner) : queue_{owner.make_stream()} {}

  [[nodiscard]] stream_backend& queue() const noexcept { return *queue_; }
  [[nodiscard]] const device_info& info() const noexcept { return queue_->owner().info(); }
  [[nodiscard]] const geometry& shape() const noexcept {
    return info().is_gpu ? gpu_geometry : cpu_geometry;
  }

  [[nodiscard]] virtual device_facts facts() const = 0;
  virtual void run(const launch& kernel) = 0;
  virtual pending_time run_timed(const launch& kernel) {
    return time_on(*queue_, [&] { run(kernel); });
  }
  /// The vendor's own copy.
  virtual void copy_bytes(void* source, void* destination, std::int64_t bytes) {
    queue_->copy_bytes({source}, {destination}, bytes);
  }

 private:
  std::shared_ptr<stream_backend> queue_;
};

std::unique_ptr<target> make_target(device where);
std::unique_ptr<target> make_cpu_target(device_backend& owner);
std::unique_ptr<target> make_cuda_target(device_backend& owner);
std::unique_ptr<target> make_opencl_target(device_backend& owner);

device_facts host_facts();
/// All but the free memory, so that no context starts. Empty if CUDA does not see the card.
std::optional<device_facts> cuda_facts(const gpu_uuid& card);

}  // namespace restride::detail::probing
