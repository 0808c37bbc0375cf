// Pairs of one layout are a mapped copy, unless they are transpositions. Otherwise each block finds
// its job in a table: transpositions that fill a few tiles are jobs of the transposing kernel, and
// all other pairs are jobs of the batch kernel.

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <variant>

#include "plan/batch/batch_problem.hpp"
#include "plan/batch/pieces.hpp"
#include "plan/copy/gpu/tableless_plan.hpp"
#include "plan/profile/gpu.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

constexpr i64 most_directory_entries = 1 << 16;

/// The pair is planned for its `share` of the device, since the other pairs fill the rest.
std::optional<launch> plan_transposition(const placed_copy& copy, double share,
                                         device_traits traits) {
  const copy_problem& problem = copy.problem;
  const i64 widest =
      std::max(problem.operation.source.size(), problem.operation.destination.size());
  if (problem.element_count() < tuning::smallest_batched_tiles_bytes / widest ||
      !has_vector_variants(problem.operation) || !fits_one_launch(problem.axes, traits))
    return std::nullopt;
  traits.sm_count = std::max(static_cast<int>(share * traits.sm_count), 1);
  traits.cache_bytes = static_cast<i64>(share * static_cast<double>(traits.cache_bytes));
  traits.shared_bytes -= sizeof(transposing_job);
  traits.job_lookups = 2;  // The directory, and the job.
  const tableless_copy placed{problem, problem.axes, copy.source_alignment + problem.source_shift,
                              copy.destination_alignment + problem.destination_shift};
  const tableless_plan alone{placed, traits, cost_of(problem, traits)};
  if (alone.kernel().family() == kernel_family::transposing) return alone.unbound();
  // A batch has no direct kernel, and its others are slower on any transposition.
  if (problem.axes.empty() ||
      std::abs(problem.axes[0].source_stride) <= problem.operation.source.size())
    return std::nullopt;
  for (const rated_design& next :
       rank_designs(problem, traits, copy.source_alignment + problem.source_shift,
                    copy.destination_alignment + problem.destination_shift)) {
    if (std::holds_alternative<transposing_design>(next.design))
      return tableless_plan{placed, next.design}.unbound();
  }
  return std::nullopt;
}

/// Gathers jobs into as few launches as their kernels, buffers and blocks allow. The table of
/// values holds each launch's directory and jobs, and then the channels.
class job_plan final : public launch_plan {
 public:
  job_plan(const batch_problem& batch, const device_traits& traits)
      : buffers_{batch.placement.buffers}, copies_{batch.copies}, traits_{traits} {
    values = tabulated::values_and_addresses;
    double elements = 0;
    for (const placed_copy& copy : copies_) {
      require_support(copy.problem.operation, traits);
      elements += static_cast<double>(copy.problem.element_count());
    }
    std::map<std::pair<i32, i32>, std::vector<std::size_t>> by_buffers;
    for (std::size_t pair = 0; pair < copies_.size(); ++pair)
      by_buffers[{buffers_[2 * pair], buffers_[2 * pair + 1]}].push_back(pair);
    for (const auto& [buffers, pairs] : by_buffers) {
      for (const std::size_t pair : pairs)
        add_pair(pair, static_cast<double>(copies_[pair].problem.element_count()) / elements);
    }
    for (job_launch& next : launches_) finish(next);
  }

  void bind(const bindings& /*run*/, launch_list& launches) const override {
    for (const job_launch& next : launches_) {
      launches.push_back({next.kernel, next.blocks, next.threads, {value_table}, next.args});
      launch& made = launches.back();
      made.shared_bytes = next.shared_bytes;
      // A kernel that takes fewer ignores the rest.
      for (std::size_t slot = 0; slot < BATCH_BUFFERS; ++slot) {
        made.pointers[made.pointer_count++] = next.buffers[std::min(slot, next.buffers.size() - 1)];
      }
    }
  }

  [[nodiscard]] std::vector<std::byte> tabulate(const bindings& run) const override {
    std::vector<std::byte> table = directories_;
    for (const job_launch& next : launches_) {
      u64 place = next.args.job_table;
      for (const auto& [pair, any_job] : next.jobs) {
        const copy_problem& problem = copies_[pair].problem;
        const u64 channels =
            problem.channels.empty() ? 0 : append_channels(table, problem, *run.options[pair]);
        const auto write = [&, which = pair](auto job) {
          bind_job(job, run, which, channels);
          std::memcpy(&table[place], &job, sizeof job);
        };
        std::visit(write, any_job);
        place += next.args.job_bytes;
      }
    }
    return table;
  }

  [[nodiscard]] std::string describe() const override {
    const auto transposes = [](const job_launch& next) { return next.shared_bytes != 0; };
    const auto count = static_cast<std::size_t>(std::ranges::count_if(launches_, transposes));
    const char* const kernel = count == 0                  ? "batch kernel"
                               : count == launches_.size() ? "transposing kernel"
                                                           : "batch and transposing kernels";
    return describe_launches(launches_.size(),
                             std::string{kernel} + ", whose blocks find their pair in a table");
  }
  [[nodiscard]] std::size_t held_bytes() const override {
    return bytes_of(*this, buffers_, copies_, launches_, directories_);
  }

