#pragma once

/// @file
/// Narrow numbers with one scale for each block of them.
///
/// `block` has an extent for each axis, and -1 is the whole axis. The last block of an axis may be
/// short. `scales` has an element for each block. The views are on the stream's device, or outside
/// a plan some on the host, and have any strides. The wide side is float16, bfloat16, float32 or
/// float64. The narrow side is float8_e4m3fn, float8_e5m2 or int8, or has four bits. The arithmetic
/// is float32's.
///
/// Each call throws `shape_error` for a bad block or shapes that do not suit it, `type_error`,
/// `device_error` for a view on another GPU, and `overlap_error` if a view that it writes
/// overlaps another or itself. It has then written nothing.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <restride/copy.hpp>

namespace RESTRIDE_EXPORT restride {

enum class scale_rule : std::uint8_t {
  absmax,        ///< The block's largest magnitude over the narrow type's, and at least 2^-126.
  power_of_two,  ///< The same, rounded up to a power of two.
  ocp,           ///< The same for their exponents alone, so the largest numbers may saturate.
  even,          ///< As `ocp`, once the magnitude has been rounded to the narrow type's digits.
};

enum class four_bits : std::uint8_t { float4_e2m1fn, int4, uint4 };

/// A number is `(q - zeros) * (scale * tensor_scale)`.
struct block_format {
  /// With this, the narrow view has words of any integer type, or of `opaque1`. Elements fill each
  /// from its lowest bits, along `pack_axis`. `block` counts elements. Along that axis it divides a
  /// word's, or is a multiple of them.
  std::optional<four_bits> stored{};
  int pack_axis = -1;
  number_or_array zeros{};         ///< For int4 and uint4. An array has the scales' shape.
  number_or_array tensor_scale{};  ///< An array has one element.
};

/// The shape of the scales. Throws `shape_error` for a bad block.
[[nodiscard]] dims block_counts(const dims& shape, const dims& block);
/// The shape of the narrow view, if it is of this type. Throws `shape_error` unless its words are
/// whole.
[[nodiscard]] dims stored_shape(const dims& elements, dtype narrow, const block_format& format);
/// The way back.
[[nodiscard]] dims element_shape(const dims& stored, dtype narrow, const block_format& format);

/// Computes each block's scale, and divides the block by it. `scales` is float32, float16, bfloat16
/// or float8_e4m3fn, or with a rule that gives powers of two also float8_e8m0fnu. A block that
/// holds a NaN or an infinity gets a NaN scale, and zeros.
void quantize(const stream& s, const any_const_view& source, const any_view& destination,
              const any_view& scales, const dims& block, scale_rule rule = scale_rule::absmax,
              const block_format& format = {});

/// Divides by the given scales. Quotients saturate, and a NaN scale gives zeros.
void quantize_with(const stream& s, const any_const_view& source, const any_view& destination,
                   const any_const_view& scales, const dims& block,
                   const block_format& format = {});

/// Multiplies by the scales. The product of finite numbers saturates.
void dequantize(const stream& s, const any_const_view& source, const any_view& destination,
                const any_const_view& scales, const dims& block, const block_format& format = {});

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
           const any_const_view& scales, const std::optional<block_format>& format) const;

 private:
  std::shared_ptr<const planned_blocks> plan_;
};

}  // namespace detail

/// `quantize`, planned without touching an element. It runs on any views with the planned types,
/// shapes, strides and device, and throws as `copy_plan` does for others. Copies share it, and any
/// thread may run it. A run takes the planned zeros and tensor scale, or a format with others like
/// them.
class quantize_plan : public detail::block_plan {
 public:
  quantize_plan(restride::device where, const any_const_view& source, const any_view& destination,
                const any_view& scales, const dims& block, scale_rule rule = scale_rule::absmax,
                const block_format& format = {});

  void operator()(const stream& s, const any_const_view& source, const any_view& destination,
                  const any_view& scales, const std::optional<block_format>& format = {}) const {
    run(s, source, destination, scales, format);
  }
};

/// As `quantize_plan`, for `quantize_with`.
class quantize_with_plan : public detail::block_plan {
 public:
  quantize_with_plan(restride::device where, const any_const_view& source,
                     const any_view& destination, const any_const_view& scales, const dims& block,
                     const block_format& format = {});

  void operator()(const stream& s, const any_const_view& source, const any_view& destination,
                  const any_const_view& scales,
                  const std::optional<block_format>& format = {}) const {
    run(s, source, destination, scales, format);
  }
};

/// As `quantize_plan`, for `dequantize`.
class dequantize_plan : public detail::block_plan {
 public:
  dequantize_plan(restride::device where, const any_const_view& source, const any_view& destination,
                  const any_const_view& scales, const dims& block, const block_format& format = {});

  void operator()(const stream& s, const any_const_view& source, const any_view& destination,
                  const any_const_view& scales,
                  const std::optional<block_format>& format = {}) const {
    run(s, source, destination, scales, format);
  }
};

}  // namespace RESTRIDE_EXPORT restride
