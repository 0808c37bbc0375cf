// The rules for casts, scale and bias. Values worked out by hand also check the reference.

#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <limits>
#include <numeric>
#include <vector>

#include <restride/restride.hpp>

#include "support/copy_case.hpp"
#include "support/devices.hpp"
#include "support/numbers.hpp"
#include "support/test_data.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(casts);

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

// More than this on the wider side reaches a GPU's tiled kernel.
constexpr std::int64_t tiled_bytes = 140'000;

// Casts `source` as it is. If `tiled`, it is repeated to a size that a GPU copies in tiles.
testing::AssertionResult check_cast(const stream& s, bytes source, dtype from, dtype to, bool tiled,
                                    const copy_options& options = {}) {
  const bytes once = source;
  const auto count = [&] { return std::ssize(source) / from.size(); };
  while (tiled && count() * std::max(from.size(), to.size()) < tiled_bytes) {
    source.insert(source.end(), once.begin(), once.end());
  }
  return check_copy_of(source, s, {{from, {count()}}, {to, {count()}}, options});
}

void expect_cast(const stream& s, dtype from, const bytes& source, dtype to, const bytes& expected,
                 const copy_options& options) {
  const layout in{from, {std::ssize(source) / from.size()}};
  const layout out{to, in.shape()};
  bytes by_reference(out.footprint().end);
  reference_copy(host_view(source.data(), in), host_view(by_reference.data(), out), options);
  EXPECT_TRUE(same_contents(expected, by_reference, out, false)) << "the reference is wrong";
  EXPECT_TRUE(check_cast(s, source, from, to, false, options));
  EXPECT_TRUE(check_cast(s, source, from, to, true, options));
}

template <class From, class To>
void expect_cast(const stream& s, const std::vector<From>& source, const std::vector<To>& expected,
                 const copy_options& options = {}) {
  expect_cast(s, dtype::of<From>(), bytes_of(source), dtype::of<To>(), bytes_of(expected), options);
}

void check_every_pair(const stream& s, bool tiled, const copy_options& options) {
  for (const dtype from : numeric_types) {
    const bytes source = special_values(from);
    for (const dtype to : numeric_types) {
      const bool rounding_matters = options.rounding == rounding::nearest || to.is_integer();
      if (can_cast(from, to) && rounding_matters) {
        EXPECT_TRUE(check_cast(s, source, from, to, tiled, options));
      }
    }
  }
}

TEST_P(casts, every_pair_of_types_handles_special_values) {
  for (const bool tiled : {false, true}) {
    check_every_pair(s, tiled, {});
    check_every_pair(s, tiled, {.rounding = rounding::zero});
  }
}

TEST_P(casts, every_pair_of_types_scales_special_values) {
  check_every_pair(s, false, {.scale = {1}});
  check_every_pair(s, false, {.bias = {0.5}, .rounding = rounding::zero});
  check_every_pair(s, false, {.scale = {-1 / 3.0}});
  check_every_pair(s, true, {.scale = {-1 / 3.0}, .bias = {0.1}});
}

