#pragma once

/// @file
/// Narrow numbers with one scale for each block of them.
///
/// `block` has an extent for each axis, and -1 is the whole axis. The last block of an axis may be
/// short. `scales` has an element for each block. The three views are on the stream's device, or
/// outside a plan some on the host, and have any strides. The wide side is float16, bfloat16,
/// float32 or float64, and the narrow side is float8_e4m3fn, float8_e5m2 or int8. The arithmetic is
/// float32's.
///
/// Each call throws `shape_error` for a bad block or shapes that do not suit it, `type_error`,
/// `device_error` for a view on another GPU, and `overlap_error` if a view that it writes
/// overlaps another or itself. It has then written nothing.

#include <cstdint>
#include <memory>
#include <string>

#include <restride/any_view.hpp>
#include <restride/stream.hpp>

namespace RESTRIDE_EXPORT restride {

enum class scale_rule : std::uint8_t {
  absmax,        ///< The block's largest magnitude over the narrow type's, and at least 2^-126.
  power_of_two,  ///< The same, rounded up to a power of two.
};

/// The shape of the scales. Throws `shape_error` for a bad block.
[[nodiscard]] dims block_counts(const dims& shape, const dims& block);

/// Computes each block's scale, and divides the block by it. `scales` is float32, or with
/// `power_of_two` also float8_e8m0fnu. A block that holds a NaN or an infinity gets a NaN scale,
/// and zeros.
void quantize(const stream& s, const any_const_view& source, const any_view& destination,
              const any_view& scales, const dims& block, scale_rule rule = scale_rule::absmax);

/// Divides by the given scales, which may also be float16 or bfloat16. Quotients saturate, and a
/// NaN scale gives zeros.
void quantize_with(const stream& s, const any_const_view& source, const any_view& destination,
                   const any_const_view& scales, const dims& block);

/// Multiplies by the scales. The product of finite numbers saturates.
void dequantize(const stream& s, const any_const_view& source, const any_view& destination,
                const any_const_view& scales, const dims& block);

namespace detail {

struct planned_blocks;

class block_plan {
 public:
  // Moving copies, so that no handle is ever empty.
  block_plan(const block_plan&) = default;
  block_plan& operator=(const block_plan&) = default;
  ~block_plan() = default;

  [[nodiscard]] restride::device device() const noexcept;
  /// What was chosen, for people to read. The wording may change.
  [[nodiscard]] std::string describe() const;

 protected:
  explicit block_plan(const std::shared_ptr<const planned_blocks>& plan) : plan_{plan} {}
  void run(const stream& s, const any_const_view& source, const any_view& destination,
           const any_const_view& scales) const;

 private:
  std::shared_ptr<const planned_blocks> plan_;
};

}  // namespace detail

/// `quantize`, planned without touching an element. It runs on any views with the planned types,
/// shapes, strides and device, and throws as `copy_plan` does for others. Copies share it, and any
/// thread may run it.
class quantize_plan : public detail::block_plan {
 public:
  quantize_plan(restride::device where, const any_const_view& source, const any_view& destination,
                const any_view& scales, const dims& block, scale_rule rule = scale_rule::absmax);

  void operator()(const stream& s, const any_const_view& source, const any_view& destination,
                  const any_view& scales) const {
    run(s, source, destination, scales);
  }
};

/// As `quantize_plan`, for `quantize_with`.
class quantize_with_plan : public detail::block_plan {
 public:
  quantize_with_plan(restride::device where, const any_const_view& source,
                     const any_view& destination, const any_const_view& scales, const dims& block);

  void operator()(const stream& s, const any_const_view& source, const any_view& destination,
                  const any_const_view& scales) const {
    run(s, source, destination, scales);
  }
};

/// As `quantize_plan`, for `dequantize`.
class dequantize_plan : public detail::block_plan {
 public:
  dequantize_plan(restride::device where, const any_const_view& source, const any_view& destination,
                  const any_const_view& scales, const dims& block);

  void operator()(const stream& s, const any_const_view& source, const any_view& destination,
                  const any_const_view& scales) const {
    run(s, source, destination, scales);
  }
};

}  // namespace RESTRIDE_EXPORT restride
