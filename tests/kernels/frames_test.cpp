// What ordinary calls of resize reach only on unusual devices, or with enormous arrays.

#include <array>

#include "backend/gpu_device.hpp"
#include "ops/frames.hpp"
#include "plan/frames/resize_problem.hpp"
#include "runtime/submit.hpp"
#include "support/mirror.hpp"
#include "support/reference_resize.hpp"

namespace restride::test {
namespace {

using namespace detail;

RESTRIDE_SUITE_ON_EVERY_DEVICE(kernels_of_frames);

/// Pads a batch of two by a plan for these traits, and gives the plan's description.
std::string run_with(const stream& s, image_size size, const gpu::device_traits& traits) {
  mirror from{s, {dtype::uint8, {2, size.height, size.width, 3}}, 1};
  mirror to{s, {dtype::uint8, {2, 3, 5, 3}}, 2, guard};
  const resize_options how{.filter = resize_filter::bicubic, .fit = resize_fit::pad, .fill = {9}};
  std::array<std::byte, 3 * std::size_t{LEVELS}> levels;
  for (std::size_t i = 0; i < levels.size(); ++i) levels[i] = static_cast<std::byte>(i);
  const std::array operands{operand(to.view()), operand(from.view())};
  const request call{"resize", operands, {}, levels};
  const std::array sources{frame_access::layout_of(from.view())};
  const resize_problem problem{"resize", sources, to.view().layout(), how};
  auto& gpu = dynamic_cast<gpu_device&>(backend_of(s.device()));
  const fixed_work work{call, [&] { return gpu.load(plan_launches(problem, traits)); }};
  work.submit(s, call);
  for (const int i : {0, 1})
    reference_resize(from.twin().select(0, i), to.twin().select(0, i), how);
  EXPECT_TRUE(to.agrees());
  return work.describe();
}

TEST_P(kernels_of_frames, cut_launches_and_little_memory_give_the_same_bytes) {
  if (s.device().is_cpu()) GTEST_SKIP() << "the CPU back end makes no launches";
  gpu::device_traits traits = dynamic_cast<gpu_device&>(backend_of(s.device())).traits();
  traits.max_launch_items = 4;
  traits.has_float64 = false;
  EXPECT_TRUE(run_with(s, {20, 23}, traits).starts_with("strip kernel"));
  traits.shared_bytes = 1024;
  EXPECT_REFUSED(run_with(s, {20, 23}, traits), unsupported_error, "float64");
  traits.has_float64 = true;
  EXPECT_TRUE(run_with(s, {20, 23}, traits).starts_with("pixel kernel"));
}

}  // namespace
}  // namespace restride::test
