#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "backend/opencl/stream.hpp"
#include "backend/stats_backend.hpp"
#include "plan/stats/gpu_launch.hpp"

namespace restride::detail::opencl {
namespace {

using namespace kernels;
using gpu::tally_kind;

constexpr char integer_source[] = {
#include "stats_integers.inc"
};
constexpr char float_source[] = {
#include "stats_floats.inc"
};
constexpr char wide_source[] = {
#include "stats_wide.inc"
};
constexpr char merge_source[] = {
#include "stats_merge.inc"
};
constexpr char read_source[] = {
#include "stats_read.inc"
};

program& build(context& home, const char* source, const std::string& names) {
  return home.find_program(source, "-cl-std=CL1.2 -w -DSHIFTS_STORES=0 " + names);
}

program& reduce_program(context& home, gpu::stats_variant variant, bool on_cpu) {
  const bool is_wide = variant.tally >= tally_kind::wide_integers;
  const char* narrow_source = variant.tally == tally_kind::integers ? integer_source : float_source;
  return build(home, is_wide ? wide_source : narrow_source,
               fmt::format("-DRS_HAS_FLOAT64=1 -DTALLY={} -DSIZE={} -DCOLUMNS={:d} -DBFLOAT={:d} "
                           "-DINTEGER={:d} -DON_CPU={:d}",
                           static_cast<int>(variant.tally), variant.size, variant.columns,
                           variant.tally == tally_kind::bfloats,
                           variant.tally == tally_kind::wide_integers, on_cpu));
}

program& merge_program(context& home, bool on_cpu) {
  return build(home, merge_source,
               fmt::format("-DRS_HAS_FLOAT64=1 -DSTATS_MERGE -DON_CPU={:d}", on_cpu));
}

void require_support(const opencl_device& gpu, dtype type) {
  const capabilities& offered = gpu.offered();
  std::string missing = offered.lacks;
  if (!offered.info.has_float64) {
    missing = "float64 arithmetic (cl_khr_fp64)";
  } else if (!offered.has_float32_subnormals &&
             (type == dtype::float32 || type == dtype::bfloat16)) {
    missing = "subnormal float32 numbers (CL_FP_DENORM)";
  }
  if (missing.empty()) return;
  throw unsupported_error{fmt::format("stats: {} ({}) lacks {}, which statistics of {} need",
                                      gpu.where().to_string(), offered.info.name, missing,
                                      type.name())};
}

class opencl_reduction final : public prepared_stats {
 public:
  // Readies our own context, so that a run there compiles nothing.
  opencl_reduction(opencl_device& gpu, stats_problem problem)
      : gpu_{gpu}, problem_{std::move(problem)} {
    require_support(gpu, problem_.type);
    description_ = plan_in(*gpu.own_context(), 0).describe();
  }

  void run(stream_backend& queue, address source, const stats_destination& to) const override {
    auto& stream = static_cast<opencl_stream&>(queue);
    context& home = *stream.home();
    gpu::stats_launch plan = plan_in(home, source.offset);
    std::array<cl_mem, FIELDS> fields{};
    for (int i = 0; i < FIELDS; ++i) {
      if (to.fields[i].base != nullptr) fields[i] = stream.buffer_of(to.fields[i]);
      plan.args.output.offsets[i] = to.fields[i].offset;
    }
    plan.args.output.wanted = to.wanted;
    plan.merge.output = plan.args.output;
    cl_mem from = problem_.depth() == 0 ? nullptr : stream.buffer_of(source);
    const auto field = [&](int i) { return argument::of(fields[i]); };

    // Another thread's kernels must not come between these two, which share the scratch memory.
    const std::lock_guard lock{mutex_};
    cl_mem parts = scratch_for(stream, plan.scratch_bytes);
    reduce_program(home, plan.variant, on_cpu())
        .launch(stream.handle(), plan.blocks, plan.threads,
                {argument::of(from), argument::of(parts), field(0), field(1), field(2), field(3),
                 field(4), field(5), argument::of(plan.args)});
    if (plan.scratch_bytes != 0) {
      merge_program(home, on_cpu())
          .launch(stream.handle(), plan.merge_blocks, plan.threads,
                  {argument::of(parts), field(0), field(1), field(2), field(3), field(4), field(5),
                   argument::of(plan.merge)});
    }
    stream.submit(CL_SUCCESS, "stats");
  }

  [[nodiscard]] std::string describe() const override { return description_; }

 private:
  [[nodiscard]] bool on_cpu() const { return !gpu_.info().is_gpu; }

  // A kernel may allow fewer threads than its device.
  gpu::stats_launch plan_in(context& home, std::int64_t offset) const {
    gpu::device_traits traits = gpu_.traits();
    traits.max_block_threads = std::min(
        {on_cpu() ? 1 : traits.max_block_threads, merge_program(home, on_cpu()).max_block_threads(),
         reduce_program(home, gpu::choose_variant(problem_), on_cpu()).max_block_threads()});
    return gpu::plan_stats(problem_, traits, offset);
  }

  // Kept for the last stream, since making a buffer can take longer than the kernels do.
  cl_mem scratch_for(opencl_stream& stream, std::int64_t bytes) const {
    if (bytes == 0) return nullptr;
    if (scratch_stream_ != stream.id() || scratch_bytes_ < bytes) {
      scratch_.reset(static_cast<cl_mem>(stream.allocate(bytes)));
      scratch_stream_ = stream.id();
      scratch_bytes_ = bytes;
    }
    return scratch_.get();
  }

  opencl_device& gpu_;
  stats_problem problem_;
  std::string description_;
  mutable std::mutex mutex_;
  mutable owned<cl_mem> scratch_;
  mutable std::uint64_t scratch_stream_ = 0;
  mutable std::int64_t scratch_bytes_ = 0;
};

class opencl_stats_backend final : public stats_backend {
 public:
  std::unique_ptr<prepared_stats> prepare(device_backend& where,
                                          stats_problem problem) const override {
    return std::make_unique<opencl_reduction>(static_cast<opencl_device&>(where),
                                              std::move(problem));
  }

  void read(stream_backend& queue, address source, std::int64_t vectors) const override {
    auto& stream = static_cast<opencl_stream&>(queue);
    program& built = build(*stream.home(), read_source,
                           fmt::format("-DRS_HAS_FLOAT64=0 -DREAD_VECTORS={}", int{READ_VECTORS}));
    const int threads = std::min<int>(STATS_THREADS, built.max_block_threads());
    const std::int64_t per_block = std::int64_t{threads} * READ_VECTORS;
    cl_mem from = stream.buffer_of(source);
    cl_mem sink = nullptr;
    const u32 never = 0;
    built.launch(stream.handle(), (vectors + per_block - 1) / per_block, threads,
                 {argument::of(from), argument::of(source.offset), argument::of(vectors),
                  argument::of(sink), argument::of(never)});
    stream.submit(CL_SUCCESS, "device_read");
  }
};

}  // namespace
}  // namespace restride::detail::opencl

const restride::detail::stats_backend& restride::detail::opencl_stats() {
  static const auto* const backend = new opencl::opencl_stats_backend;
  return *backend;
}
