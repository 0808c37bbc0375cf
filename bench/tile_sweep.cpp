// Times many candidate tiles for each case, to fit the planner's cost model to. It prints one JSON
// object a line. fit_tile_cost.py reads them.
//
//   restride_tile_sweep DEVICE TILES_PER_CASE TABLE.tsv|random:COUNT:SEED...

#include <algorithm>
#include <cstdio>
#include <random>

#include <fmt/format.h>

#include <restride/restride.hpp>

#include "backend/access.hpp"
#include "backend/gpu_device.hpp"
#include "cli/bench/copy_case.hpp"
#include "cli/bench/random_table.hpp"
#include "cli/bench/timing.hpp"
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
  sweep(rs::device where, std::int64_t bytes, std::size_t tiles_per_case)
      : stream_{where},
        device_{dynamic_cast<gpu_device&>(backend_of(where))},
        input_{random_bytes(stream_, bytes)},
        output_{stream_, rs::dtype::uint8, {bytes}},
        tiles_per_case_{tiles_per_case} {}

  void run(const bench::copy_case& job) {
    const copy_problem problem = gpu::suit_unit_to_source(
        simplify(job.source, job.destination, job.options), device_.traits(), job.source.offset());
    const gpu::tiling_problem tiling{problem, device_.traits(),
                                     job.source.offset() + problem.source_shift,
                                     problem.destination_shift};
    const double baseline = seconds_of(20, [&] {
      access::backend(stream_).copy_bytes(source(0), destination(), job.traffic_bytes() / 2);
    });
    const auto ratio_with = [&](const std::optional<gpu::tile_choice>& choice) {
      const auto copy = device_.load(std::make_unique<gpu::gpu_plan>(
          problem, device_.traits(), job.source.offset(), 0, choice));
      const std::array operands{source(job.source.offset()), destination()};
      const std::array options{&job.options};
      value_tables tables;
      const work_call call{{operands, options}, "sweep", &access::backend(stream_), false, &tables};
      return baseline / seconds_of(3, [&] { copy->run(call); });
    };

    print_case(job, tiling, ratio_with(std::nullopt));
    for (const gpu::tile_choice& choice : pick_choices(tiling)) {
      const gpu::tile_geometry geometry = gpu::measure_tile(tiling, choice.extents);
      const gpu::tile_cost cost{tiling, choice.extents, geometry};
      const auto walks = gpu::rank_walks(tiling, choice.extents, geometry);
      fmt::print(
          R"({{"tile":[{}],"threads":{},"walk":{},"ratio":{:.4f},"shifts":{},"terms":[{:.4g}],)"
          R"("walk_terms":[{:.5g}]}})"
          "\n",
          fmt::join(choice.extents, ","), choice.threads, choice.walk, ratio_with(choice),
          geometry.is_unaligned(), fmt::join(cost.terms(choice.threads), ","),
          fmt::join(walks[choice.walk].terms, ","));
    }
  }

 private:
  [[nodiscard]] address source(std::int64_t offset) const {
    return {memory_of(input_.view()).base, offset};
  }
  [[nodiscard]] address destination() const { return {memory_of(output_.view()).base, 0}; }

  double seconds_of(int launches, const bench::launcher& launch) const {
    launch();
    const rs::event start = stream_.record();
    for (int i = 0; i < launches; ++i) launch();
    return stream_.record().seconds_since(start) / launches;
  }

  static void print_case(const bench::copy_case& job, const gpu::tiling_problem& tiling,
                         double plain_ratio) {
    std::vector<std::string> axes;
    axes.reserve(tiling.problem.axes.size());
    for (const copy_axis& axis : tiling.problem.axes) {
      axes.push_back(
          fmt::format("[{},{},{}]", axis.extent, axis.source_stride, axis.destination_stride));
    }
    fmt::print(R"({{"case":"{}","sizes":[{},{}],"start":{},"axes":[{}],"plain":{:.4f}}})"
               "\n",
               job.name, tiling.source_size, tiling.destination_size, tiling.source_address,
               fmt::join(axes, ","), plain_ratio);
  }

  // The model's favourites, so that it learns where it is wrong, and as many others by chance. The
  // first few also run in other walks and with other block sizes.
  std::vector<gpu::tile_choice> pick_choices(const gpu::tiling_problem& tiling) {
    std::vector<gpu::tile_choice> tiles = gpu::rank_tiles(tiling, device_.traits());
    if (tiles.size() > tiles_per_case_) {
      std::shuffle(tiles.begin() + static_cast<std::ptrdiff_t>((tiles_per_case_ + 1) / 2),
                   tiles.end(), engine_);
      tiles.resize(tiles_per_case_);
    }
    for (std::size_t rank = 0, count = tiles.size(); rank * 6 < count; ++rank) {
      const auto others = gpu::variations_of(tiles[rank], tiling, device_.traits());
      tiles.insert(tiles.end(), others.begin(), others.end());
    }
    return tiles;
  }

  rs::stream stream_;
  gpu_device& device_;
  rs::any_array input_;
  rs::any_array output_;
  std::size_t tiles_per_case_;
  std::mt19937_64 engine_{1};
};

void run_all(const std::vector<std::string>& arguments) {
  std::vector<bench::copy_case> jobs;
  std::int64_t bytes = 1;
  for (std::size_t i = 2; i < arguments.size(); ++i) {
    for (const bench::copy_case& job : read_cases(arguments[i])) {
      jobs.push_back(job);
      bytes = std::max({bytes, job.stored_bytes(), job.destination_bytes()});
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
    std::fputs("usage: restride_tile_sweep DEVICE TILES_PER_CASE TABLE.tsv|random:COUNT:SEED...\n",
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
