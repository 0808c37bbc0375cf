// `resize`, `ResizePlan`, and what `yuv` and `placement` of _frames.py need.

#include <array>
#include <cmath>

#include <restride/frames.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "recipes.hpp"
#include "results.hpp"

/// The keywords that make `resize_options`, a function's parameters for them, and the call.
#define RESTRIDE_RESIZE_KEYWORDS                                                                 \
  nb::arg("filter") = "bilinear", nb::arg("antialias") = true, nb::arg("fit") = "stretch",       \
  nb::arg("shorter_side") = nb::none(), nb::arg("fill") = nb::none(),                            \
  nb::arg("boxes") = nb::none(), nb::arg("crops") = nb::none(), nb::arg("mirrors") = nb::none(), \
  nb::arg("layout") = "hwc"
#define RESTRIDE_RESIZE_PARAMETERS                                                               \
  nb::handle filter, bool antialias, nb::handle fit, nb::handle shorter_side, nb::handle margin, \
      nb::handle boxes, nb::handle crops, nb::handle mirrors, nb::handle order
#define RESTRIDE_RESIZE_OPTIONS(operation)                                                 \
  to_resize_options(operation, filter, antialias, fit, shorter_side, margin, boxes, crops, \
                    mirrors, order)

namespace restride::python {
namespace {

constexpr const char* resize_help =
    R"(Resizes images, and scales, casts and lays them out, in one pass.

Before the scale and cast, each channel has the bits that Pillow 12 gives, on every device.

Args:
    source: uint8 of shape (H, W), (H, W, C) or (N, H, W, C), with 1 to 4 channels and any strides;
        a frame from `yuv`; or a list of single images or frames, whose sizes may differ.
    size: The result's (height, width).
    filter: 'nearest', 'bilinear', 'bicubic' or 'lanczos'.
    antialias: False leaves the filter unwidened, as OpenCV's `INTER_LINEAR` does.
    fit: 'stretch'; 'crop', as torchvision's `Resize` and `CenterCrop`; 'crop_floor', as those of
        transformers; 'pad', a letterbox; or 'pad_top_left', with the margins below and to the right.
    shorter_side: For a crop, the shorter side's size. Without it, the image just covers `size`.
    fill: For a pad, the margins' pixel, which is scaled like any other. It is 0 unless given.
    boxes: For one image, a (left, top, right, bottom) for each image of the result.
    crops: The same in whole pixels, for each image of the source. They are cut first, as by
        torchvision's `RandomResizedCrop`.
    mirrors: For each image of the result, whether its left and right are then swapped.
    layout: 'hwc' or 'chw': whether the result's channels come last or first.

The other keywords are those of `copy`. Values for each channel need no `channel_axis`. It
raises as `copy` does: `ValueError` for a bad size, box or option, and `TypeError` unless the source
is uint8.)";

image_size to_size(const argument& role, nb::handle size) {
  const dims sides = symbolic_dims{role, size}.values;
  if (sides.size() != 2) throw shape_error{role.says("must be (height, width)")};
  return {sides[0], sides[1]};
}

std::vector<std::uint8_t> to_pixel(const argument& role, nb::handle given) {
  std::vector<std::uint8_t> pixel;
  for (const double level : to_numbers(role, given)) {
    if (!(level >= 0 && level <= 255) || level != std::trunc(level))
      throw argument_error{
          role.says("is a pixel before its scale, so must be whole, from 0 to 255")};
    pixel.push_back(static_cast<std::uint8_t>(level));
  }
  return pixel;
}

std::vector<image_box> to_boxes(const argument& role, nb::handle given) {
  refuse_in_capture(role, given);
  const nb::object rows = nb::hasattr(given, "tolist") ? given.attr("tolist")() : nb::borrow(given);
  const auto refusal = [&] {
    return shape_error{role.says("must be a sequence of (left, top, right, bottom)")};
  };
  if (!is_sequence(rows)) throw refusal();
  std::vector<image_box> all;
  for (const nb::handle row : rows) {
    const std::vector<double> edges = to_numbers(role, row);
    if (edges.size() != 4) throw refusal();
    all.push_back({edges[0], edges[1], edges[2], edges[3]});
  }
  return all;
}

resize_options to_fit(std::string_view operation, nb::handle fit, nb::handle shorter_side) {
  resize_options how{
      .fit = to_choice<resize_fit>({operation, "fit"}, fit,
                                   {"stretch", "crop", "pad", "crop_floor", "pad_top_left"})};
  if (!shorter_side.is_none())
    how.shorter_side = to_hinted_integer({operation, "shorter_side"}, shorter_side);
  return how;
}

resize_options to_resize_options(std::string_view operation, RESTRIDE_RESIZE_PARAMETERS) {
  resize_options how = to_fit(operation, fit, shorter_side);
  how.filter = to_choice<resize_filter>({operation, "filter"}, filter,
                                        {"nearest", "bilinear", "bicubic", "lanczos"});
  how.antialias = antialias;
  how.fill = to_pixel({operation, "fill"}, margin);
  if (!boxes.is_none()) how.boxes = to_boxes({operation, "boxes"}, boxes);
  if (!crops.is_none()) how.crops = to_boxes({operation, "crops"}, crops);
  if (!crops.is_none() && how.crops.empty())
    throw argument_error{argument{operation, "crops"}.says("is empty")};
  for (const double mirror : to_numbers({operation, "mirrors"}, mirrors)) {
    if (mirror != 0 && mirror != 1)
      throw argument_error{
          argument{operation, "mirrors"}.says("must be true or false for each image")};
    how.mirrors.push_back(mirror != 0);
  }
  how.layout = to_choice<image_layout>({operation, "layout"}, order, {"hwc", "chw"});
  return how;
}

/// A `Yuv` of _frames.py is a tuple of its planes, its matrix and its range.
bool is_yuv(nb::handle item) {
  return PyTuple_Check(item.ptr()) && !PyTuple_CheckExact(item.ptr()) &&
         nb::hasattr(item, "planes");
}

bool is_list(nb::handle source) {
  return is_sequence(source) && !is_yuv(source);
}

nb::tuple items_of(nb::handle source) {
  return is_list(source) ? nb::tuple{source} : nb::make_tuple(source);
}

nb::tuple arrays_of(const nb::tuple& items) {
  nb::list arrays;
  for (const nb::handle item : items) is_yuv(item) ? arrays.extend(item[0]) : arrays.append(item);
  return nb::tuple{arrays};
}

/// The frames of one call. It is never copied, since its uses point into it.
class frame_sources {
 public:
  frame_sources(const result_request& request, nb::handle source, resize_filter filter)
      : request_{request}, filter_{filter}, is_list_{is_list(source)} {
    const std::string_view operation = request.operation;
    const nb::tuple items = items_of(source);
    if (items.size() == 0)
      throw argument_error{argument{operation, "the list"}.says("has no images")};
    arrays_.reserve(arrays_of(items).size());
    frames_.reserve(items.size());
    for (const nb::handle item : items) {
      const std::string name = is_list_ ? "image " + std::to_string(frames_.size()) : "the source";
      frames_.push_back(is_yuv(item) ? take_yuv(item) : frame{keep({operation, name}, item)});
    }
  }
  frame_sources(const frame_sources&) = delete;
  frame_sources& operator=(const frame_sources&) = delete;

