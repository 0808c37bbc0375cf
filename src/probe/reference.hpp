#pragma once

// What the kernels should produce, worked out on the host without their code.

#include <cstdint>
#include <vector>

#include "probe/target.hpp"

namespace restride::detail::probing {

/// The word at this index of the source buffer.
inline u32 source_word(u64 index) {
  u32 x = static_cast<u32>(index) + static_cast<u32>(index >> 32);
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return ((x ^ (x >> 16)) & 0x87ffffffU) | 0x38000000U;
}

/// The node that a chase over `nodes` reaches from `node`.
u32 node_after(u32 node, u32 steps, u64 nodes);

class reference {
 public:
  reference(geometry shape, std::int64_t source_words);

  /// What a pattern that reads leaves for this block.
  [[nodiscard]] u32 block_sum(const launch& kernel, u64 block) const;

 private:
  [[nodiscard]] u32 sum_before(u64 word) const;
  [[nodiscard]] u32 wrapped_sum(u64 begin, u64 words, u64 period) const;
  [[nodiscard]] u32 random_sum(const launch& kernel, u64 block) const;
  [[nodiscard]] u32 strided_sum(const launch& kernel, u64 block) const;

  geometry shape_;
  std::vector<u32> sums_before_pages_;
};

/// Fills `words` with what a pattern that writes leaves from word `first` on.
void expected_words(const probe_args& args, u64 first, u32* words, std::int64_t count);

}  // namespace restride::detail::probing
