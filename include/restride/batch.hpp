#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include <restride/copy.hpp>

namespace restride {

/// One copy of a batch.
struct copy_pair {
  any_const_view source;
  any_view destination;
  copy_options options{};
};

namespace detail {
class planned_batch;
}

/// Many copies within one device, of any shapes and types, planned once and run together: in one
/// launch on CUDA, and on OpenCL in as few as their buffers allow.
///
/// The plan is for these very addresses, and borrows the memory, which must outlive its runs.
/// Copies share the plan, and any thread may run it.
class batch_plan {
 public:
  /// No element is touched. Every view must be on `where`. Throws `overlap_error` if a destination
  /// overlaps itself, another destination or any source.
  batch_plan(restride::device where, const std::vector<copy_pair>& pairs);
  // Moving copies, so that no handle is ever empty.
  batch_plan(const batch_plan&) = default;
  batch_plan& operator=(const batch_plan&) = default;
  ~batch_plan() = default;

  /// On a GPU it never allocates or blocks, and can be captured in a graph.
  void operator()(const stream& s) const;

  [[nodiscard]] restride::device device() const noexcept;
  /// What was chosen and why, for people to read. The wording may change.
  [[nodiscard]] std::string describe() const;

 private:
  std::shared_ptr<const detail::planned_batch> plan_;
};

/// Plans a batch on the stream's device and runs it once.
void copy_batch(const stream& s, const std::vector<copy_pair>& pairs);

std::ostream& operator<<(std::ostream& out, const batch_plan& plan);

}  // namespace restride