  /// Calls `function` with the list, or with the one frame.
  template <class Function>
  auto visit(const Function& function) const {
    return is_list_ ? function(frames_) : function(frames_[0]);
  }

  [[nodiscard]] dims shape(image_size size, const resize_options& how) const {
    return visit([&](const auto& frames) { return resized_shape(frames, size, how); });
  }
  [[nodiscard]] const operand& first() const noexcept { return arrays_[0]; }
  [[nodiscard]] std::span<const operand> arrays() const noexcept { return arrays_; }
  /// The first is left for the destination.
  [[nodiscard]] std::span<use> uses() noexcept { return uses_; }

 private:
  const any_view& keep(const argument& role, nb::handle array) {
    const bool stands_in = request_.rehearsal != nullptr && is_tensor(array);
    static const nb::handle bands = interned("getbands");
    nb::object pixels = nb::borrow(array);
    if (!stands_in && PyObject_CheckBuffer(array.ptr()) == 0 && !is_tensor(array) &&
        nb::hasattr(array, bands)) {
      // A plan is for one layout, and an image's own may differ from run to run.
      const bool is_planned = request_.operation != "resize";
      static constinit package_function pixels_of{"_pillow", "pixels_of"};
      pixels =
          pixels_of(array, filter_ == resize_filter::nearest, is_planned, role.says("").c_str());
    }
    const operand& taken = arrays_.emplace_back(
        stands_in ? request_.rehearsal->of_tensor(role, array) : take(role, pixels));
    uses_.push_back({&taken, access::read});
    return taken.view;
  }

