#include <restride/rearrange.hpp>

#include "support/mirror.hpp"
#include "support/refusal.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(patterns);

constexpr auto patches = "b c (h p) (w q) -> b (h w) (p q c)";

any_const_view in_patches(const any_const_view& images) {
  return images.reshape({2, 3, 2, 4, 5, 2}).permute({0, 2, 4, 3, 5, 1});
}

TEST_P(patterns, split_permute_and_merge) {
  mirror from{s, {dtype::uint16, {2, 3, 8, 10}}, 1};
  const dims shape = rearranged_shape(from.view().shape(), patches, {{"p", 4}, {"q", 2}});
  ASSERT_EQ(shape, (dims{2, 10, 24}));
  mirror to{s, {dtype::uint16, shape}, 2, guard};
  rearrange(s, from.view(), to.view(), patches, {{"p", 4}, {"q", 2}});
  reference_copy(in_patches(from.twin()), to.twin().reshape({2, 2, 5, 4, 2, 3}));
  EXPECT_TRUE(to.agrees(false));
}

TEST_P(patterns, scales_go_by_an_axis_of_the_result) {
  mirror from{s, {dtype::uint8, {3, 2}}, 1};
  mirror to{s, {dtype::float32, {6}}, 2, guard};
  const copy_options options{.scale = {1, 2, 3, 4, 5, 6}, .channel_axis = 0};
  rearrange(s, from.view(), to.view(), "a b -> (b a)", {}, options);
  bytes turned(6);
  reference_copy(from.twin().permute({1, 0}), host_view(turned.data(), {dtype::uint8, {2, 3}}));
  reference_copy(host_view(turned.data(), {dtype::uint8, {6}}), to.twin(), options);
  EXPECT_TRUE(to.agrees(true));
}

TEST_P(patterns, a_refusal_names_its_cause_and_writes_nothing) {
  mirror from{s, {dtype::uint8, {4, 6}}, 1};
  mirror to{s, {dtype::uint8, {6, 4}}, 2, guard};
  EXPECT_REFUSED(rearrange(s, from.view(), to.view(), "a b -> b c"), argument_error, "^");
  EXPECT_REFUSED(rearrange(s, from.view(), to.view(), "a (b c) -> (c b) a", {{"c", 4}}),
                 shape_error, "^");
  EXPECT_REFUSED(rearrange(s, from.view(), to.view(), "a b -> a b"), shape_error, "(4, 6)");
  EXPECT_TRUE(to.agrees(false));
}

TEST(normalized, folds_a_mean_and_a_deviation_into_the_scale_and_bias) {
  const copy_options folded = normalized({.scale = {2}, .bias = {1}}, {3, 5}, {4});
  EXPECT_EQ(std::vector(folded.bias.begin(), folded.bias.end()), (std::vector{-0.5, -1.0}));
  EXPECT_EQ(folded.scale.front(), 0.5);
  EXPECT_EQ(folded.scale.back(), 0.5);
  EXPECT_REFUSED(normalized({}, {1, 2}, {1, 2, 3}), shape_error, "2", "3");
  EXPECT_REFUSED(normalized({}, {}, {0}), argument_error, "0");
}

}  // namespace
}  // namespace restride::test
