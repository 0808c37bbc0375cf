#include <algorithm>
#include <numeric>
#include <ostream>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "backend/prepare.hpp"
#include "ops/checks.hpp"
#include "ops/crossing.hpp"
#include "ops/frame_lists.hpp"
#include "ops/frames.hpp"
#include "plan/frames/geometry.hpp"
#include "plan/frames/resize_problem.hpp"
#include "runtime/staging.hpp"
#include "runtime/submit.hpp"

namespace restride {
namespace {

using namespace detail;

/// One frame, or a list of them.
struct frame_list {
  frame_list(const frame& source) : frames{&source, 1}, is_list{false} {}
  frame_list(const std::vector<frame>& sources) : frames{sources}, is_list{true} {}

  std::span<const frame> frames;
  bool is_list;
};

/// The axes that a result has besides its rows and columns. Making it checks the sources.
struct result_axes {
  result_axes(std::string_view operation, const frame_list& sources, const resize_options& how) {
    if (sources.is_list) check_list(operation, sources.frames);
    check_fit(operation, how);
    if (how.boxes) check_boxes(operation, sources.frames, how);
    const frame_layout& first = frame_access::layout_of(sources.frames[0]);
    images = how.boxes ? std::ssize(*how.boxes) : std::ssize(sources.frames) * first.count;
    for (const auto& [name, count] :
         {std::pair{"crops", std::ssize(how.crops)}, {"mirrors", std::ssize(how.mirrors)}}) {
      if (count != 0 && count != images)
        throw shape_error{
            fmt::format("{}: there are {} {} for {} images", operation, count, name, images)};
    }
    channels = first.channels;
    has_images = sources.is_list || first.is_batch || how.boxes;
    has_channels_first = how.layout == image_layout::chw;
    has_channels = has_channels_first || first.has_channel_axis;
    if (!how.fill.empty() && (how.fit == resize_fit::stretch || is_crop(how.fit)))
      throw argument_error{fmt::format("{}: fill needs the fit 'pad'", operation)};
    if (how.fill.size() > 1 && std::ssize(how.fill) != channels) {
      throw shape_error{fmt::format("{}: fill has {} values, but there are {} channels", operation,
                                    how.fill.size(), channels)};
    }
  }

  [[nodiscard]] int channel_axis() const {
    return (has_images ? 1 : 0) + (has_channels_first ? 0 : 2);
  }
  [[nodiscard]] int row_axis() const {
    return (has_images ? 1 : 0) + (has_channels && has_channels_first ? 1 : 0);
  }

  [[nodiscard]] dims shape(image_size size) const {
    dims result;
    if (has_images) result.push_back(images);
    if (has_channels && has_channels_first) result.push_back(channels);
    result.push_back(size.height);
    result.push_back(size.width);
    if (has_channels && !has_channels_first) result.push_back(channels);
    return result;
  }

  std::int64_t images;
  std::int64_t channels;
  bool has_images;
  bool has_channels;
  bool has_channels_first;
};

dims shape_for(const frame_list& sources, image_size size, const resize_options& how) {
  check_size("resize", "the result", size);
  return result_axes{"resize", sources, how}.shape(size);
}

/// The destination with the axes (N, H, W, C), once it and `channel_axis` have been checked.
layout arrange(std::string_view operation, result_axes axes, const any_view& destination,
               std::optional<int> channel_axis) {
  const int rank = destination.rank();
  axes.has_channels = axes.channels > 1 || rank != (axes.has_images ? 3 : 2);
  const int row = axes.row_axis();
  const image_size size = row + 1 < rank
                              ? image_size{destination.extent(row), destination.extent(row + 1)}
                              : image_size{};
  if (destination.shape() != axes.shape(size)) {
    const std::string images = axes.has_images ? fmt::format("{}, ", axes.images) : "";
    throw shape_error{fmt::format("{}: the destination has shape {}, but must be ({}{})", operation,
                                  destination.shape().to_string(), images,
                                  axes.has_channels_first
                                      ? fmt::format("{}, H, W", axes.channels)
                                      : fmt::format("H, W, {}", axes.channels))};
  }
  check_size(operation, "the result", size);
  const int channel = axes.channel_axis();
  if (channel_axis && axes.has_channels && *channel_axis != channel &&
      *channel_axis != channel - rank) {
    throw argument_error{fmt::format("{}: channel_axis is {}, but the channels are on axis {}",
                                     operation, *channel_axis, channel)};
  }
  const auto stride = [&](bool exists, int axis) {
    return exists && destination.extent(axis) > 1 ? destination.stride(axis) : 0;
  };
  return {destination.dtype(),
          {axes.images, size.height, size.width, axes.channels},
          {stride(axes.has_images, 0), stride(true, row), stride(true, row + 1),
           stride(axes.has_channels, channel)}};
}

/// A result has 8 bits before its scale and cast, so an ordinary copy can do those ahead of time.
std::vector<std::byte> level_table(std::string_view operation, dtype type, std::int64_t channels,
                                   copy_options options) {
  for (const std::vector<double>* values : {&options.scale, &options.bias}) {
    if (values->size() <= 1 || std::ssize(*values) == channels) continue;
    throw shape_error{fmt::format(
        "{}: {} has {} values, but the number of channels is {}", operation,
        values == &options.scale ? "scale or std" : "bias or mean", values->size(), channels)};
  }
  options.channel_axis = 0;
  const dims shape{channels, LEVELS};
  check_conversion(operation, dtype::uint8, type, shape, options);
  std::array<std::uint8_t, LEVELS> levels;
  std::iota(levels.begin(), levels.end(), 0);
  std::vector<std::byte> table(channels * LEVELS * type.size());
  copy(internal_stream(device::cpu()),
       host_view(static_cast<const void*>(levels.data()), {dtype::uint8, shape, {0, 1}}),
       host_view(static_cast<void*>(table.data()), {type, shape}), options);
  return table;
}

void require_frames_on(std::string_view operation, device where, std::span<const frame> frames) {
  for (const frame& source : frames) require_on(operation, "source", view_of(source, 0), where);
}

/// The destination and each source's views, once their overlaps have been checked.
std::vector<memory> operands_of(std::string_view operation, std::span<const frame> frames,
                                const any_view& destination) {
  std::vector<memory> operands{operand(destination)};
  operands.reserve(1 + frames.size());
  for (const frame& source : frames) {
    for (int i = 0; i < frame_access::layout_of(source).views; ++i) {
      const any_const_view view = view_of(source, i);
      require_disjoint(operation, "source", view, destination);
      operands.push_back(operand(view));
    }
  }
  return operands;
}

/// All of a call but its memory, once that has been checked.
class checked_resize {
 public:
  checked_resize(std::string_view operation, device where, const result_axes& axes,
                 const any_view& destination, const resize_options& how,
                 const copy_options& options)
      : operation_{operation},
        where_{where},
        how_{how},
        destination_{arrange(operation, axes, destination, options.channel_axis)},
        levels_{level_table(operation, destination.dtype(), destination_.shape()[3], options)} {
    require_distinct_elements(operation, destination);
  }

