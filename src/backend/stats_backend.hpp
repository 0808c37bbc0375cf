#pragma once

// What statistics need of a kind of device.

#include <array>
#include <memory>
#include <string>

#include "backend/backend.hpp"
#include "kernels/stats/types.hpp"
#include "plan/stats/stats_problem.hpp"

namespace restride::detail {

/// Dense arrays for the results, aligned to 8 bytes.
struct stats_destination {
  std::array<address, kernels::FIELDS> fields{};
  /// A bit for each field to write. With none, the first address takes whole `kernels::moments`.
  unsigned wanted = 0;
};

class prepared_stats : public interface {
 public:
  /// `source` is the view's first element, at any alignment. The work that this queues stays valid
  /// if the object is destroyed.
  virtual void run(stream_backend& stream, address source, const stats_destination& to) const = 0;
  [[nodiscard]] virtual std::string describe() const = 0;
};

class stats_backend : public interface {
 public:
  /// The problem has results. Throws `unsupported_error` if the device lacks what it needs.
  [[nodiscard]] virtual std::unique_ptr<prepared_stats> prepare(device_backend& where,
                                                                stats_problem problem) const = 0;
  /// Reads 16-byte vectors from an aligned address, and does nothing with them.
  virtual void read(stream_backend& stream, address source, std::int64_t vectors) const = 0;
};

// They are never destroyed, because a static's destructor may still use them.
const stats_backend& cpu_stats();
const stats_backend& cuda_stats();
const stats_backend& opencl_stats();

}  // namespace restride::detail
