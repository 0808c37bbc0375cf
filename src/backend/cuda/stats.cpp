#include <array>
#include <utility>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "backend/cuda/stats_kernels.hpp"
#include "backend/cuda/stream.hpp"
#include "backend/stats_backend.hpp"
#include "plan/stats/gpu_launch.hpp"

namespace restride::detail::cuda {
namespace {

using namespace kernels;

template <class... Arguments>
void launch(cuda_stream& stream, start when, const void* kernel, std::int64_t blocks, int threads,
            Arguments&... arguments) {
  std::array<void*, sizeof...(Arguments)> pointers{static_cast<void*>(&arguments)...};
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{.gridDim = dim3(blocks),
                                  .blockDim = dim3(threads),
                                  .dynamicSmemBytes = 0,
                                  .stream = stream.handle(),
                                  .attrs = &overlap,
                                  .numAttrs = when == start::early ? 1U : 0U};
  check(cudaLaunchKernelExC(&config, kernel, pointers.data()), "stats");
}

start earliest_merge_start(cuda_device& gpu) {
  const context_scope scope{gpu.state().context};
  return earliest_start_of(merge_kernel());
}

// Freed in stream order. A graph gets memory of its own for as long as it lives, since one with
// allocation nodes cannot be cloned, nested or instantiated twice.
resource allocate_scratch(cuda_stream& stream, cuda_device& gpu, std::int64_t bytes) {
  if (bytes == 0) return nullptr;
  if (!stream.is_capturing()) {
    return {stream.allocate(bytes), [&stream](void* unused) { stream.deallocate(unused); }};
  }
  device_state& shared = gpu.state();
  const relaxed_capture_scope relaxed;
  void* block = shared.tables.allocate(bytes, shared.table_stream);
  if (block == nullptr) {
    throw memory_error{fmt::format("stats: {} has no room for {} bytes of scratch memory",
                                   gpu.where().to_string(), bytes)};
  }
  resource scratch{block, [&shared](void* unused) {
                     const context_scope current{shared.context};
                     const relaxed_capture_scope allowed;
                     shared.tables.deallocate(unused, shared.table_stream);
                   }};
  check(cudaStreamSynchronize(shared.table_stream), "stats");
  stream.keep(scratch, bytes, stream.graph_being_captured());
  return scratch;
}

class cuda_reduction final : public prepared_stats {
 public:
  cuda_reduction(cuda_device& gpu, stats_problem problem)
      : gpu_{gpu},
        problem_{std::move(problem)},
        aligned_{plan_at(0)},
        merge_start_{earliest_merge_start(gpu)} {}

  void run(stream_backend& queue, address source, const stats_destination& to) const override {
    auto& stream = static_cast<cuda_stream&>(queue);
    const context_scope scope{stream.context()};
    std::byte* base = pointer_to(source);
    const auto offset =
        static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(base) % ROW_VECTOR_BYTES);
    base -= offset;
    gpu::stats_launch plan = offset == 0 ? aligned_ : plan_at(offset);
    plan.args.output.wanted = plan.merge.output.wanted = to.wanted;
    std::array<void*, FIELDS> fields{};
    for (int i = 0; i < FIELDS; ++i) fields[i] = pointer_to(to.fields[i]);

    const resource scratch = allocate_scratch(stream, gpu_, plan.scratch_bytes);
    const void* parts = scratch.get();
    launch(stream, start::in_turn, find_reduce_kernel(plan.variant), plan.blocks, plan.threads,
           base, parts, fields, plan.args);
    if (scratch) {
      // Graphs keep plain edges, which every driver can clone and update.
      const start when = stream.is_capturing() ? start::in_turn : merge_start_;
      launch(stream, when, merge_kernel(), plan.merge_blocks, plan.threads, parts, fields,
             plan.merge);
    }
  }

  [[nodiscard]] std::string describe() const override { return aligned_.describe(); }

 private:
  [[nodiscard]] gpu::stats_launch plan_at(std::int64_t offset) const {
    return gpu::plan_stats(problem_, gpu_.traits(), offset);
  }

  cuda_device& gpu_;
  stats_problem problem_;
  gpu::stats_launch aligned_;
  start merge_start_;
};

class cuda_stats_backend final : public stats_backend {
 public:
  std::unique_ptr<prepared_stats> prepare(device_backend& where,
                                          stats_problem problem) const override {
    return std::make_unique<cuda_reduction>(static_cast<cuda_device&>(where), std::move(problem));
  }

  void read(stream_backend& queue, address source, std::int64_t vectors) const override {
    auto& stream = static_cast<cuda_stream&>(queue);
    const context_scope scope{stream.context()};
    constexpr std::int64_t per_block = std::int64_t{STATS_THREADS} * READ_VECTORS;
    void* from = pointer_to(source);
    void* sink = nullptr;
    u32 never = 0;
    launch(stream, start::in_turn, read_kernel(), (vectors + per_block - 1) / per_block,
           STATS_THREADS, from, vectors, sink, never);
  }
};

}  // namespace

void load_stats_kernels() {
  for (const void* kernel : all_stats_kernels()) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "device");
  }
}

}  // namespace restride::detail::cuda

const restride::detail::stats_backend& restride::detail::cuda_stats() {
  static const auto* const backend = new cuda::cuda_stats_backend;
  return *backend;
}