  [[nodiscard]] const resize_options& how() const { return how_; }
  [[nodiscard]] bool is_empty() const { return destination_.size() == 0; }
  [[nodiscard]] request on(std::span<const memory> operands) const {
    return {operation_, operands, {}, levels_};
  }
  [[nodiscard]] bool has_images(bool mirrored) const {
    return how_.mirrors.empty() ? !mirrored
                                : std::find(how_.mirrors.begin(), how_.mirrors.end(), mirrored) !=
                                      how_.mirrors.end();
  }

  void check_fit_of(const frame& source) const {
    static_cast<void>(place_image(operation_, source.size(),
                                  {destination_.shape()[1], destination_.shape()[2]}, how_));
  }

  [[nodiscard]] std::unique_ptr<prepared_work> prepare(std::span<const frame_layout> sources,
                                                       bool mirrored) const {
    return detail::prepare(
        backend_of(where_),
        resize_problem{operation_, sources, mirrored ? destination_.flip(2) : destination_, how_,
                       mirrored});
  }

  /// Mirrored images are written through a flipped view, so they have a launch of their own.
  void submit(const stream& s, std::span<const frame> frames, const any_view& destination) const {
    std::vector<memory> operands = operands_of(operation_, frames, destination);
    const std::vector<frame_layout> sources = layouts_of(frames);
    for (const bool mirrored : {false, true}) {
      if (is_empty() || !has_images(mirrored)) continue;
      if (mirrored) operands[0].offset += destination_.flip(2).offset();
      submit_side(s, operands, sources, mirrored);
    }
  }

 private:
  /// No plan depends on alignments, so the key has none.
  void submit_side(const stream& s, std::span<const memory> operands,
                   std::span<const frame_layout> sources, bool mirrored) const {
    plan_key key{"resize", static_cast<int>(where_.kind()), where_.index(),
                 destination_.dtype().size()};
    key.add(static_cast<int>(how_.filter), how_.antialias, static_cast<int>(how_.fit),
            how_.shorter_side.value_or(0), mirrored, how_.mirrors.size());
    for (const bool mirror : how_.mirrors) key.add(mirror);
    for (int axis = 0; axis < destination_.rank(); ++axis)
      key.add(destination_.shape()[axis], destination_.strides()[axis]);
    key.add_bytes(std::as_bytes(std::span{how_.fill}));
    key.add_bytes(std::as_bytes(sources));
    if (how_.boxes) key.add_bytes(std::as_bytes(std::span{*how_.boxes}));
    detail::submit(s, on(operands), key, [&] { return prepare(sources, mirrored); });
  }

