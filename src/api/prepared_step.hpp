#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api/access.hpp"

namespace restride::detail {

/// One half of a split copy, prepared for a device.
class prepared_step {
 public:
  prepared_step(device where, copy_problem problem, copy_alignment alignment) {
    // A box within one channel has no need of a table.
    if (problem.channels.size() == 1) {
      only_channel_ = problem.channels.front();
      problem.channels.clear();
    }
    copy_ = backend_of(where).prepare(problem, alignment);
  }

  void run(stream_backend& queue, address source, address destination,
           const coefficient& uniform) const {
    copy_->run(queue, source, destination, only_channel_.value_or(uniform));
  }
  [[nodiscard]] std::string describe() const { return copy_->describe(); }

 private:
  std::unique_ptr<prepared_copy> copy_;
  std::optional<coefficient> only_channel_;
};

/// The alignment of an address `offset` bytes after one of alignment `base`.
[[nodiscard]] inline std::int64_t shifted_alignment(std::int64_t base, std::int64_t offset) {
  constexpr std::int64_t period = copy_alignment::period;
  return (base + offset % period + period) % period;
}

}  // namespace restride::detail
