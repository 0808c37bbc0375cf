#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <restride/any_view.hpp>
#include <restride/stream.hpp>

namespace RESTRIDE_EXPORT restride {

/// How a fraction becomes an integer. Either way the result saturates, and NaN gives 0.
enum class rounding : std::uint8_t {
  nearest,  ///< Ties go to the even neighbour.
  zero,     ///< Truncates, as NumPy's `astype` does.
};

namespace detail {
struct late_values;
}

/// Nothing, a number, or an array of real numbers that is read when the work runs.
using number_or_array = std::variant<std::monostate, double, any_const_view>;

/// `(x * scale + bias - mean) / deviation`, by arrays that broadcast to the destination as in
/// NumPy. They are on the stream's device or the host. A deviation of 0 gives results that are not
/// finite.
struct calibration {
  number_or_array scale{};
  number_or_array bias{};
  number_or_array mean{};
  number_or_array deviation{};
};

/// What happens to each element on its way.
struct copy_options {
  /// With either of these, each element becomes `fma(x, scale, bias)` before the cast. Each holds
  /// nothing, one value, or one value per index of `channel_axis`.
  std::vector<double> scale{};
  std::vector<double> bias{};
  /// An axis of the destination. A negative one counts from the last.
  std::optional<int> channel_axis{};
  restride::rounding rounding = restride::rounding::nearest;
  std::shared_ptr<const detail::late_values> late{};           ///< Internal; leave it null.
  std::shared_ptr<const restride::calibration> calibration{};  ///< In place of a scale and a bias.
};

/// Options for `copy`, `copy_plan`, `rearrange`, joins, `roll` and `unpack`. Each element gets the
/// bits that `normalized` would give it. The arrays must last as long as the options, or a plan of
/// them.
[[nodiscard]] inline copy_options calibrated(const calibration& by,
                                             rounding mode = rounding::nearest) {
  return {.rounding = mode, .calibration = std::make_shared<const calibration>(by)};
}

/// Options that give `(x * scale + bias - mean) / deviation`, folded into one scale and bias in
/// float64. Each holds nothing, one value, or one for each channel. Throws `shape_error` if their
/// numbers differ, and `argument_error` for a deviation of 0.
[[nodiscard]] copy_options normalized(copy_options options, const std::vector<double>& mean,
                                      const std::vector<double>& deviation);

/// Whether `options` do arithmetic on integers, whose results `source`'s own type might round or
/// saturate. The command and Python then ask for the result's type, where they would keep that one.
[[nodiscard]] bool needs_result_type(dtype source, const copy_options& options);

/// Copies each element of `source` to the same index of `destination`, casting it on the way.
///
/// The shapes must be equal. The views may be on different devices, and the stream's device must
/// be one of theirs, unless both are on the CPU: any stream serves for that. Views that overlap are
/// copied as if through a temporary. A call that is refused has written nothing.
///
/// Throws `shape_error` if the shapes differ or the scales do not suit the channels, `range_error`
/// for a bad `channel_axis`, `argument_error` if one is needed, `type_error` for a cast that does
/// not exist, `overlap_error` if the destination overlaps itself, and `device_error` for the wrong
/// stream.
void copy(const stream& s, const any_const_view& source, const any_view& destination,
          const copy_options& options = {});

/// Copies planes of shape (channels, ...) into interlaced elements of shape (..., channels). Throws
/// as `copy` does.
void interlace(const stream& s, const any_const_view& planes, const any_view& interlaced,
               const copy_options& options = {});

/// Copies interlaced elements of shape (..., channels) into planes of shape (channels, ...). Throws
/// as `copy` does.
void deinterlace(const stream& s, const any_const_view& interlaced, const any_view& planes,
                 const copy_options& options = {});

/// The device's own plain copy, and so the speed to compare `copy` with. Both views are dense,
/// disjoint, on the stream's device, and hold the same number of bytes. Throws `shape_error`,
/// `overlap_error` or `device_error` otherwise.
void device_memcpy(const stream& s, const any_const_view& source, const any_view& destination);

/// How hard a plan looks for the fastest way.
enum class plan_effort : std::uint8_t {
  estimate,  ///< By a cost model, in a fraction of a millisecond.
  /// Within one GPU, also times a few dozen candidates on scratch arrays as large as the views'
  /// footprints. That takes about 150 times as long as the copy. Without the memory, it estimates.
  measure,
};

namespace detail {
struct planned_copy;
}

/// A copy planned once and run many times. Copies share the plan, and any thread may run it.
class copy_plan {
 public:
  /// Plans for these types, shapes, strides and devices. No element is touched. Throws as
  /// `copy` does, and `overlap_error` if the views overlap.
  copy_plan(restride::device where, const any_const_view& source, const any_view& destination,
            const copy_options& options = {}, plan_effort effort = plan_effort::estimate);
  // Moving copies, so that no handle is ever empty.
  copy_plan(const copy_plan&) = default;
  copy_plan& operator=(const copy_plan&) = default;
  ~copy_plan() = default;

  /// Runs on any views with the planned types, shapes, strides and devices that do not overlap.
  /// Within one GPU it never allocates or blocks. It is fastest on addresses that are aligned as
  /// the planned ones were. Other views throw `type_error`, `shape_error`, `device_error` or
  /// `overlap_error`.
  void operator()(const stream& s, const any_const_view& source, const any_view& destination) const;

  [[nodiscard]] restride::device device() const noexcept;
  /// What was chosen and why, for people to read. The wording may change.
  [[nodiscard]] std::string describe() const;

 private:
  std::shared_ptr<const detail::planned_copy> plan_;
};

std::ostream& operator<<(std::ostream& out, const copy_plan& plan);

}  // namespace RESTRIDE_EXPORT restride
