#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "support/mirror.hpp"
#include "support/numbers.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(packing);

int bits_of(sample_format format) {
  constexpr std::array bits{24, 24, 10, 12, 12, 10, 12, 12, 1, 1};
  return bits.at(static_cast<std::size_t>(format));
}

bool has_sign(sample_format format) {
  return bits_of(format) == 24 || format == sample_format::int12;
}

/// Where a sample's bit is, counted from the lowest bit of the row's first byte.
std::int64_t place_of_bit(sample_format format, std::int64_t i, std::int64_t bit) {
  switch (format) {
    case sample_format::int24_be:
      return 24 * i + 8 * (2 - bit / 8) + bit % 8;
    case sample_format::mono12packed:
      return i / 2 * 24 + (bit < 4 ? 8 + i % 2 * 4 + bit : i % 2 * 16 + bit - 4);
    case sample_format::raw10:
      return i / 4 * 40 + (bit < 2 ? 32 + i % 4 * 2 + bit : i % 4 * 8 + bit - 2);
    case sample_format::raw12:
      return i / 2 * 24 + (bit < 4 ? 16 + i % 2 * 4 + bit : i % 2 * 8 + bit - 4);
    case sample_format::bits:
      return i ^ 7;
    default:
      return i * bits_of(format) + bit;
  }
}

/// Between the bytes and dense samples, a bit at a time.
void move_bits(bool packs, sample_format format, const any_view& packed, const any_view& samples) {
  const int last = samples.rank() - 1;
  const int width = bits_of(format);
  const std::int64_t lowest = has_sign(format) ? -(1L << (width - 1)) : 0;
  for_each_element(
      samples.layout(), samples.layout(), [&](const dims& index, std::int64_t at, std::int64_t) {
        auto* row = static_cast<std::byte*>(packed.data());
        for (int axis = 0; axis < last; ++axis) row += index[axis] * packed.stride(axis);
        std::byte* const sample = static_cast<std::byte*>(samples.data()) + at;
        std::int64_t value = std::clamp(static_cast<std::int64_t>(load(samples.dtype(), sample)),
                                        lowest, lowest + (1L << width) - 1);
        for (int bit = 0; bit < width; ++bit) {
          const std::int64_t place = place_of_bit(format, index[last], bit);
          std::byte& byte = row[place / 8 * packed.stride(last)];
          const std::byte mask = std::byte{1} << place % 8;
          if (packs) byte = (value >> bit & 1) != 0 ? byte | mask : byte & ~mask;
          if (!packs && (byte & mask) == mask)
            value += has_sign(format) && bit == width - 1 ? lowest : 1L << bit;
        }
        store(samples.dtype(), static_cast<exact>(value), sample);
      });
}

testing::AssertionResult packs_rightly(const stream& s, dice& roll, std::int64_t elements) {
  const auto format = static_cast<sample_format>(roll.below(10));
  const bool packs = roll.one_in(2);
  dims shape = random_shape(roll, roll.between(1, elements));
  if (shape.empty() || shape.size() > 8) shape = {7, 11};
  const std::int64_t group = 8 / std::gcd(8, bits_of(format));
  std::int64_t& last = shape[shape.size() - 1];
  last = (last + group - 1) / group * group;
  const dtype type = roll.pick({dtype::float32, sample_type(format), dtype::float16, dtype::int64,
                                dtype::uint8, dtype::float64, dtype::int16});
  copy_options options{.rounding = roll.pick({rounding::nearest, rounding::zero})};
  if (roll.one_in(3)) {
    options.scale = {0.75};
    options.channel_axis = static_cast<int>(roll.below(shape.size()));
    for (std::int64_t i = roll.one_in(2) ? shape[*options.channel_axis] : 0; i > 0; --i)
      options.bias.push_back(static_cast<double>(i) / 4);
  }
  mirror packed{s,
                random_layout(roll, dtype::uint8, packed_shape(shape, format),
                              packs ? side::destination : side::source),
                1, packs ? guard : 0};
  mirror values{s, random_layout(roll, type, shape, packs ? side::source : side::destination), 2,
                packs ? 0 : guard};
  const layout dense{sample_type(format), shape};
  bytes held(dense.size() * dense.dtype().size() + 1);
  const any_view samples = host_view(held.data(), dense);
  if (packs) {
    pack(s, values.view(), packed.view(), format, options);
    reference_copy(values.twin(), samples, options);
  }
  move_bits(packs, format, packed.twin(), samples);
  if (!packs) {
    unpack(s, packed.view(), values.view(), format, options);
    reference_copy(samples, values.twin(), options);
  }
  return (packs ? packed.agrees() : values.agrees(true))
         << "\nformat " << static_cast<int>(format) << (packs ? " from " : " to ") << type << shape
         << values.view().strides() << ", bytes " << packed.view().strides();
}

TEST_P(packing, random_cases_match_the_reference) {
  EXPECT_TRUE(for_all(300, [&](dice& roll) { return packs_rightly(s, roll, 3'000); }));
}

TEST_P(packing, large_random_cases_match_the_reference) {
  EXPECT_TRUE(for_all(8, [&](dice& roll) { return packs_rightly(s, roll, 200'000); }));
}

}  // namespace
}  // namespace restride::test