  std::string_view operation_;
  device where_;
  resize_options how_;
  layout destination_;
  std::vector<std::byte> levels_;
};

void resize_frames(const stream& s, const frame_list& sources, const any_view& destination,
                   const resize_options& how, const copy_options& options) {
  const result_axes axes{"resize", sources, how};
  const checked_resize call{"resize", s.device(), axes, destination, how, options};
  bool crosses = false;
  for (const frame& source : sources.frames)
    crosses =
        require_reachable("resize", s.device(),
                          {{"destination", destination.device()}, {"source", source.device()}}) ||
        crosses;
  std::vector<frame> frames = frames_to_read("resize", sources.frames, how);
  // The second launch may not be refused once the first has written.
  for (std::size_t i = 0; !how.mirrors.empty() && i < frames.size(); ++i)
    call.check_fit_of(frames[i]);
  if (!crosses || call.is_empty()) return call.submit(s, frames, destination);
  operands_of("resize", frames, destination);
  std::vector<any_const_view> views;
  for (const frame& source : frames) {
    for (int i = 0; i < frame_access::layout_of(source).views; ++i)
      views.push_back(view_of(source, i));
  }
  any_view result = destination;
  across_bus(s, "resize", views, {&result, 1}, host_access::scattered, [&] {
    auto next = views.begin();
    for (frame& source : frames) {
      for (int i = 0; i < frame_access::layout_of(source).views; ++i)
        frame_access::move_view(source, i, *next++);
    }
    checked_resize{"resize", s.device(), axes, result, how, options}.submit(s, frames, result);
  });
}

}  // namespace

struct detail::planned_resize {
  static constexpr std::string_view name = "resize_plan";

  planned_resize(device where, const frame_list& sources, const any_view& planned,
                 const resize_options& how, const copy_options& options)
      : call{name, where, {name, sources, how}, planned, how, options},
        layouts{layouts_of(sources.frames)},
        destination{planned} {
    require_on(name, "destination", planned, where);
    require_frames_on(name, where, sources.frames);
    const std::vector<frame> frames = frames_to_read(name, sources.frames, how);
    const std::vector<memory> operands = operands_of(name, frames, planned);
    if (call.is_empty()) return;
    for (const frame& source : frames) call.check_fit_of(source);
    work.emplace(call.on(operands),
                 [&] { return call.prepare(layouts_of(frames), !call.has_images(false)); });
  }

  void run(const stream& s, std::span<const frame> frames, const any_view& given) const {
    require_stream_on(name, s, destination.device());
    require_same(name, "destination", given, destination);
    if (frames.size() != layouts.size()) {
      throw shape_error{fmt::format("{}: there are {} frames, but the plan is for {}", name,
                                    frames.size(), layouts.size())};
    }
    for (std::size_t i = 0; i < frames.size(); ++i) {
      const frame_layout& source = frame_access::layout_of(frames[i]);
      if (source == layouts[i]) continue;
      throw shape_error{fmt::format("{}: frame {} is {}, but the plan is for {}", name, i,
                                    describe_frame(source), describe_frame(layouts[i]))};
    }
    require_frames_on(name, s.device(), frames);
    const std::vector<frame> read = frames_to_read(name, frames, call.how());
    // The table of several frames holds their addresses, so the cache finds or makes it.
    if (!work || read.size() > 1 || call.has_images(true)) return call.submit(s, read, given);
    work->submit(s, call.on(operands_of(name, read, given)));
  }

  checked_resize call;
  std::vector<frame_layout> layouts;
  any_const_view destination;  ///< Its memory is never touched.
  std::optional<fixed_work> work;
};

void resize(const stream& s, const frame& source, const any_view& destination,
            const resize_options& how, const copy_options& options) {
  resize_frames(s, source, destination, how, options);
}

void resize(const stream& s, const std::vector<frame>& sources, const any_view& destination,
            const resize_options& how, const copy_options& options) {
  resize_frames(s, sources, destination, how, options);
}

dims resized_shape(const frame& source, image_size size, const resize_options& how) {
  return shape_for(source, size, how);
}

dims resized_shape(const std::vector<frame>& sources, image_size size, const resize_options& how) {
  return shape_for(sources, size, how);
}

resize_plan::resize_plan(restride::device where, const frame& source, const any_view& destination,
                         const resize_options& how, const copy_options& options)
    : plan_{std::make_shared<const planned_resize>(where, source, destination, how, options)} {}

resize_plan::resize_plan(restride::device where, const std::vector<frame>& sources,
                         const any_view& destination, const resize_options& how,
                         const copy_options& options)
    : plan_{std::make_shared<const planned_resize>(where, sources, destination, how, options)} {}

void resize_plan::operator()(const stream& s, const frame& source,
                             const any_view& destination) const {
  plan_->run(s, {&source, 1}, destination);
}

void resize_plan::operator()(const stream& s, const std::vector<frame>& sources,
                             const any_view& destination) const {
  plan_->run(s, sources, destination);
}

device resize_plan::device() const noexcept {
  return plan_->destination.device();
}

std::string resize_plan::describe() const {
  return fmt::format(
      "resize to {}\n{}", detail::describe(plan_->destination),
      plan_->work ? plan_->work->describe() : "nothing to do: there are no images\n");
}

std::ostream& operator<<(std::ostream& out, const resize_plan& plan) {
  return out << plan.describe();
}

}  // namespace restride
