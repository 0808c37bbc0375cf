#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include <restride/copy.hpp>

namespace RESTRIDE_EXPORT restride {

/// One element, held by value: a number, or any trivially copyable object.
class fill_value {
 public:
  template <class T>
    requires(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>)
  fill_value(const T& value) : fill_value{restride::dtype::of<T>(), &value} {}
  /// Copies `type.size()` bytes.
  fill_value(restride::dtype type, const void* bytes)
      : type_{type},
        bytes_(static_cast<const std::byte*>(bytes),
               static_cast<const std::byte*>(bytes) + type.size()) {}

  [[nodiscard]] restride::dtype dtype() const noexcept { return type_; }
  [[nodiscard]] const void* data() const noexcept { return bytes_.data(); }

 private:
  restride::dtype type_;
  std::vector<std::byte> bytes_;
};

/// Sets every element to `value`, which a float may round. Opaque elements take an opaque value of
/// their size, or 0 for all bits clear. The destination is on the stream's device. Throws
/// `type_error` for a value that cannot be cast, `argument_error` for one that the type cannot
/// hold, such as -1 or 0.5 for uint8, `overlap_error` if the destination overlaps
/// itself, and `device_error` for another device.
void fill(const stream& s, const any_view& destination, const fill_value& value);

/// Copies `source` into `destination` from index `before` on, and sets every other element to
/// `value`, as `fill` does. Each element is written once.
///
/// `before` has one entry for each axis, or none for all zeros. `options` apply to the copied part
/// as in `copy`, so there is a scale for each of the source's channels, and none touches `value`.
/// The source may be on another device, or the destination on the host. They do not overlap,
/// unless the source is already in its place and is not scaled. Only the margins are then written.
///
/// Throws as `copy` and `fill` do, and `shape_error` or `range_error` if the source does not fit
/// there.
void pad(const stream& s, const any_const_view& source, const any_view& destination,
         const dims& before = {}, const fill_value& value = 0, const copy_options& options = {});

/// The same, with a value for each index of the destination's `options.channel_axis`. Also throws
/// `argument_error` if that is absent, and `shape_error` if their numbers differ.
void pad(const stream& s, const any_const_view& source, const any_view& destination,
         const dims& before, const std::vector<fill_value>& values, const copy_options& options);

/// What lies around `a b c`, as in NumPy. A margin may be wider than the source.
enum class pad_mode : std::uint8_t {
  constant,  ///< `0 0 a b c 0 0`
  edge,      ///< `a a a b c c c`
  reflect,   ///< `c b a b c b a`
  wrap,      ///< `b c a b c a b`
};

/// The same, with margins that repeat the source's elements, scaled as those are. Throws
/// `shape_error` if there are margins to fill, and no element to repeat.
void pad(const stream& s, const any_const_view& source, const any_view& destination,
         const dims& before, pad_mode mode, const copy_options& options = {});

}  // namespace RESTRIDE_EXPORT restride
