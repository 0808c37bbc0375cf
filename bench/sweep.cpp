// Times many ways to make each copy, to fit the planner's profile to. It prints one JSON object a
// line. fit_profile.py reads them.
//
//   restride_sweep DEVICE CHOICES_PER_CASE TABLE.tsv|random:COUNT:SEED...

#include <algorithm>
#include <cstdio>
#include <random>

#include <fmt/format.h>

#include <restride/restride.hpp>

#include "backend/access.hpp"
#include "backend/gpu_device.hpp"
#include "cli/bench/cold_arrays.hpp"
#include "cli/bench/random_table.hpp"
#include "plan/copy/gpu/gpu_plan.hpp"
#include "plan/copy/gpu/tile_cost.hpp"
#include "plan/copy/gpu/walk_cost.hpp"

namespace {

namespace rs = restride;
namespace bench = restride::cli::bench;
using namespace restride::detail;

std::vector<bench::copy_case> read_cases(const std::string& name) {
  if (!name.starts_with("random:")) return bench::read_copy_cases(bench::table::load(name));
  const std::size_t seed_at = name.rfind(':') + 1;
  const int count = std::stoi(name.substr(name.find(':') + 1));
  return bench::read_copy_cases(bench::random_table(count, std::stoull(name.substr(seed_at))));
}

rs::any_array random_bytes(const rs::stream& s, std::int64_t size) {
  constexpr std::int64_t block = 1 << 20;
  std::vector<std::uint64_t> words(block / 8);
  std::ranges::generate(words, std::mt19937_64{1});
  rs::any_array first{s, rs::dtype::uint64, {words.size()}};
  rs::copy(s, rs::host_view(words.data(), {words.size()}), first);
  rs::any_array all{s, rs::dtype::uint64, {size / block + 1, words.size()}};
  rs::copy(s, first.view().broadcast(all.shape()), all);
  return all;
}

class sweep {
 public:
  sweep(rs::device where, std::int64_t bytes, std::size_t choices_per_case)
      : stream_{where},
        device_{dynamic_cast<gpu_device&>(backend_of(where))},
        traits_{device_.traits()},
        input_{random_bytes(stream_, bytes)},
        output_{stream_, rs::dtype::uint8, {bytes}},
        choices_per_case_{choices_per_case} {}

  void run(const bench::copy_case& job) {
    const copy_problem problem = simplify(job.source, job.destination, job.options);
    const std::int64_t source = job.source.offset() + problem.source_shift;
    baseline_ = time_plain_copy(job);
    print_case(job, problem);

    for (const gpu::rated_design& next :
         pick(gpu::rank_designs(problem, traits_, source, problem.destination_shift))) {
      auto plan = plan_of(job, problem, next.design);
      std::string words = plan->describe();
      std::ranges::replace(words, '\n', ' ');
      fmt::print(R"({{"kernel":"{}","design":"{}","ratio":{:.4f},"launch_terms":[{:.4g}]}})"
                 "\n",
                 next.design.index() == 0 ? "direct" : "transposing", words,
                 ratio_of(job, std::move(plan)), fmt::join(next.terms, ","));
    }
    if (gpu::suits_tile_kernel(problem)) time_tiles(job, problem, source);
  }

 private:
  void time_tiles(const bench::copy_case& job, const copy_problem& problem, std::int64_t source) {
    const copy_problem suited = gpu::suit_unit_to_source(problem, traits_, job.source.offset());
    const gpu::tiling_problem tiling{suited, traits_, source, problem.destination_shift};
    if (const auto chosen = gpu::choose_tile(tiling, traits_)) {
      fmt::print(R"({{"kernel":"tiled","ratio":{:.4f},"launch_terms":[{:.4g}]}})"
                 "\n",
                 ratio_of(job, plan_of(job, suited, chosen->choice)),
                 fmt::join(gpu::cost_of(problem, traits_).terms(chosen->cost), ","));
    }
    // Tiles are ranked as if starting took no time, so only long copies say how well.
    if (job.is_cold) return;
    std::vector<gpu::tile_choice> tiles = pick(gpu::rank_tiles(tiling, traits_));
    for (std::size_t rank = 0, count = tiles.size(); rank * 6 < count; ++rank) {
      const auto others = gpu::variations_of(tiles[rank], tiling, traits_);
      tiles.insert(tiles.end(), others.begin(), others.end());
    }
    for (const gpu::tile_choice& choice : tiles) {
      const gpu::tile_geometry geometry = gpu::measure_tile(tiling, choice.extents);
      const gpu::tile_cost cost{tiling, choice.extents, geometry};
      const auto walks = gpu::rank_walks(tiling, choice.extents, geometry);
      fmt::print(
          R"({{"tile":[{}],"threads":{},"walk":{},"ratio":{:.4f},"shifts":{},"terms":[{:.4g}],)"
          R"("walk_terms":[{:.5g}]}})"
          "\n",
          fmt::join(choice.extents, ","), choice.threads, choice.walk,
          ratio_of(job, plan_of(job, suited, choice)), geometry.is_unaligned(),
          fmt::join(cost.terms(choice.threads), ","), fmt::join(walks[choice.walk].terms, ","));
    }
  }