 private:
  struct job_launch {
    kernel_id kernel;
    std::vector<std::pair<std::size_t, std::variant<piece_job, transposing_job>>>
        jobs{};  ///< After their pairs.
    std::vector<i32> buffers{};
    i64 blocks = 0;
    int threads = 0;
    i64 shared_bytes = 0;
    bool converts = false;  ///< Whether any piece does.
    batch_args args{};

    [[nodiscard]] auto owners() const { return std::tie(jobs, buffers); }
  };

  void add_pair(std::size_t pair, double share) {
    if (const std::optional<launch> alone = plan_transposition(copies_[pair], share, traits_)) {
      job_launch& joined = add(alone->kernel.with(batch_variant, 1), pair, alone->blocks,
                               transposing_job{{}, 0, alone->arguments.as<transposing_args>()});
      // The kernel leaves idle the threads that a job's tiles do not need.
      joined.threads = std::max(joined.threads, alone->threads);
      joined.shared_bytes = std::max(joined.shared_bytes, alone->shared_bytes);
      return;
    }
    const int threads = piece_threads(traits_);
    for (const piece_args& piece : cut_into_pieces(copies_[pair], traits_)) {
      job_launch& joined =
          add({kernel_family::batch}, pair, blocks_for(piece, threads), piece_job{{}, piece});
      joined.threads = threads;
      joined.converts = joined.converts || piece.converts != 0;
    }
  }

  template <class Job>
  job_launch& add(kernel_id kernel, std::size_t pair, i64 blocks, Job job) {
    const auto latest =
        std::find_if(launches_.rbegin(), launches_.rend(),
                     [&](const job_launch& next) { return next.kernel.key() == kernel.key(); });
    const bool has_room = latest != launches_.rend() &&
                          latest->buffers.size() + 2 <= BATCH_BUFFERS &&
                          latest->blocks + blocks <= traits_.max_launch_items;
    job_launch& last = has_room ? *latest : launches_.emplace_back(job_launch{kernel});
    const auto slot_of = [&](std::size_t operand) {
      const auto slot = std::ranges::find(last.buffers, buffers_[operand]) - last.buffers.begin();
      if (slot == std::ssize(last.buffers)) last.buffers.push_back(buffers_[operand]);
      return static_cast<u32>(slot);
    };
    job.head = {static_cast<u32>(last.blocks), static_cast<u32>(last.blocks + blocks),
                slot_of(2 * pair), slot_of(2 * pair + 1)};
    last.jobs.emplace_back(pair, job);
    last.blocks += blocks;
    last.args.job_bytes = sizeof job;
    return last;
  }

  void finish(job_launch& next) {
    while ((next.blocks >> next.args.shift) > most_directory_entries) ++next.args.shift;
    const auto end_of = [](const auto& job) { return job.head.end_block; };
    std::vector<u32> directory;
    u32 job = 0;
    for (i64 block = 0; block < next.blocks; block += i64{1} << next.args.shift) {
      while (block >= std::visit(end_of, next.jobs[job].second)) ++job;
      directory.push_back(job);
    }
    next.args.directory = append_table(directories_, directory);
    next.args.job_table =
        append_table(directories_, std::vector<std::byte>(next.jobs.size() * next.args.job_bytes));
    if (next.converts) next.kernel = {kernel_family::batch, CONVERSION_WIDE};
    kernels.push_back(next.kernel);
  }

  void bind_job(piece_job& job, const bindings& run, std::size_t pair, u64 channels) const {
    job.piece.source_origin += origin_of(run, 2 * pair);
    job.piece.destination_origin += origin_of(run, 2 * pair + 1);
    job.piece.channel_table = channels;
    bind_uniform(job.piece.element, uniform_of(run, pair));
  }

  void bind_job(transposing_job& job, const bindings& run, std::size_t pair, u64 channels) const {
    tableless_args& common = job.args.common;
    common.source_base += origin_of(run, 2 * pair) - copies_[pair].source_alignment;
    common.destination_base += origin_of(run, 2 * pair + 1) - copies_[pair].destination_alignment;
    job.channel_table = channels;
    bind_uniform(common.element, uniform_of(run, pair));
  }

  [[nodiscard]] coefficient uniform_of(const bindings& run, std::size_t pair) const {
    return coefficient_at(*run.options[pair], copies_[pair].problem.only_channel);
  }

  /// From the base that the kernel is given for an operand, to its first element.
  [[nodiscard]] i64 origin_of(const bindings& run, std::size_t operand) const {
    return run.operands[operand] - address{run.operands[buffers_[operand]].base};
  }

  std::vector<i32> buffers_;
  std::vector<placed_copy> copies_;
  device_traits traits_;
  std::vector<job_launch> launches_;
  std::vector<std::byte> directories_;  ///< With room for the jobs.
};

}  // namespace

}  // namespace restride::detail::gpu

namespace restride::detail {

std::unique_ptr<gpu::launch_plan> plan_launches(const batch_problem& batch,
                                                const gpu::device_traits& traits) {
  const double share = 1 / static_cast<double>(batch.copies.size());
  if (const auto one = batch.as_one_copy();
      one && (batch.are_interlaced() || !gpu::plan_transposition(batch.copies[0], share, traits)))
    return plan_launches(*one, traits);
  return std::make_unique<gpu::job_plan>(batch, traits);
}

}  // namespace restride::detail
