#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include <restride/export.hpp>

namespace RESTRIDE_EXPORT restride {

namespace detail {
struct access;
}

enum class device_kind : std::uint8_t { cpu, cuda, opencl };

struct device_info {
  std::string name;
  std::string platform;  ///< The driver or OpenCL platform, with its version.
  std::int64_t memory_bytes = 0;
  std::int64_t max_allocation_bytes = 0;
  std::int64_t row_alignment = 0;  ///< Pitched rows start at multiples of this many bytes.
  int compute_units = 0;
  bool is_gpu = false;
  bool has_float64 = true;
  std::string why_unusable{};  ///< Empty unless this build can do no work on the device.
};

/// Names a device that is present. Asking for an absent one throws a `device_error` that lists
/// those present.
class device {
 public:
  /// The CPU.
  constexpr device() noexcept = default;
  /// Throws `device_error` if it is absent.
  device(device_kind kind, int index);

  static constexpr device cpu() noexcept { return {}; }
  /// Reads "cpu", "cuda:N", "opencl:N" or "auto". A missing ":N" means 0. Any other text throws
  /// `argument_error`.
  static device parse(std::string_view name);
  /// The first usable CUDA device, else the first usable OpenCL GPU, else the CPU.
  static device best();
  /// Every device present, the CPU first.
  static std::vector<device> all();
  /// Why there is no device of this kind, such as a driver that is too old. Empty if there is one.
  static std::string why_absent(device_kind kind);

  [[nodiscard]] constexpr device_kind kind() const noexcept { return kind_; }
  [[nodiscard]] constexpr int index() const noexcept { return index_; }
  [[nodiscard]] constexpr bool is_cpu() const noexcept { return kind_ == device_kind::cpu; }
  /// The name that `parse` reads.
  [[nodiscard]] std::string to_string() const;
  [[nodiscard]] const device_info& info() const;

  friend constexpr bool operator==(device, device) = default;

 private:
  friend struct detail::access;

  device_kind kind_ = device_kind::cpu;
  int index_ = 0;
};

/// The host memory that this process can still use, within the limit of a container or a batch job.
std::int64_t free_host_bytes();

std::ostream& operator<<(std::ostream& out, device where);

}  // namespace RESTRIDE_EXPORT restride
