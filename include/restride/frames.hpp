#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <restride/copy.hpp>

namespace RESTRIDE_EXPORT restride {

/// The most pixels on a side of a source or a result.
inline constexpr std::int64_t max_frame_side = 65536;

enum class resize_filter : std::uint8_t { nearest, bilinear, bicubic, lanczos };

/// What becomes of an image whose proportions are not the result's.
enum class resize_fit : std::uint8_t {
  stretch,
  crop,          ///< torchvision's `Resize` and `CenterCrop`.
  pad,           ///< The detectors' letterbox. An odd margin goes below or to the right.
  crop_floor,    ///< As `crop`, but the offsets round down, as those of transformers do.
  pad_top_left,  ///< As `pad`, but all the margins go below and to the right.
};

/// The order of a result's axes: channels last, or channels first.
enum class image_layout : std::uint8_t { hwc, chw };

enum class yuv_matrix : std::uint8_t { bt601, bt709, bt2020 };
enum class yuv_range : std::uint8_t { limited, full };

struct image_size {
  std::int64_t height = 0;
  std::int64_t width = 0;

  friend bool operator==(const image_size&, const image_size&) = default;
};

/// Part of an image, in pixels from its top left corner. Fractions are allowed.
struct image_box {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;
};

struct resize_options {
  resize_filter filter = resize_filter::bilinear;
  /// Whether the filter widens when it shrinks, as Pillow's does. OpenCV's `INTER_LINEAR` does not.
  bool antialias = true;
  resize_fit fit = resize_fit::stretch;
  /// For a crop: what the shorter side is resized to. Without it, the image just covers the result.
  std::optional<std::int64_t> shorter_side{};
  /// For a pad: the margins' pixel, which is scaled like any other. Nothing for 0, one value, or
  /// one for each channel.
  std::vector<std::uint8_t> fill{};
  /// For `stretch`, and one image: each box gives one image of the result.
  std::optional<std::vector<image_box>> boxes{};
  image_layout layout = image_layout::hwc;
  /// Nothing, or whole pixels for each image of the source. They are cut out first, as by
  /// torchvision's `RandomResizedCrop`. With YUV, each starts at an even row and column.
  std::vector<image_box> crops{};
  /// Nothing, or for each image of the result, whether its left and right are then swapped.
  std::vector<bool> mirrors{};
};

namespace detail {

/// All that a plan needs to know of a frame. It has no padding, so its bytes can be compared.
struct frame_layout {
  std::int64_t count;
  image_size size;
  std::int64_t channels;
  std::uint8_t views;  ///< 1 for pixels, 2 for NV12, and 3 for I420.
  bool is_batch;
  bool has_channel_axis;
  yuv_matrix matrix;
  yuv_range range;
  std::array<std::uint8_t, 3> unused;
  /// Of each view: image, row, column and channel. A stride that leads nowhere is 0.
  std::array<std::array<std::int64_t, 4>, 3> strides;

  friend bool operator==(const frame_layout&, const frame_layout&) = default;
};

struct frame_access;
struct planned_resize;

}  // namespace detail

/// An image, or a batch of images of one size. It borrows their memory, as a view does.
class frame {
 public:
  /// uint8 of shape (H, W), (H, W, C) or (N, H, W, C), with 1 to 4 channels and any strides. Throws
  /// `type_error` or `shape_error` otherwise, or if a side is 0 or over `max_frame_side`.
  frame(const any_const_view& pixels);
  template <std::convertible_to<any_const_view> Pixels>
  frame(const Pixels& pixels) : frame{static_cast<const any_const_view&>(pixels)} {}

  [[nodiscard]] image_size size() const noexcept { return layout_.size; }
  [[nodiscard]] std::int64_t channels() const noexcept { return layout_.channels; }
  [[nodiscard]] restride::device device() const noexcept { return memory_[0].device; }

 private:
  friend struct detail::frame_access;

