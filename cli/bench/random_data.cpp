#include "cli/bench/random_data.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "cli/bench/numbers.hpp"
#include "cli/bench/parallel.hpp"

namespace restride::cli::bench {
namespace {

/// The SplitMix64 sequence at any position, so that threads need share no state.
std::uint64_t random_bits(std::uint64_t position) {
  std::uint64_t z = (position + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

/// From -64 to 320, and one in eight is zero. Some then saturate a byte, while most stay distinct
/// in every type: values that all saturated, or were all true, would hide a misplaced element.
double random_number(std::uint64_t position) {
  const std::uint64_t bits = random_bits(position);
  const double unit = static_cast<double>(static_cast<std::int64_t>(bits >> 11)) * 0x1p-53;
  return (unit * 384 - 64) * static_cast<double>(bits % 8 != 0);
}

void fill_bits(std::byte* bytes, std::int64_t count) {
  parallel_for(count, 1 << 20, [=](std::int64_t begin, std::int64_t end) {
    for (; begin + 8 <= end; begin += 8) {
      const std::uint64_t bits = random_bits(begin);
      std::memcpy(bytes + begin, &bits, 8);
    }
    for (; begin < end; ++begin) bytes[begin] = static_cast<std::byte>(random_bits(begin));
  });
}

}  // namespace

void fill_numbers(dtype type, std::byte* bytes, std::int64_t count) {
  constexpr std::int64_t piece = 4096;
  parallel_for(count, piece, [=](std::int64_t begin, std::int64_t end) {
    double values[piece];
    for (auto i = begin; i < end; ++i) values[i - begin] = random_number(i);
    encode(type, {values, values + (end - begin)}, bytes + begin * type.size());
  });
}

void fill_random(const copy_case& job, std::byte* stored) {
  if (job.converts()) {
    const dtype part = job.stored.dtype().part();
    fill_numbers(part, stored, job.stored_bytes() / part.size());
  } else {
    fill_bits(stored, job.stored_bytes());
  }
}

}  // namespace restride::cli::bench
