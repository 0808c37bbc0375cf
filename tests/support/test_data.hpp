#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "support/reference.hpp"

namespace restride::test {

bytes random_bytes(std::int64_t count, std::uint64_t seed);

/// Dense elements of a numeric type where casts go wrong: NaNs, infinities, zeros, subnormals,
/// ties, the limits of every type and their neighbours, and bools other than 0 and 1.
bytes special_values(dtype type);

/// Overwrites numeric `elements` with seeded values. Some are special, and most are small enough to
/// still differ after a cast that saturates.
void fill_with_numbers(bytes& buffer, const layout& elements, std::uint64_t seed);

template <class T>
bytes bytes_of(const std::vector<T>& values) {
  const auto* first = reinterpret_cast<const std::byte*>(values.data());
  return {first, first + values.size() * sizeof(T)};
}

template <class T>
std::vector<T> values_of(const bytes& contents) {
  std::vector<T> values(contents.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), contents.data(), values.size() * sizeof(T));
  return values;
}

}  // namespace restride::test