  frame take_yuv(nb::handle item) {
    const nb::tuple planes{item[0]};
    const auto matrix =
        to_choice<yuv_matrix>({"yuv", "matrix"}, item[1], {"bt601", "bt709", "bt2020"});
    const auto range = to_choice<yuv_range>({"yuv", "range"}, item[2], {"limited", "full"});
    const any_view& y = keep({"yuv", "y"}, planes[0]);
    if (planes.size() == 2) return yuv(y, keep({"yuv", "uv"}, planes[1]), matrix, range);
    const any_view& u = keep({"yuv", "u"}, planes[1]);
    return yuv(y, u, keep({"yuv", "v"}, planes[2]), matrix, range);
  }

  const result_request& request_;
  resize_filter filter_;
  bool is_list_;
  std::vector<operand> arrays_;
  std::vector<use> uses_{use{}};
  std::vector<frame> frames_;
};

/// The library takes its size from `out`, which may have an axis for one channel, or lack it.
void require_shape(std::string_view operation, const any_view& out, const dims& shape) {
  const auto is_wanted = [](const dims& longer, const dims& shorter) {
    for (int axis = 0; axis < longer.size(); ++axis) {
      dims rest;
      for (int i = 0; i < longer.size(); ++i) {
        if (i != axis) rest.push_back(longer[i]);
      }
      if (longer[axis] == 1 && rest == shorter) return true;
    }
    return false;
  };
  if (out.shape() == shape || is_wanted(out.shape(), shape) || is_wanted(shape, out.shape()))
    return;
  throw shape_error{argument{operation, "out"}.says("has shape " + out.shape().to_string() +
                                                    ", but the result has " + shape.to_string())};
}

nb::list list_boxes(const std::vector<image_box>& boxes) {
  nb::list edges;
  for (const image_box& box : boxes)
    edges.append(nb::make_tuple(box.left, box.top, box.right, box.bottom));
  return edges;
}

/// The crops and the mirrors. Each may be None.
nb::tuple list_by_image(const resize_options& how) {
  return nb::make_tuple(how.crops.empty() ? nb::none() : nb::object{list_boxes(how.crops)},
                        to_list({how.mirrors.begin(), how.mirrors.end()}));
}

/// The kernels' table of levels is made on the host, so late values take a second pass.
nb::object resize_then_scale(const result_request& request, frame_sources& from,
                             const destination& to, const resize_options& how) {
  const result_request unscaled{.operation = request.operation, .out = Py_None, .how = request.how};
  const destination bytes{unscaled, from.first(), to.view().shape(), reach::across_bus};
  const nb::object resized = bytes.write(from.uses(), [&](const stream& s) {
    from.visit([&](const auto& frames) {
      resize(s, frames, bytes.view(), how);
      const detail::rehearsal only_checks;
      resize(s, frames, to.view(), how, request.options);
    });
  });
  copy_options options = request.options;
  options.channel_axis.reset();
  if (options.scale.size() > 1) options.channel_axis = how.layout == image_layout::chw ? -3 : -1;
  const operand pixels = take({request.operation, "the source"}, resized);
  std::array uses{use{}, use{&pixels, access::read}};
  return to.write(uses, [&](const stream& s) { copy(s, pixels.view, to.view(), options); });
}

nb::object resize_any(nb::handle source, nb::handle size, RESTRIDE_RESIZE_PARAMETERS,
                      RESTRIDE_RESULT_PARAMETERS) {
  auto request = RESTRIDE_RESULT_REQUEST("resize");
  const nb::tuple arrays = arrays_of(items_of(source));
  // The plan depends on these, so only an operator can put off reading them.
  const bool may_be_late =
      !(margin.is_none() && boxes.is_none() && crops.is_none() && mirrors.is_none()) &&
      follower_of(arrays, out) != follower::none;
  const late_numbers late_fill = may_be_late ? late_numbers{margin} : late_numbers{};
  const late_numbers late_boxes = may_be_late ? late_numbers{boxes} : late_numbers{};
  const nb::tuple by_image = nb::make_tuple(crops, mirrors);
  const bool are_late_by_image = may_be_late && late_numbers{by_image};
  if (are_late_by_image) crops = mirrors = Py_None;
  margin = late_fill.or_else(margin);
  boxes = late_boxes.or_else(boxes);
  resize_options how = RESTRIDE_RESIZE_OPTIONS("resize");
  if (late_boxes) how.boxes = std::vector(how.boxes.value().size(), image_box{0, 0, 1, 1});
  const image_size sides = to_size({"resize", "size"}, size);
  const auto direct = [&] {
    frame_sources from{request, source, how.filter};
    const dims shape = from.shape(sides, how);
    const destination to{request, from.first(), shape, reach::across_bus};
    require_shape("resize", to.view(), shape);
    if (request.options.late) return resize_then_scale(request, from, to, how);
    return to.write(from.uses(), [&](const restride::stream& s) {
      from.visit([&](const auto& frames) { resize(s, frames, to.view(), how, request.options); });
    });
  };
  return request.run(direct, arrays, [&] {
    const nb::object side =
        shorter_side.is_none() ? nb::none() : symbolic_dims{{}, shorter_side}.listed()[0];
    const nb::object edges = late_boxes  ? nb::borrow(late_boxes.given())
                             : how.boxes ? nb::object{list_boxes(*how.boxes)}
                                         : nb::none();
    return nb::make_tuple(source, symbolic_dims{{}, size}.listed(), filter, antialias, fit, side,
                          late_fill ? nb::tuple{} : to_tuple(how.fill),
                          late_fill ? late_fill.given() : nb::handle{Py_None}, edges,
                          static_cast<bool>(late_boxes), order,
                          are_late_by_image ? by_image : list_by_image(how), are_late_by_image);
  });
}

void check_yuv(nb::handle frame) {
  stand_ins without_memory{follower::any};
  const bool is_rehearsed = follower_of(nb::tuple{frame[0]}, Py_None) != follower::none;
  const result_request request{
      .operation = "yuv", .out = Py_None, .rehearsal = is_rehearsed ? &without_memory : nullptr};
  const frame_sources checked{request, frame, resize_filter::nearest};
}

nb::tuple place(nb::handle source, nb::handle size, nb::handle fit, nb::handle shorter_side) {
  const image_placement found =
      placement(to_size({"placement", "the source's size"}, source),
                to_size({"placement", "size"}, size), to_fit("placement", fit, shorter_side));
  return nb::make_tuple(nb::make_tuple(found.scale_y, found.scale_x),
                        nb::make_tuple(found.top, found.left),
                        nb::make_tuple(found.size.height, found.size.width));
}

struct resize_object {
  resize_plan plan;
  nb::str result_type;
  dims shape;
  resize_filter filter;
  nb::tuple recipe;
};

/// Its arrays are the frames' planes, and then the result.
nb::tuple recipe_for(nb::handle source, const frame_sources& from, const any_view& to,
                     nb::dict keywords) {
  nb::list formats;
  for (const nb::handle item : items_of(source))
    formats.append(is_yuv(item) ? nb::make_tuple(nb::tuple{item[0]}.size(), item[1], item[2])
                                : nb::make_tuple(1));
  keywords["formats"] = formats;
  keywords["is_list"] = is_list(source);
  std::vector<any_const_view> arrays;
  for (const operand& plane : from.arrays()) arrays.emplace_back(plane.view);
  arrays.emplace_back(to);
  return recipe_of("ResizePlan", arrays, keywords);
}

void plan_resize(resize_object* self, nb::handle source, nb::handle size,
                 RESTRIDE_RESIZE_PARAMETERS, nb::handle out, nb::handle type,
                 RESTRIDE_OPTION_PARAMETERS) {
  const result_request request{"ResizePlan", out, type, Py_None, RESTRIDE_OPTIONS("ResizePlan")};
  const resize_options how = RESTRIDE_RESIZE_OPTIONS("ResizePlan");
  const frame_sources from{request, source, how.filter};
  const dims shape = from.shape(to_size({"ResizePlan", "size"}, size), how);
  const destination to{request, from.first(), shape, reach::across_bus};
  require_shape("ResizePlan", to.view(), shape);
  const resize_plan plan = from.visit([&](const auto& frames) {
    const nb::gil_scoped_release released;
    return resize_plan{to.view().device(), frames, to.view(), how, request.options};
  });
  nb::dict keywords = to_keywords(request.options);
  keywords["size"] = to_tuple(to_dims({}, size));
  keywords["filter"] = filter;
  keywords["antialias"] = antialias;
  keywords["fit"] = fit;
  keywords["layout"] = order;
  if (how.shorter_side) keywords["shorter_side"] = *how.shorter_side;
  if (!how.fill.empty()) keywords["fill"] = to_tuple(how.fill);
  if (how.boxes) keywords["boxes"] = list_boxes(*how.boxes);
  if (!how.crops.empty()) keywords["crops"] = list_by_image(how)[0];
  if (!how.mirrors.empty()) keywords["mirrors"] = list_by_image(how)[1];
  new (self) resize_object{plan, to_str(to.view().dtype().name()), to.view().shape(), how.filter,
                           recipe_for(source, from, to.view(), keywords)};
}

nb::object run_resize(const resize_object& self, nb::handle source, nb::handle out,
                      nb::handle stream, bool non_blocking) {
  const nb::handle type = out.is_none() ? nb::handle{self.result_type} : nb::handle{Py_None};
  const result_request request{
      .operation = "ResizePlan", .out = out, .type = type, .how = {stream, non_blocking}};
  frame_sources from{request, source, self.filter};
  const destination to{request, from.first(), self.shape, reach::across_bus};
  return to.write(from.uses(), [&](const restride::stream& s) {
    from.visit([&](const auto& frames) { self.plan(s, frames, to.view()); });
  });
}

}  // namespace

