#pragma once

/// @file
/// Samples that are no whole number of bytes, or no power of two: those of sound and of cameras.
///
/// The last axis of a uint8 array is a run of such samples. The numbers have the same other axes.
/// Both have any strides, and either may be on the host, outside a plan. `options` are those of
/// `copy`, for a copy to or from `sample_type`, and a `channel_axis` is one of the numbers.
///
/// Each call throws as `copy` does, `shape_error` for a length that is no whole number of groups,
/// and `overlap_error` if the two overlap. It has then written nothing.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <restride/copy.hpp>

namespace RESTRIDE_EXPORT restride {

enum class sample_format : std::uint8_t {
  int24,         ///< Signed and little-endian, as in WAV.
  int24_be,      ///< As in AIFF.
  mono10p,       ///< One stream of bits, the lowest first: four pixels in five bytes.
  mono12p,       ///< Likewise, two in three.
  mono12packed,  ///< GigE Vision's: the low halves of two pixels share the middle byte.
  raw10,         ///< MIPI's: the low bits of four pixels share the fifth byte.
  raw12,         ///< Likewise, two and the third.
  int12,         ///< As `mono12p`, but signed.
  bits,          ///< The first is a byte's highest, as in NumPy's `packbits`.
  bits_little,   ///< The first is its lowest.
};

/// By the enumerator's name. Throws `argument_error`, which lists them.
[[nodiscard]] sample_format parse_sample_format(std::string_view name);
/// The narrowest type that holds the samples.
[[nodiscard]] dtype sample_type(sample_format format);
/// The shape of the numbers, from that of their bytes.
[[nodiscard]] dims unpacked_shape(const dims& bytes, sample_format format);
[[nodiscard]] dims packed_shape(const dims& numbers, sample_format format);

void unpack(const stream& s, const any_const_view& bytes, const any_view& numbers,
            sample_format format, const copy_options& options = {});
/// It rounds, and saturates to the samples' range.
void pack(const stream& s, const any_const_view& numbers, const any_view& bytes,
          sample_format format, const copy_options& options = {});

namespace detail {

struct planned_packing;

class packing_plan {
 public:
  // Moving copies, so that no handle is ever empty.
  packing_plan(const packing_plan&) = default;
  packing_plan& operator=(const packing_plan&) = default;
  ~packing_plan() = default;

  /// Runs on any views with the planned types, shapes, strides and device, and throws as
  /// `copy_plan` does for others. Copies share the plan, and any thread may run it.
  void operator()(const stream& s, const any_const_view& source, const any_view& destination) const;

  [[nodiscard]] restride::device device() const noexcept;
  /// What was chosen, for people to read. The wording may change.
  [[nodiscard]] std::string describe() const;

 protected:
  explicit packing_plan(const std::shared_ptr<const planned_packing>& plan) : plan_{plan} {}

 private:
  std::shared_ptr<const planned_packing> plan_;
};

}  // namespace detail

/// `unpack`, planned without touching an element.
class unpack_plan : public detail::packing_plan {
 public:
  unpack_plan(restride::device where, const any_const_view& bytes, const any_view& numbers,
              sample_format format, const copy_options& options = {});
};

/// `pack`, likewise.
class pack_plan : public detail::packing_plan {
 public:
  pack_plan(restride::device where, const any_const_view& numbers, const any_view& bytes,
            sample_format format, const copy_options& options = {});
};

}  // namespace RESTRIDE_EXPORT restride