TEST_P(casts, every_half_precision_value_casts_to_every_type) {
  std::vector<std::uint16_t> patterns(65'536);
  std::iota(patterns.begin(), patterns.end(), 0);
  for (const dtype from : {dtype::float16, dtype::bfloat16}) {
    for (const dtype to : numeric_types) {
      EXPECT_TRUE(check_cast(s, bytes_of(patterns), from, to, false));
    }
  }
}

// In type `wide`: each tie between neighbours in type `half`, and the numbers on either side of it.
bytes rounding_boundaries(dtype half, dtype wide) {
  const auto value_of = [&](int pattern) {
    return load(half, reinterpret_cast<const std::byte*>(&pattern));
  };
  bytes contents(wide.size() * 65'536 * 3);
  std::byte* next = contents.data();
  for (int pattern = 0; pattern < 65'535; ++pattern) {
    const exact low = value_of(pattern);
    const exact high = value_of(pattern + 1);
    const exact gap = std::isinf(high) ? low - value_of(pattern - 1) : high - low;
    std::uint64_t tie = 0;
    store(wide, low + gap / 2, reinterpret_cast<std::byte*>(&tie));
    for (const std::uint64_t bits : {tie - 1, tie, tie + 1}) {
      std::memcpy(next, &bits, wide.size());
      next += wide.size();
    }
  }
  return contents;
}

TEST_P(casts, every_half_precision_rounding_boundary_is_kept) {
  for (const dtype half : {dtype::float16, dtype::bfloat16}) {
    for (const dtype wide : {dtype::float32, dtype::float64, dtype::int32, dtype::int64}) {
      EXPECT_TRUE(check_cast(s, rounding_boundaries(half, wide), wide, half, false));
    }
  }
}

TEST_P(casts, floats_round_to_even_and_saturate_as_integers) {
  expect_cast<float, std::uint8_t>(s, {-1, 0.5, 1.5, 2.5, 255.5, 300, not_a_number, infinity},
                                   {0, 0, 2, 2, 255, 255, 0, 255});
  expect_cast<float, std::int32_t>(s, {0x1p31F, -0x1p32F, -2.5}, {INT32_MAX, INT32_MIN, -2});
  expect_cast<double, std::int64_t>(s, {0x1p63, -0x1p63, not_a_number}, {INT64_MAX, INT64_MIN, 0});
  expect_cast<double, std::uint64_t>(s, {0x1p64, 0x1p63, -0.7}, {UINT64_MAX, 1ULL << 63, 0});
}

TEST_P(casts, rounding_to_zero_truncates_and_still_saturates) {
  expect_cast<float, std::int8_t>(s, {1.9F, -1.9F, 127.9F, 128, -infinity, not_a_number},
                                  {1, -1, 127, 127, -128, 0}, {.rounding = rounding::zero});
}

TEST_P(casts, rounding_to_zero_does_not_affect_floats) {
  expect_cast<float, float16>(s, {1.0009F}, {{0x3C01}}, {.rounding = rounding::zero});
}

TEST_P(casts, integers_saturate_and_never_wrap) {
  expect_cast<std::int64_t, std::uint64_t>(s, {-1, INT64_MAX}, {0, INT64_MAX});
  expect_cast<std::uint64_t, std::int64_t>(s, {UINT64_MAX, 5}, {INT64_MAX, 5});
  expect_cast<std::int32_t, std::int8_t>(s, {-129, 256}, {-128, 127});
}

TEST_P(casts, float16_overflows_and_underflows_at_the_ties) {
  expect_cast<float, float16>(s, {65504, 65519, 65520, 0x1p-25F, 0x1.000002p-25F, -0.0F},
                              {{0x7BFF}, {0x7BFF}, {0x7C00}, {0}, {1}, {0x8000}});
}

TEST_P(casts, nothing_is_rounded_twice) {
  // Each lies just past a tie, and would land on it if first rounded to float32 or float64.
  expect_cast<double, float16>(s, {1 + 0x1p-11 + 0x1p-40}, {{0x3C01}});
  expect_cast<double, bfloat16>(s, {1 + 0x1p-8 + 0x1p-40}, {{0x3F81}});
  expect_cast<std::int32_t, bfloat16>(s, {(1 << 30) + (1 << 22) + 1}, {{0x4E81}});
  expect_cast<std::int64_t, bfloat16>(s, {(1LL << 62) + (1LL << 54) + 1}, {{0x5E81}});
  expect_cast<std::int64_t, float>(s, {(1LL << 62) + (1LL << 38) + 1}, {0x1.000002p62F});
  expect_cast<std::uint64_t, float>(s, {(1ULL << 63) + (1ULL << 39) + 1}, {0x1.000002p63F});
}

TEST_P(casts, anything_but_zero_is_true_and_true_is_one) {
  const auto flags = bytes_of<std::uint8_t>({0, 0, 1, 1, 1});
  expect_cast(s, dtype::float32, bytes_of<float>({0, -0.0F, 0x1p-149F, not_a_number, -3}),
              dtype::boolean, flags, {});
  expect_cast(s, dtype::boolean, bytes_of<std::uint8_t>({0, 0, 1, 2, 255}), dtype::uint8, flags,
              {});
}

TEST_P(casts, the_same_type_keeps_nan_payloads) {
  const std::vector nans{std::bit_cast<float>(0x7F800001U), std::bit_cast<float>(0xFFC12345U)};
  expect_cast(s, nans, nans);
}

TEST_P(casts, scale_and_bias_are_fused) {
  expect_cast<float, float>(s, {1 + 0x1p-12F}, {0x1p-24F},
                            {.scale = {1 + 0x1p-12}, .bias = {-1 - 0x1p-11}});
}

TEST_P(casts, an_absent_bias_keeps_negative_zero) {
  expect_cast<float, float>(s, {-0.0F, 0}, {-0.0F, 0}, {.scale = {2}});
  expect_cast<float, float>(s, {-0.0F, 0}, {0, 0}, {.scale = {2}, .bias = {0}});
}

TEST_P(casts, the_working_type_is_float64_only_beside_a_wide_type) {
  // In float32 the bias rounds to 0.5, and the tie goes to 0.
  const copy_options past_half{.bias = {0.5 + 0x1p-40}};
  expect_cast<std::int16_t, std::int16_t>(s, {0}, {0}, past_half);
  expect_cast<std::int16_t, std::int32_t>(s, {0}, {1}, past_half);
  expect_cast<double, std::int16_t>(s, {0}, {1}, past_half);
  expect_cast<std::int64_t, std::int64_t>(s, {(1LL << 53) + 1}, {1LL << 53}, {.scale = {1}});
}

TEST_P(casts, bias_moves_only_the_real_part) {
  using complex = std::complex<float>;
  const copy_options options{.scale = {-2}, .bias = {10}};
  expect_cast<complex, complex>(s, {complex{1, 3}}, {complex{8, -6}}, options);
  expect_cast<float, complex>(s, {1}, {complex{8, 0}}, options);
}

}  // namespace
}  // namespace restride::test
