#include <complex>

#include "support/mirror.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(fills);

void reference_fill(const any_view& destination, const fill_value& value) {
  reference_copy(host_view(value.data(), {value.dtype(), {}}).broadcast(destination.shape()),
                 destination);
}

TEST_P(fills, any_layout_gets_any_value_and_nothing_else_changes) {
  EXPECT_TRUE(for_all(200, [&](dice& roll) {
    const layout elements = random_case(roll, {1, 6'000}).destination;
    bytes bits = random_bytes(elements.dtype().size(), 3);
    if (roll.one_in(3)) std::ranges::fill(bits, bits[0]);
    const fill_value value{elements.dtype(), bits.data()};
    mirror to{s, elements, 1, guard};
    fill(s, to.view(), value);
    reference_fill(to.twin(), value);
    return to.agrees() << elements.dtype() << elements.shape() << elements.strides();
  }));
}

TEST_P(fills, large_rows_have_right_ends_at_any_alignment) {
  for (const layout& elements : {shifted({dtype::int16, {600'001}}, 6),
                                 layout{dtype::int16, {600, 1024}}.slice(1, 3, 1002).flip(0)}) {
    mirror to{s, elements, 1, guard};
    fill(s, to.view(), 0x1234);
    reference_fill(to.twin(), 0x1234);
    EXPECT_TRUE(to.agrees());
  }
}

TEST_P(fills, the_value_is_cast_as_a_copy_casts) {
  for (const dtype type : {dtype::uint8, dtype::float16, dtype::boolean, dtype::complex128}) {
    mirror to{s, {type, {5}}, 1, guard};
    fill(s, to.view(), 1.0);
    reference_fill(to.twin(), 1.0);
    EXPECT_TRUE(to.agrees());
  }
  mirror bytes{s, {dtype::uint8, {5}}, 1, guard};
  EXPECT_REFUSED(fill(s, bytes.view(), 300.5), argument_error, "uint8", "300.5");
  EXPECT_TRUE(bytes.agrees());
}

TEST_P(fills, padding_surrounds_the_copy_at_any_place) {
  EXPECT_TRUE(for_all(60, [&](dice& roll) {
    const dims shape = random_shape(roll, roll.between(1, 3000));
    const dtype type = roll.pick({dtype::uint8, dtype::float32});
    mirror to{s, random_layout(roll, type, shape, side::destination), 1, guard};
    any_view inside = to.twin();
    dims before;
    for (int axis = 0; axis < shape.size(); ++axis) {
      before.push_back(roll.below(shape[axis] / 2 + 1));
      inside = inside.slice(axis, before[axis], shape[axis] - roll.below(shape[axis] / 2 + 1));
    }
    mirror from{s, random_layout(roll, dtype::uint8, inside.shape(), side::source), 2};
    const copy_options options{.scale = {0.5}};
    pad(s, roll.one_in(4) ? from.twin() : from.view(), to.view(), before, 114, options);
    reference_fill(to.twin(), 114);
    reference_copy(from.twin(), inside, options);
    return to.agrees() << shape << " from " << before;
  }));
}

TEST_P(fills, channels_are_padded_with_zeros_by_default) {
  mirror from{s, {dtype::opaque(3), {7, 20}}, 1};
  mirror to{s, {dtype::opaque(3), {7, 32}}, 2, guard};
  pad(s, from.view(), to.view());
  reference_fill(to.twin(), {dtype::opaque(3), bytes(3).data()});
  reference_copy(from.twin(), to.twin().slice(1, 0, 20));
  EXPECT_TRUE(to.agrees());
}

TEST_P(fills, refusals_write_nothing) {
  mirror from{s, {dtype::float32, {2, 2}}, 1};
  mirror to{s, {dtype::float32, {4, 4}}, 2};
  EXPECT_REFUSED(pad(s, from.view(), to.view(), {0, 3}), range_error, "pad", "index 3 of axis 1");
  EXPECT_REFUSED(pad(s, from.view(), to.view(), {-1, 0}), range_error, "index -1");
  EXPECT_REFUSED(pad(s, from.view(), to.view(), {1}), shape_error, "ranks differ");
  EXPECT_REFUSED(pad(s, from.view(), to.view(), {}, 0, {.scale = {1, 2}}), argument_error, "pad");
  EXPECT_REFUSED(pad(s, to.view().slice(0, 0, 1), to.view(), {2, 0}), overlap_error, "source",
                 "`before`, which is (2, 0)");
  EXPECT_REFUSED(fill(s, to.view(), std::complex<float>{1, 2}), type_error, "fill", "imaginary");
  EXPECT_REFUSED(fill(s, to.view().reinterpret(dtype::opaque(16)), 1), type_error, "opaque16");
  EXPECT_REFUSED(fill(s, to.view().broadcast({2, 4, 4}), 1), overlap_error, "itself");
  EXPECT_TRUE(to.agrees());
}

TEST(FillValue, ANumberIsNeverTakenForTheBitsOfAnOpaqueElement) {
  struct rgba {
    std::uint8_t r, g, b, a;
  };
  const stream s{device::cpu()};
  rgba pixels[3] = {};
  const auto all = host_view(pixels, {3});
  fill(s, all, rgba{1, 2, 3, 4});
  EXPECT_REFUSED(fill(s, all, 255), type_error, "fill", "int32", "opaque4");
  EXPECT_REFUSED(pad(s, all.slice(0, 0, 1), all.slice(0, 1, 3), {}, 1.0F), type_error, "float32");
  EXPECT_EQ(pixels[2].a, 4);
  fill(s, all, 0.0);
  EXPECT_EQ(pixels[2].a, 0);
}

}  // namespace
}  // namespace restride::test