void bind_frames(nb::module_& module) {
  module.def("resize", resize_any, nb::arg("source").none(), nb::arg("size").none(), nb::kw_only(),
             RESTRIDE_RESIZE_KEYWORDS, nb::arg("out") = nb::none(), RESTRIDE_RESULT_KEYWORDS,
             gated{}, resize_help);
  module.def("check_yuv", check_yuv, nb::arg("frame"), gated{});
  module.def("place", place, nb::arg("source").none(), nb::arg("size").none(),
             nb::arg("fit").none(), nb::arg("shorter_side").none(), gated{});

  nb::class_<resize_object>(module, "ResizePlan",
                            "`resize`, planned once and run on many frames, in a CUDA graph too.")
      .def("__init__", plan_resize, nb::arg("source").none(), nb::arg("size").none(), nb::kw_only(),
           RESTRIDE_RESIZE_KEYWORDS, nb::arg("out") = nb::none(), nb::arg("dtype") = nb::none(),
           RESTRIDE_OPTION_KEYWORDS, gated{},
           "Takes the arguments of `resize`, and touches no element.")
      .def("__call__", run_resize, nb::arg("source").none(), nb::arg("out") = nb::none(),
           nb::kw_only(), RESTRIDE_QUEUEING_KEYWORDS, gated{},
           "Runs on any frames with the planned formats, shapes, strides and device.")
      .def("__reduce__", [](const resize_object& self) { return self.recipe; })
      .def_prop_ro("device",
                   [](const resize_object& self) { return to_str(self.plan.device().to_string()); })
      .def(
          "describe", [](const resize_object& self) { return to_str(self.plan.describe()); },
          "What was chosen and why, for people to read. The wording may change.");
}

}  // namespace restride::python
