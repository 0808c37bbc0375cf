// Large pairs of equal layouts share one plan of tiles, and a table of origins. Others become
// jobs, which each block looks up.

#include <algorithm>
#include <utility>

#include "plan/batch/batch_problem.hpp"
#include "plan/batch/pairs_plan.hpp"
#include "plan/copy/gpu/gpu_plan.hpp"
#include "plan/copy/gpu/tuning.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail {
namespace {

using namespace gpu;
using namespace kernels;

// Each of these is compiled a second time for batches, so they are only moves, and the conversions
// that 8-bit frames need.
bool has_batch_form(const kernel_variant& variant) {
  return variant.conversion == CONVERSION_NONE ||
         (variant.conversion == CONVERSION_NARROW && variant.source_size == 1 &&
          variant.destination_size > 1);
}

/// The table of values holds the channels, and then each group's origins.
class shared_tile_plan final : public pairs_plan {
 public:
  shared_tile_plan(const batch_problem& batch, tile_plan one_pair,
                   std::vector<std::byte> its_tables)
      : pairs_plan{batch.placement}, first_{batch.copies[0]}, one_pair_{std::move(one_pair)} {
    kernel_variant variant = one_pair_.planned().variant;
    variant.family = kernel_family::batch_tile;
    variant.shifts_loads = true;
    kernels = {variant.id()};
    tables = std::move(its_tables);
  }

  void bind(const bindings& run, launch_list& launches) const override {
    const copy_problem& problem = first_.problem;
    const tile_launch kernel =
        one_pair_.at(first_.source_alignment + problem.source_shift,
                     first_.destination_alignment + problem.destination_shift,
                     coefficient_at(*run.options[0], problem.only_channel));
    const fast_divisor by_tiles = divisor_of(kernel.blocks);
    u64 origins = origin_table();
    for (const auto& [buffers, pairs] : groups_) {
      launches.push_back(
          {kernels[0],
           kernel.blocks * std::ssize(pairs),
           kernel.threads,
           {buffers.first, buffers.second, plan_tables, value_table},
           tile_batch_args{kernel.args, origins, static_cast<u32>(kernel.blocks), by_tiles, 0}});
      launches.back().shared_bytes = kernel.shared_bytes;
      origins += 2 * sizeof(i64) * pairs.size();
    }
  }

  [[nodiscard]] std::vector<std::byte> tabulate(const bindings& run) const override {
    std::vector<i64> origins;
    for (const auto& [buffers, pairs] : groups_) {
      for (const std::size_t pair : pairs) {
        origins.push_back(origin_of(run, 2 * pair) - first_.source_alignment);
        origins.push_back(origin_of(run, 2 * pair + 1) - first_.destination_alignment);
      }
    }
    std::vector<std::byte> table;
    append_channels(table, first_.problem, *run.options[0]);
    table.resize(origin_table());
    append_table(table, origins);
    return table;
  }

  [[nodiscard]] std::string describe() const override {
    return describe_launches(groups_.size(), "the pairs are alike, so they share a kernel") +
           one_pair_.describe("the cheapest candidate");
  }
  [[nodiscard]] std::size_t held_bytes() const override {
    return bytes_of(*this, buffers_, groups_, first_, one_pair_);
  }

 private:
  [[nodiscard]] u64 origin_table() const {
    return scale_table_bytes(std::ssize(first_.problem.channels));
  }

  placed_copy first_;
  tile_plan one_pair_;
};

std::unique_ptr<launch_plan> plan_shared_tiles(const batch_problem& batch,
                                               const device_traits& traits) {
  const placed_copy& first = batch.copies[0];
  const auto aligned_alike = [&](const placed_copy& next) {
    return (next.source_alignment - first.source_alignment) % VECTOR_BYTES == 0 &&
           (next.destination_alignment - first.destination_alignment) % VECTOR_BYTES == 0;
  };
  if (!batch.are_alike() || !std::ranges::all_of(batch.copies, aligned_alike)) return nullptr;
  const copy_problem problem = suit_unit_to_source(first.problem, traits, first.source_alignment);
  const element_operation& operation = problem.operation;
  const i64 widest = std::max(operation.source.size(), operation.destination.size());
  if (problem.is_one_run() || !suits_tile_kernel(problem) ||
      problem.element_count() < tuning::smallest_batched_tiles_bytes / widest) {
    return nullptr;
  }
  require_support(operation, traits);
  const tiling_problem tiling{problem, traits, first.source_alignment + problem.source_shift,
                              first.destination_alignment + problem.destination_shift};
  const std::optional<tabulated_tile> tile = choose_tile(tiling, traits);
  std::vector<std::byte> tables;
  std::optional<tile_plan> plan = tile ? tile_plan::of(tiling, *tile, tables) : std::nullopt;
  if (!plan || !has_batch_form(plan->planned().variant) ||
      plan->planned().blocks > traits.max_launch_items / std::ssize(batch.copies)) {
    return nullptr;
  }
  return std::make_unique<shared_tile_plan>(batch, *std::move(plan), std::move(tables));
}

}  // namespace

std::unique_ptr<launch_plan> plan_launches(const batch_problem& batch,
                                           const device_traits& traits) {
  if (const auto interlacing = batch.as_interlacing()) return plan_launches(*interlacing, traits);
  if (auto tiled = plan_shared_tiles(batch, traits)) return tiled;
  return plan_jobs(batch, traits);
}

}  // namespace restride::detail
