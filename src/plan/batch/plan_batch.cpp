#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "plan/batch/pieces.hpp"
#include "plan/gpu/gpu_plan.hpp"
#include "plan/gpu/walk.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

constexpr i64 most_directory_entries = 1 << 16;

// Each of these is compiled a second time for batches, so they are only moves, and the conversions
// that 8-bit frames need.
bool has_batch_form(const kernel_variant& variant) {
  return variant.family == kernel_family::tile &&
         (variant.conversion == CONVERSION_NONE ||
          (variant.conversion == CONVERSION_NARROW && variant.source_size == 1 &&
           variant.destination_size > 1));
}

struct launch_recorder final : launcher {
  void launch(const kernel_launch& kernel) override { recorded = kernel; }
  kernel_launch recorded;
};

std::optional<launch_list> plan_shared_tiles(std::span<const placed_copy> copies,
                                             const device_traits& traits) {
  const placed_copy& first = copies[0];
  const i64 source = first.source.offset & 127;
  const i64 destination = first.destination.offset & 127;
  const auto aligned_alike = [&](const placed_copy& next) {
    return (next.source.offset - source) % VECTOR_BYTES == 0 &&
           (next.destination.offset - destination) % VECTOR_BYTES == 0;
  };
  if (!are_alike(copies) || !std::ranges::all_of(copies, aligned_alike)) return std::nullopt;
  gpu_plan plan{first.problem, traits, source, destination};
  if (!has_batch_form(plan.planned_kernel().variant) ||
      plan.planned_kernel().blocks > traits.max_launch_items / std::ssize(copies)) {
    return std::nullopt;
  }
  launch_recorder one_pair;
  plan.run(one_pair, source, destination, first.uniform);
  one_pair.recorded.variant.shifts_loads = true;

  std::map<std::pair<void*, void*>, std::vector<i64>> origins_by_buffers;
  for (const placed_copy& next : copies) {
    std::vector<i64>& origins = origins_by_buffers[{next.source.buffer, next.destination.buffer}];
    origins.push_back(next.source.offset - source);
    origins.push_back(next.destination.offset - destination);
  }
  launch_list result;
  result.tables = plan.take_tables();
  result.description = "the pairs are alike, so they share the " + plan.describe();
  const walk_axis tiles = encode(walk_step{{one_pair.recorded.blocks}});
  for (const auto& [buffers, origins] : origins_by_buffers) {
    const u64 table = append_bytes(result.tables, std::as_bytes(std::span{origins}));
    tile_batch_launch launch{one_pair.recorded,
                             buffers.first,
                             buffers.second,
                             {table, tiles.count, tiles.multiplier, tiles.shift, 0}};
    launch.kernel.blocks *= std::ssize(origins) / 2;
    result.launches.emplace_back(launch);
  }
  return result;
}

// Gathers jobs into as few launches as their buffers and blocks allow.
class job_packer {
 public:
  job_packer(launch_list& list, const device_traits& traits) : list_{list}, traits_{traits} {}

  void add(const placed_copy& copy) {
    for (const piece& next : cut_into_pieces({copy, list_.tables}, traits_)) {
      const piece_grid grid = grid_for(next.args, traits_);
      if (!has_room(copy, grid.blocks)) finish_launch();
      piece_grid& all = launch_.grid;
      jobs_.push_back({static_cast<u32>(all.blocks), static_cast<u32>(all.blocks + grid.blocks),
                       slot_of(copy.source.buffer), slot_of(copy.destination.buffer), next.args});
      all = {all.converts || grid.converts, all.blocks + grid.blocks, grid.threads};
    }
  }

  void finish_launch() {
    batch_args& batch = launch_.batch;
    while ((launch_.grid.blocks >> batch.shift) > most_directory_entries) ++batch.shift;
    std::vector<u32> directory;
    u32 job = 0;
    for (i64 block = 0; block < launch_.grid.blocks; block += i64{1} << batch.shift) {
      while (block >= jobs_[job].end_block) ++job;
      directory.push_back(job);
    }
    batch.job_table = append_bytes(list_.tables, std::as_bytes(std::span{jobs_}));
    batch.directory = append_bytes(list_.tables, std::as_bytes(std::span{directory}));
    list_.launches.emplace_back(std::exchange(launch_, {}));
    jobs_.clear();
  }

 private:
  [[nodiscard]] bool has_room(const placed_copy& copy, i64 blocks) const {
    const auto is_new = [&](void* buffer) {
      return std::ranges::count(launch_.buffers, buffer) == 0;
    };
    i64 buffers = std::ssize(launch_.buffers);
    if (is_new(copy.source.buffer)) ++buffers;
    if (is_new(copy.destination.buffer) && copy.destination.buffer != copy.source.buffer) ++buffers;
    return buffers <= BATCH_BUFFERS && launch_.grid.blocks + blocks <= traits_.max_launch_items;
  }

  u32 slot_of(void* buffer) {
    const auto slot = std::ranges::find(launch_.buffers, buffer) - launch_.buffers.begin();
    if (slot == std::ssize(launch_.buffers)) launch_.buffers.push_back(buffer);
    return static_cast<u32>(slot);
  }

  launch_list& list_;
  const device_traits& traits_;
  batch_launch launch_;
  std::vector<batch_job> jobs_;
};

launch_list plan_jobs(std::span<const placed_copy> copies, const device_traits& traits) {
  std::map<std::pair<void*, void*>, std::vector<const placed_copy*>> by_buffers;
  for (const placed_copy& next : copies) {
    by_buffers[{next.source.buffer, next.destination.buffer}].push_back(&next);
  }
  launch_list result;
  job_packer packer{result, traits};
  for (const auto& [buffers, group] : by_buffers) {
    for (const placed_copy* next : group) packer.add(*next);
  }
  packer.finish_launch();
  result.description = "batch kernel, whose blocks find their pair in a table\n";
  return result;
}

launch_list choose_launches(std::span<const placed_copy> copies, const device_traits& traits) {
  if (const auto interlacing = as_interlacing(copies)) {
    launch_list result = plan_indexed(*interlacing, traits);
    result.description = "indexed kernel, because the pairs interlace on one side\n";
    if (result.launches.size() == 1) return result;
  }
  if (auto tiled = plan_shared_tiles(copies, traits)) return std::move(*tiled);
  return plan_jobs(copies, traits);
}

}  // namespace

launch_list plan_batch(std::span<const placed_copy> copies, const device_traits& traits) {
  launch_list result = choose_launches(copies, traits);
  result.operations.clear();
  for (const placed_copy& next : copies) result.operations.push_back(next.problem.operation);
  const std::size_t count = result.launches.size();
  result.description =
      fmt::format("{} launch{}: {}", count, count == 1 ? "" : "es", result.description);
  return result;
}

}  // namespace restride::detail::gpu
