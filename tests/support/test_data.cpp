#include "support/test_data.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <set>

#include "support/numbers.hpp"

namespace restride::test {
namespace {

std::vector<exact> special_magnitudes() {
  std::vector<exact> values{0,   0.1L, 0.75L, 2.5L,  3.5L,  100,   254.5L, 300,
                            448, 464,  57344, 61440, 65504, 65519, 65520};
  values.push_back(std::numeric_limits<exact>::infinity());
  values.push_back(std::numeric_limits<exact>::quiet_NaN());
  // Where some type's range, precision or normal numbers end.
  for (const int exponent :
       {-1074, -1022, -150, -149, -134, -133, -127, -126, -25, -24, -17, -14, -10, -1,  0,
        7,     8,     11,   15,   16,   24,   31,   32,   53,  62,  63,  64,  127, 128, 1023}) {
    const exact power = std::scalbn(1.0L, exponent);
    values.insert(values.end(), {power, power * 1.5L, power + 0.5L, std::fabs(power - 0.5L)});
    // The ties of each float type: towards an even neighbour below, above, and in the next binade.
    for (const int digits : {3, 4, 8, 11, 24, 53}) {
      const exact half_unit = std::scalbn(power, -digits);
      values.insert(values.end(),
                    {power + half_unit, power + 3 * half_unit, power - half_unit / 2});
    }
  }
  return values;
}

// With its neighbours in the source's own type, a tie traps a cast that rounds twice.
std::vector<std::uint64_t> special_bits(dtype type) {
  const std::uint64_t mask = ~0ULL >> (64 - 8 * type.size());
  std::set<std::uint64_t> patterns{mask, mask / 2, mask / 2 + 1};
  for (const exact magnitude : special_magnitudes()) {
    for (const exact value : {magnitude, -magnitude}) {
      std::uint64_t bits = 0;
      store(type, value, reinterpret_cast<std::byte*>(&bits));
      patterns.insert({(bits - 1) & mask, bits, (bits + 1) & mask});
    }
  }
  return {patterns.begin(), patterns.end()};
}

const std::vector<std::uint64_t>& cached_special_bits(dtype type) {
  static const auto of_each_type = [] {
    std::vector<std::vector<std::uint64_t>> lists;
    lists.reserve(numeric_types.size());
    for (const dtype each : numeric_types) lists.push_back(special_bits(part_of(each)));
    return lists;
  }();
  return of_each_type[std::ranges::find(numeric_types, type) - numeric_types.begin()];
}

std::uint64_t random_number(dtype type, std::mt19937_64& random) {
  const auto& special = cached_special_bits(type);
  const auto kind = random() % 8;
  std::uint64_t bits = random();
  if (kind == 0) return special[bits % special.size()];
  if (kind == 1) return bits >> (random() % 2 * (random() % 64));
  if (type == dtype::boolean) return bits % 2;
  const exact quarters = static_cast<exact>(bits % 512) / 4;
  const exact any_fraction = std::scalbn(static_cast<exact>(bits), -57);
  const exact magnitude = kind < 5 ? quarters : any_fraction;
  store(type, kind == 2 ? -magnitude : magnitude, reinterpret_cast<std::byte*>(&bits));
  return bits;
}

}  // namespace

bytes random_bytes(std::int64_t count, std::uint64_t seed) {
  std::mt19937_64 random{seed};
  bytes contents(count);
  for (std::int64_t at = 0; at < count; at += 8) {
    const std::uint64_t bits = random();
    std::memcpy(&contents[at], &bits, std::min<std::int64_t>(8, count - at));
  }
  return contents;
}

bytes special_values(dtype type) {
  const auto& special = cached_special_bits(type);
  const auto part_size = part_of(type).size();
  bytes contents(special.size() * type.size());
  for (std::size_t i = 0; i < special.size(); ++i) {
    std::byte* element = &contents[i * type.size()];
    std::memcpy(element, &special[i], part_size);
    if (type.is_complex()) {
      std::memcpy(element + part_size, &special[(i + special.size() / 3) % special.size()],
                  part_size);
    }
  }
  return contents;
}

void fill_with_numbers(bytes& buffer, const layout& elements, std::uint64_t seed) {
  std::mt19937_64 random{seed};
  const dtype part = part_of(elements.dtype());
  // Drawing from a pool keeps large arrays quick to fill.
  std::vector<std::uint64_t> pool(std::min<std::int64_t>(4096, 4 * elements.size()));
  for (auto& bits : pool) bits = random_number(part, random);
  for_each_element(elements, elements, [&](const dims&, std::int64_t offset, std::int64_t) {
    for (auto at = offset; at < offset + elements.dtype().size(); at += part.size()) {
      std::memcpy(&buffer[at], &pool[random() % pool.size()], part.size());
    }
  });
}

}  // namespace restride::test
