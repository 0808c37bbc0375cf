#pragma once

// Cutting an array that is in a store into blocks that fit in memory.

#include <cstdint>
#include <span>

#include <restride/layout.hpp>

namespace restride::detail {

/// One side of the work, as its store holds it.
struct block_side {
  layout elements;
  std::int64_t long_run_bytes;
  dims chunk{};  ///< Empty, or the extents of what is stored as a whole.
};

struct block_limits {
  std::int64_t most_elements = 1;
  /// The block stops growing at this size, if its runs are long enough by then.
  std::int64_t enough_elements = 1;
};

/// The shape of blocks that hold whole chunks of each side, the first above all, and then make long
/// runs in each. Each step doubles the block along the side whose runs are the shortest, so a
/// transposition gets blocks that are near square, and a plain copy gets whole rows.
dims choose_block(std::span<const block_side> sides, const block_limits& limits);

/// Blocks in row-major order. Those at the far edges are cut short.
class block_grid {
 public:
  block_grid(const dims& shape, const dims& block);

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] const dims& block() const { return block_; }
  [[nodiscard]] dims origin_of(std::int64_t number) const;
  [[nodiscard]] layout cut(layout whole, const dims& origin) const;

 private:
  dims block_;
  dims counts_;
  std::int64_t size_ = 1;
};

}  // namespace restride::detail
