// Small cases that reach each path of the statistics kernels, for Oclgrind to watch.

#include "support/devices.hpp"
#include "support/exact_stats.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(kernels_of_statistics);

TEST_P(kernels_of_statistics, stay_within_the_source_and_do_not_race) {
  const auto value = [](auto i) { return i * 7919 % 251; };
  for (const dtype type : {dtype::uint8, dtype::float32, dtype::float64}) {
    const std::int64_t size = type.size();
    const std::int64_t rows = 12'001 / size;
    const layout pixels{type, {rows, 3}, {3 * size, size}, size};
    const layout cropped = layout{type, {5, 1201 / size}}.slice(1, 1, 1201 / size);
    const layout misaligned{type, {20, 5}, {5 * size + 3, size}, 1};
    for (const layout& elements : {pixels, cropped, misaligned}) {
      EXPECT_TRUE(is_accurate_on(s, make_case(elements, value)));
      EXPECT_TRUE(is_accurate_on(s, make_case(elements, value, {.axis = {0}})));
    }
    EXPECT_TRUE(is_accurate_on(s, make_case(cropped, value, {.axis = {1}, .no_data = 0})));
  }
}

}  // namespace
}  // namespace restride::test
