// Large pairs of equal layouts share one plan of tiles, and a table of origins. Others go to the
// batch kernel, in which each block looks its own copy up in a table.

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "plan/batch/batch_problem.hpp"
#include "plan/common/pieces.hpp"
#include "plan/copy/gpu/gpu_plan.hpp"
#include "plan/copy/gpu/tuning.hpp"

namespace restride::detail {
namespace {

using namespace gpu;
using namespace kernels;

constexpr i64 most_directory_entries = 1 << 16;

// Each of these is compiled a second time for batches, so they are only moves, and the conversions
// that 8-bit frames need.
bool has_batch_form(const kernel_variant& variant) {
  return variant.conversion == CONVERSION_NONE ||
         (variant.conversion == CONVERSION_NARROW && variant.source_size == 1 &&
          variant.destination_size > 1);
}

/// What the plans below know of where the pairs lie.
class pairs_plan : public launch_plan {
 protected:
  explicit pairs_plan(const batch_placement& placement) : buffers_{placement.buffers} {
    values = tabulated::values_and_addresses;
    for (std::size_t pair = 0; pair < buffers_.size() / 2; ++pair) {
      groups_[{buffers_[2 * pair], buffers_[2 * pair + 1]}].push_back(pair);
    }
  }

  /// From the base that the kernel is given for an operand, to its first element.
  [[nodiscard]] i64 origin_of(const bindings& run, std::size_t operand) const {
    return run.operands[operand] - address{run.operands[buffers_[operand]].base};
  }

  std::vector<i32> buffers_;
  std::map<std::pair<i32, i32>, std::vector<std::size_t>>
      groups_;  ///< The pairs, by their buffers.
};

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

 private:
  [[nodiscard]] u64 origin_table() const {
    return round_up(std::ssize(first_.problem.channels) * i64{sizeof(coefficient)}, line_bytes);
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

/// Gathers jobs into as few launches as their buffers and blocks allow. The table of values holds
/// each launch's directory and jobs, and then the channels.
class job_plan final : public pairs_plan {
 public:
  job_plan(const batch_problem& batch, const device_traits& traits)
      : pairs_plan{batch.placement}, copies_{batch.copies}, threads_{piece_threads(traits)} {
    for (const auto& [buffers, pairs] : groups_) {
      for (const std::size_t pair : pairs) {
        require_support(copies_[pair].problem.operation, traits);
        for (const piece& next : cut_into_pieces(piece_draft{copies_[pair]}, traits))
          add(pair, next.args, traits);
      }
    }
    for (job_launch& next : launches_) finish(next);
  }

  void bind(const bindings& /*run*/, launch_list& launches) const override {
    for (std::size_t i = 0; i < launches_.size(); ++i) {
      const job_launch& next = launches_[i];
      launches.push_back({kernels[i], next.blocks, threads_, {value_table}, next.args});
      launch& made = launches.back();
      // A kernel that takes fewer ignores the rest.
      for (std::size_t slot = 0; slot < BATCH_BUFFERS; ++slot) {
        made.pointers[made.pointer_count++] = next.buffers[std::min(slot, next.buffers.size() - 1)];
      }
    }
  }

  [[nodiscard]] std::vector<std::byte> tabulate(const bindings& run) const override {
    std::vector<std::byte> table = fixed_values_;
    for (const job_launch& next : launches_) {
      for (std::size_t i = 0; i < next.jobs.size(); ++i) {
        const std::size_t pair = next.pairs[i];
        const copy_problem& problem = copies_[pair].problem;
        batch_job job = next.jobs[i];
        job.piece.source_origin += origin_of(run, 2 * pair);
        job.piece.destination_origin += origin_of(run, 2 * pair + 1);
        bind_uniform(job.piece.element, coefficient_at(*run.options[pair], problem.only_channel));
        if (!problem.channels.empty())
          job.piece.channel_table = append_channels(table, problem, *run.options[pair]);
        std::memcpy(&table[next.args.job_table + i * sizeof job], &job, sizeof job);
      }
    }
    return table;
  }

  [[nodiscard]] std::string describe() const override {
    return describe_launches(launches_.size(),
                             "batch kernel, whose blocks find their pair in a table");
  }

 private:
  struct job_launch {
    std::vector<batch_job> jobs;
    std::vector<std::size_t> pairs;  ///< For each job.
    std::vector<i32> buffers;
    i64 blocks = 0;
    batch_args args{};
  };

  void add(std::size_t pair, const piece_args& args, const device_traits& traits) {
    const i64 blocks = blocks_for(args, threads_);
    if (launches_.empty() || launches_.back().buffers.size() + 2 > BATCH_BUFFERS ||
        launches_.back().blocks + blocks > traits.max_launch_items) {
      launches_.emplace_back();
    }
    job_launch& last = launches_.back();
    const auto slot_of = [&](std::size_t operand) {
      const auto slot = std::ranges::find(last.buffers, buffers_[operand]) - last.buffers.begin();
      if (slot == std::ssize(last.buffers)) last.buffers.push_back(buffers_[operand]);
      return static_cast<u32>(slot);
    };
    last.jobs.push_back({static_cast<u32>(last.blocks), static_cast<u32>(last.blocks + blocks),
                         slot_of(2 * pair), slot_of(2 * pair + 1), args});
    last.pairs.push_back(pair);
    last.blocks += blocks;
  }

  void finish(job_launch& next) {
    while ((next.blocks >> next.args.shift) > most_directory_entries) ++next.args.shift;
    std::vector<u32> directory;
    u32 job = 0;
    for (i64 block = 0; block < next.blocks; block += i64{1} << next.args.shift) {
      while (block >= next.jobs[job].end_block) ++job;
      directory.push_back(job);
    }
    next.args.directory = append_table(fixed_values_, directory);
    next.args.job_table = append_table(fixed_values_, next.jobs);
    const auto converts = [](const batch_job& any) { return any.piece.action == PIECE_CONVERT; };
    kernels.push_back(piece_kernel(kernel_family::batch, std::ranges::any_of(next.jobs, converts)));
  }

  std::vector<placed_copy> copies_;
  int threads_;
  std::vector<job_launch> launches_;
  std::vector<std::byte> fixed_values_;
};

}  // namespace

std::unique_ptr<launch_plan> plan_launches(const batch_problem& batch,
                                           const device_traits& traits) {
  if (const auto interlacing = batch.as_interlacing()) return plan_launches(*interlacing, traits);
  if (auto tiled = plan_shared_tiles(batch, traits)) return tiled;
  return std::make_unique<job_plan>(batch, traits);
}

}  // namespace restride::detail
