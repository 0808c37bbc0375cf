#pragma once

// Read by nvcc as C++17, which every supported toolkit and CMake can ask for.

#include <cstdint>

namespace restride::detail::gpu {

/// Every kernel takes some pointers, and then one structure of arguments. Beside each family are
/// the numbers that choose a variant of it, by the names that its body uses.
enum class kernel_family : std::uint8_t {
  memcpy,       ///< No kernel, but the driver's own copy.
  direct,       ///< CONVERSION, SOURCE_SIZE, DESTINATION_SIZE, LANES.
  transposing,  ///< CONVERSION, SOURCE_SIZE, DESTINATION_SIZE, and whether it takes a batch.
  tile,         ///< CONVERSION, SOURCE_SIZE, DESTINATION_SIZE, SHIFTS_LOADS.
  batch,        ///< CONVERSION.
  units,        ///< UNIT, RULES, STRIPED.
  slots,        ///< CONVERSION, SOURCE_SIZE, DESTINATION_SIZE, LANES, SOURCES.
  rows,         ///< CONVERSION, UNIT, 0, 0, SOURCES.
  find_repeats,
  fold_scales,
  calibrate,        ///< CONVERSION.
  packing,          ///< CONVERSION, PACKS.
  quantize,         ///< The two sizes, FINE_SCALES, FOUR_BITS, DIRECT_SLOTS, TURNS, PLAIN.
  reduce_integers,  ///< SIZE, COLUMNS.
  reduce_floats,    ///< SIZE, COLUMNS, BFLOAT.
  reduce_wide,      ///< SIZE, COLUMNS, INTEGER.
  reduce_shallow,   ///< SIZE.
  merge,            ///< The kind of share.
  read,
  resize_strips,  ///< CHANNELS.
  resize_pixels,
};

inline constexpr int batch_variant = 3;
inline constexpr int sources_variant = 4;
inline constexpr int plain_variant = 6;

/// Names one compiled kernel.
class kernel_id {
 public:
  template <class... Numbers>
  constexpr kernel_id(kernel_family family, Numbers... variant)
      : key_{static_cast<std::uint8_t>(family)} {
    [[maybe_unused]] int shift = 0;
    ((key_ |= static_cast<std::uint64_t>(variant) << (shift += 8)), ...);
  }

  [[nodiscard]] constexpr kernel_family family() const {
    return static_cast<kernel_family>(key_ & 0xff);
  }
  [[nodiscard]] constexpr int variant(int index) const {
    return static_cast<int>(key_ >> 8 * (index + 1) & 0xff);
  }
  /// The same, with a number in place of a 0.
  [[nodiscard]] constexpr kernel_id with(int index, std::uint64_t number) const {
    kernel_id other = *this;
    other.key_ |= number << 8 * (index + 1);
    return other;
  }
  [[nodiscard]] constexpr std::uint64_t key() const { return key_; }

 private:
  std::uint64_t key_;
};

}  // namespace restride::detail::gpu