  [[nodiscard]] std::unique_ptr<gpu::gpu_plan> plan_of(const bench::copy_case& job,
                                                       const copy_problem& problem,
                                                       const gpu::copy_design& design) const {
    return std::make_unique<gpu::gpu_plan>(problem, traits_, job.source.offset(), 0, design);
  }

  double time_plain_copy(const bench::copy_case& job) {
    const bench::array_sets sets{job};
    const rs::layout plain{rs::dtype::uint8, {job.plain_bytes()}};
    const auto at = [&](const rs::layout& bytes, std::int64_t start) {
      return rs::layout{bytes.dtype(), bytes.shape(), bytes.strides(), start};
    };
    return bench::time_batch(
        stream_, 20, bench::for_every_set(stream_, sets, [&](std::int64_t set) {
          bench::queue_plain_copy(
              stream_, sets, input_.view().as_strided(at(plain, set * sets.source_spacing)),
              output_.view().as_strided(at(plain, set * sets.destination_spacing)));
        }));
  }

  double ratio_of(const bench::copy_case& job, std::unique_ptr<gpu::gpu_plan> plan) {
    const bench::array_sets sets{job};
    const auto copy = device_.load(std::move(plan));
    const std::array options{&job.options};
    value_tables tables;
    copy->load_values({{}, options}, tables);
    stream_backend& queue = access::backend(stream_);
    const auto run_set = [&](std::int64_t set) {
      const std::array operands{
          address{memory_of(input_.view()).base, job.source.offset() + set * sets.source_spacing},
          address{memory_of(output_.view()).base, set * sets.destination_spacing}};
      copy->run({{operands, options}, "sweep", &queue, job.is_cold, &tables});
    };
    return baseline_ / bench::time_batch(stream_, 3, bench::for_every_set(stream_, sets, run_set));
  }

  void print_case(const bench::copy_case& job, const copy_problem& problem) const {
    std::vector<std::string> axes;
    axes.reserve(problem.axes.size());
    for (const copy_axis& axis : problem.axes) {
      axes.push_back(
          fmt::format("[{},{},{}]", axis.extent, axis.source_stride, axis.destination_stride));
    }
    fmt::print(R"({{"case":"{}","architecture":{},"sizes":[{},{}],"traffic":{},"axes":[{}]}})"
               "\n",
               job.name, traits_.architecture, problem.operation.source.size(),
               problem.operation.destination.size(), job.traffic_bytes(), fmt::join(axes, ","));
  }

  // The model's favourites, so that it learns where it is wrong, and as many others by chance.
  template <class Choice>
  std::vector<Choice> pick(std::vector<Choice> ranked) {
    if (ranked.size() > choices_per_case_) {
      std::shuffle(ranked.begin() + static_cast<std::ptrdiff_t>((choices_per_case_ + 1) / 2),
                   ranked.end(), engine_);
      ranked.resize(choices_per_case_);
    }
    return ranked;
  }

  rs::stream stream_;
  gpu_device& device_;
  gpu::device_traits traits_;
  rs::any_array input_;
  rs::any_array output_;
  std::size_t choices_per_case_;
  double baseline_ = 0;
  std::mt19937_64 engine_{1};
};

void run_all(const std::vector<std::string>& arguments) {
  std::vector<bench::copy_case> jobs;
  std::int64_t bytes = 1;
  for (std::size_t i = 2; i < arguments.size(); ++i) {
    for (const bench::copy_case& job : read_cases(arguments[i])) {
      jobs.push_back(job);
      const bench::array_sets sets{job};
      bytes = std::max(bytes, sets.count * std::max(sets.source_spacing, sets.destination_spacing));
    }
  }
  const rs::device where = rs::device::parse(arguments[0]);
  if (where.is_cpu()) throw rs::device_error{"sweep: the CPU has no tiles"};
  sweep timer{where, bytes, std::stoul(arguments[1])};
  for (const bench::copy_case& job : jobs) timer.run(job);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) {
    std::fputs("usage: restride_sweep DEVICE CHOICES_PER_CASE TABLE.tsv|random:COUNT:SEED...\n",
               stderr);
    return 2;
  }
  try {
    run_all({argv + 1, argv + argc});
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
  }
}
