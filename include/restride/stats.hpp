#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <restride/any_view.hpp>
#include <restride/stream.hpp>

namespace RESTRIDE_EXPORT restride {

/// The axes to reduce. `std::nullopt` means all of them, and an empty list none. A negative axis
/// counts from the last.
class axis_list {
 public:
  // There is no default constructor, so that `{}` is the empty list.
  axis_list(std::nullopt_t /*all*/) noexcept {}
  axis_list(std::initializer_list<detail::any_integer> axes) : listed_{dims(axes)} {}
  axis_list(const dims& axes) : listed_{axes} {}
  axis_list(const std::optional<dims>& axes) : listed_{axes} {}
  template <std::integral I>
  axis_list(const std::vector<I>& axes) : listed_{dims(axes)} {}

  [[nodiscard]] const std::optional<dims>& listed() const noexcept { return listed_; }

 private:
  std::optional<dims> listed_;
};

/// A number that keeps every bit of a 64-bit integer.
class scalar {
 public:
  using value_type = std::variant<std::int64_t, std::uint64_t, double>;

  template <std::signed_integral I>
  scalar(I number) noexcept : value_{std::int64_t{number}} {}
  template <std::unsigned_integral I>
  scalar(I number) noexcept : value_{std::uint64_t{number}} {}
  scalar(double number) noexcept : value_{number} {}

  [[nodiscard]] const value_type& value() const noexcept { return value_; }

 private:
  value_type value_;
};

struct stats_options {
  axis_list axis = std::nullopt;
  /// The variance divides by `count - ddof`, and is NaN unless that is positive.
  std::int64_t ddof = 0;
  /// Otherwise one NaN makes everything but the count NaN.
  bool skip_nan = false;
  /// Elements equal to this are skipped. For floats it is rounded to their type first. An integer
  /// type that cannot hold it has no such elements.
  std::optional<scalar> no_data{};
  /// Whether the results keep the reduced axes, with an extent of 1.
  bool keepdims = false;
};

namespace detail {
struct stats_access;
class queued_stats;
struct planned_stats;
struct summary;
}  // namespace detail

/// Statistics in host memory: one value for each index of `shape`, in row-major order. An empty set
/// has count 0, and NaN for the rest.
class statistics {
 public:
  dims shape;  ///< The extents of the axes that were kept.
  std::vector<std::int64_t> count;
  std::vector<double> mean;
  std::vector<double> var;
  std::vector<double> std;
  std::vector<double> min;
  std::vector<double> max;

  [[nodiscard]] std::int64_t ddof() const noexcept;

  /// The statistics of both sets, as if they had been one array. It works from sums that are more
  /// precise than the fields above, and ignores any change to those. Throws `shape_error` if the
  /// shapes differ, and `argument_error` if `ddof` does.
  [[nodiscard]] statistics merge(const statistics& other) const;

  /// Everything that `merge` needs, in a versioned form that any machine can read.
  [[nodiscard]] std::vector<std::byte> state() const;
  /// Throws `argument_error` if the state is damaged, or is of a later version.
  [[nodiscard]] static statistics from_state(std::span<const std::byte> state);

 private:
  friend struct detail::stats_access;
  statistics() = default;

  std::shared_ptr<const detail::summary> summary_;
};

/// Statistics that a stream may still be computing. Copies share them, any thread may use them,
/// and they keep the stream alive.
class pending_statistics {
 public:
  // Moving copies, so that no handle is ever empty.
  pending_statistics(const pending_statistics&) = default;
  pending_statistics& operator=(const pending_statistics&) = default;
  ~pending_statistics() = default;

  /// The extents of the axes that were kept.
  [[nodiscard]] const dims& shape() const& noexcept;
  [[nodiscard]] dims shape() const&& noexcept { return shape(); }
  /// Waits for the stream and brings the results to the host, the first time it is called. Like
  /// `stream::synchronize`, that reports an index which a gather or a scatter skipped.
  [[nodiscard]] statistics get() const;

 private:
  friend struct detail::stats_access;
  explicit pending_statistics(std::shared_ptr<detail::queued_stats> queued)
      : queued_{std::move(queued)} {}

  std::shared_ptr<detail::queued_stats> queued_;
};

/// Count, mean, variance, standard deviation, minimum and maximum, from one read of `source`.
///
/// The source is on the stream's device, or on the CPU, from where it is uploaded. Throws
/// `range_error` for an axis that is absent, `shape_error` for one that is repeated, and
/// `type_error` for complex or opaque elements.
[[nodiscard]] pending_statistics stats(const stream& s, const any_const_view& source,
                                       const stats_options& options = {});

/// A plain read, and so the speed to compare `stats` with. The view is dense and on the stream's
/// device. Only the aligned 16-byte vectors within it are read. Throws `shape_error` or
/// `device_error` for any other view.
void device_read(const stream& s, const any_const_view& source);

/// Where a `stats_plan` writes. Each view is dense, aligned to its elements, on the plan's device
/// and of the plan's `shape()`. `count` is int64 and the others are of any floating type. Any may
/// be left out.
struct stats_outputs {
  std::optional<any_view> count{};
  std::optional<any_view> mean{};
  std::optional<any_view> var{};
  std::optional<any_view> std{};
  std::optional<any_view> min{};
  std::optional<any_view> max{};
};

/// Statistics planned once and run many times, with results that stay on the device. Copies share
/// the plan, and any thread may run it.
class stats_plan {
 public:
  /// Plans for this type, shape and strides. No element is touched. Throws as `stats` does.
  stats_plan(restride::device where, const any_const_view& source,
             const stats_options& options = {});
  // Moving copies, so that no handle is ever empty.
  stats_plan(const stats_plan&) = default;
  stats_plan& operator=(const stats_plan&) = default;
  ~stats_plan() = default;

  /// Runs on any view with the planned type, shape, strides and device. On a GPU it never blocks,
  /// and can be captured in a graph. Throws `overlap_error` if an output overlaps another view, and
  /// an `argument_error` or a `device_error` for a view that does not suit.
  void operator()(const stream& s, const any_const_view& source,
                  const stats_outputs& outputs) const;

  [[nodiscard]] restride::device device() const noexcept;
  /// The extents of the axes that are kept.
  [[nodiscard]] const dims& shape() const& noexcept;
  [[nodiscard]] dims shape() const&& noexcept { return shape(); }
  /// What was chosen, for people to read. The wording may change.
  [[nodiscard]] std::string describe() const;

 private:
  std::shared_ptr<const detail::planned_stats> plan_;
};

std::ostream& operator<<(std::ostream& out, const stats_plan& plan);

}  // namespace RESTRIDE_EXPORT restride
