#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include <restride/copy.hpp>

namespace RESTRIDE_EXPORT restride {

/// One copy of a batch.
struct copy_pair {
  any_const_view source;
  any_view destination;
  copy_options options{};
};

namespace detail {
struct planned_batch;
}

/// Many copies within one device or between it and the host, of any shapes and types, planned once
/// and run together: in one launch on CUDA, and on OpenCL in as few as their buffers allow. Those
/// that cross the bus share one pipeline.
///
/// The plan borrows the memory of these pairs, which must outlive its runs on them.
/// Copies share the plan, and any thread may run it.
class batch_plan {
 public:
  /// No element is touched. Every view must be on `where`. Throws as `copy` does, and
  /// `overlap_error` if a destination overlaps itself, another destination or any source.
  batch_plan(restride::device where, const std::vector<copy_pair>& pairs);
  // Moving copies, so that no handle is ever empty.
  batch_plan(const batch_plan&) = default;
  batch_plan& operator=(const batch_plan&) = default;
  ~batch_plan() = default;

  /// Runs on the planned views. On a GPU it never allocates or blocks, and can be captured. Throws
  /// `device_error` for a stream of another device.
  void operator()(const stream& s) const;

  /// Runs on other views, with the planned options. Throws as `copy_plan` does unless each has the
  /// planned type, shape, strides and device, and as the constructor does if they overlap.
  void operator()(const stream& s, const std::vector<any_const_view>& sources,
                  const std::vector<any_view>& destinations) const;

  [[nodiscard]] restride::device device() const noexcept;
  /// What was chosen and why, for people to read. The wording may change.
  [[nodiscard]] std::string describe() const;

 private:
  std::shared_ptr<const detail::planned_batch> plan_;
};

/// Runs a batch on the stream's device. Throws as `batch_plan`'s constructor does.
void copy_batch(const stream& s, const std::vector<copy_pair>& pairs);

std::ostream& operator<<(std::ostream& out, const batch_plan& plan);

}  // namespace RESTRIDE_EXPORT restride
