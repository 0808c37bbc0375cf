#pragma once

// The frames that a resize reads: their checks, and their crops.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <restride/frames.hpp>

namespace restride::detail {

any_const_view view_of(const frame& source, int view);
std::vector<frame_layout> layouts_of(std::span<const frame> frames);
std::string describe_frame(const frame_layout& source);

/// That there are images, each alone, and all with as many channels.
void check_list(std::string_view operation, std::span<const frame> frames);

/// That there is one image, and that each of `how.boxes` lies in it.
void check_boxes(std::string_view operation, std::span<const frame> frames,
                 const resize_options& how);

/// Where there are crops or mirrors, each image is a frame of its own, and has been cut.
std::vector<frame> frames_to_read(std::string_view operation, std::span<const frame> given,
                                  const resize_options& how);

}  // namespace restride::detail
