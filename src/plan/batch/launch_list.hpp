#pragma once

// GPU work for particular addresses: batches, gathers, scatters and fills.
//
// The indexed kernel does one copy, whose arguments it gets by value; one axis may follow a list,
// and the source may be a constant. The batch kernel does many, and each block looks its own up in
// a table. Large pairs of equal layouts share one plan of tiles and a table of origins instead.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "kernels/piece_types.hpp"
#include "plan/batch/problems.hpp"
#include "plan/gpu/launch.hpp"
#include "plan/gpu/traits.hpp"

namespace restride::detail::gpu {

/// Of the batch and indexed kernels.
struct piece_grid {
  bool converts = false;
  std::int64_t blocks = 0;
  int threads = 0;
};

struct indexed_launch {
  piece_grid grid;
  void* source = nullptr;
  void* destination = nullptr;
  void* indices = nullptr;  ///< Null if they are in the tables, where none is out of range.
  kernels::piece_args piece{};
  kernels::list_args list{};
};

struct batch_launch {
  piece_grid grid;
  std::vector<void*>
      buffers{};  ///< At most BATCH_BUFFERS, and only one where memory has addresses.
  kernels::batch_args batch{};
};

struct tile_batch_launch {
  kernel_launch kernel;
  void* source = nullptr;
  void* destination = nullptr;
  kernels::tile_batch_args batch{};
};

struct launch_list {
  std::vector<std::variant<indexed_launch, batch_launch, tile_batch_launch>> launches;
  std::vector<std::byte> tables;
  std::vector<element_operation> operations;  ///< What the device must be able to do.
  std::string description;
};

/// The copies are disjoint, and there is at least one.
launch_list plan_batch(std::span<const placed_copy> copies, const device_traits& traits);

launch_list plan_indexed(const indexed_copy& copy, const device_traits& traits);

/// Adds launches that set each of `elements`, whose own offset plays no part, to `value`. They need
/// no tables.
void plan_fill(launch_list& list, location first, const layout& elements,
               std::span<const std::byte> value, const device_traits& traits);

}  // namespace restride::detail::gpu