  std::array<detail::memory, 3> memory_;
  detail::frame_layout layout_;
};

/// NV12: luma of shape (H, W), and chroma pairs of shape (H / 2, W / 2, 2), with halves rounded up.
/// A batch has one more axis in front. It is read as 8-bit RGB, with chroma repeated. Throws as
/// `frame` does, and `shape_error` or `device_error` if the chroma does not go with the luma.
[[nodiscard]] frame yuv(const any_const_view& y, const any_const_view& uv, yuv_matrix matrix,
                        yuv_range range);

/// I420: the same, with a plane of shape (H / 2, W / 2) for each of u and v.
[[nodiscard]] frame yuv(const any_const_view& y, const any_const_view& u, const any_const_view& v,
                        yuv_matrix matrix, yuv_range range);

/// Resizes `source` to the size of `destination`, and scales and casts it, in one pass. Before the
/// scale and cast, each channel has the bits that Pillow 12 gives.
///
/// The destination has the axes of `how.layout`, after one for the images if the source is a batch
/// or has boxes. One channel needs no axis. A scale or bias may have a value for each channel, and
/// needs no `channel_axis`. All views are on the stream's device, or one side on the host, and the
/// destination overlaps nothing. A call that is refused throws an `argument_error` or a
/// `device_error`, and has written nothing.
void resize(const stream& s, const frame& source, const any_view& destination,
            const resize_options& how = {}, const copy_options& options = {});

/// The same for single images of any sizes and formats, with the same number of channels. On CUDA
/// it is one launch. The destination has an axis for the images.
void resize(const stream& s, const std::vector<frame>& sources, const any_view& destination,
            const resize_options& how = {}, const copy_options& options = {});

/// The shape of a destination of this size. Channels last have no axis if the source has none.
/// Throws as `resize` does.
[[nodiscard]] dims resized_shape(const frame& source, image_size size,
                                 const resize_options& how = {});
[[nodiscard]] dims resized_shape(const std::vector<frame>& sources, image_size size,
                                 const resize_options& how = {});

/// Where `resize` puts an image: a point `x` of the source goes to `x * scale_x + left`.
struct image_placement {
  image_size size;   ///< Of the resized image, before it is cropped or padded.
  std::int64_t top;  ///< Of that image in the result, which is negative for a crop.
  std::int64_t left;
  double scale_y;
  double scale_x;

  /// A box of the result, in the source's pixels.
  [[nodiscard]] image_box to_source(const image_box& found) const noexcept;
};

/// Only `how.fit` and `how.shorter_side` count. Throws as `resize` does.
[[nodiscard]] image_placement placement(image_size source, image_size result,
                                        const resize_options& how = {});

/// `resize`, planned once and run on many frames. Copies share the plan, and any thread may run it.
class resize_plan {
 public:
  /// Takes the arguments of `resize`, and throws as it does. No element is touched.
  resize_plan(restride::device where, const frame& source, const any_view& destination,
              const resize_options& how = {}, const copy_options& options = {});
  resize_plan(restride::device where, const std::vector<frame>& sources,
              const any_view& destination, const resize_options& how = {},
              const copy_options& options = {});
  // Moving copies, so that no handle is ever empty.
  resize_plan(const resize_plan&) = default;
  resize_plan& operator=(const resize_plan&) = default;
  ~resize_plan() = default;

  /// Runs on any frames and destination with the planned formats, shapes, strides and device, and
  /// can be captured. On a GPU it never allocates or blocks, except that with several frames or
  /// mirrors it uploads a table when their addresses are new. Others throw an `argument_error` or a
  /// `device_error`.
  void operator()(const stream& s, const frame& source, const any_view& destination) const;
  void operator()(const stream& s, const std::vector<frame>& sources,
                  const any_view& destination) const;

  [[nodiscard]] restride::device device() const noexcept;
  /// What was chosen and why, for people to read. The wording may change.
  [[nodiscard]] std::string describe() const;

 private:
  std::shared_ptr<const detail::planned_resize> plan_;
};

std::ostream& operator<<(std::ostream& out, const resize_plan& plan);

}  // namespace RESTRIDE_EXPORT restride
