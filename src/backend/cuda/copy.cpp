#include <array>
#include <utility>

#include <restride/error.hpp>

#include "backend/cuda/device.hpp"
#include "backend/cuda/kernel_list.hpp"
#include "backend/cuda/stream.hpp"

namespace restride::detail::cuda {
namespace {

// The kernels judge alignment by offsets, so the base must add nothing to it.
address with_aligned_base(address at) {
  std::byte* const pointer = pointer_to(at);
  const auto offset =
      static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(pointer) % copy_alignment::period);
  return {pointer - offset, offset};
}

CUfunction function_for(const gpu::kernel_variant& variant) {
  const void* kernel = find_kernel(variant);
  if (kernel == nullptr) throw unsupported_error{"copy: this build has no " + to_string(variant)};
  cudaFunction_t function = nullptr;
  check(cudaGetFuncBySymbol(&function, kernel), "copy");
  return function;
}

// The kernel that a plan expects to run, looked up once.
struct planned_function {
  gpu::kernel_variant variant;
  CUfunction function = nullptr;
};

struct cuda_launcher final : gpu::launcher {
  cuda_launcher(cudaStream_t queue, const planned_function& expected, void* from, void* to,
                const void* plan_tables)
      : stream{queue}, planned{expected}, source{from}, destination{to}, tables{plan_tables} {}

  void launch(const gpu::kernel_launch& kernel) override {
    const bool as_planned = kernel.variant.key() == planned.variant.key();
    std::array<void*, 4> arguments{&source, &destination, &tables,
                                   const_cast<kernels::copy_args*>(&kernel.args)};
    launch_kernel(as_planned ? planned.function : function_for(kernel.variant), kernel.blocks,
                  kernel.threads, kernel.shared_bytes, stream, arguments.data(),
                  as_planned ? planned_start : start::in_turn);
  }

  cudaStream_t stream;
  const planned_function& planned;
  void* source;
  void* destination;
  const void* tables;
  start planned_start = start::in_turn;
};

class cuda_copy final : public prepared_copy {
 public:
  cuda_copy(cuda_device& gpu, gpu::gpu_plan plan) : plan_{std::move(plan)} {
    const auto tables = plan_.take_tables();
    tables_ = gpu.upload_table(tables);
    table_bytes_ = std::ssize(tables);
    const context_scope scope{gpu.state().context};
    planned_.variant = plan_.planned_kernel().variant;
    planned_.function = function_for(planned_.variant);
    if (planned_.variant.family == gpu::kernel_family::tile) {
      earliest_start_ = gpu.state().tiles_start;
    }
  }

  void run(stream_backend& queue, address source, address destination,
           const coefficient& uniform) const override {
    auto& stream = static_cast<cuda_stream&>(queue);
    if (plan_.memcpy_bytes() != 0) {
      stream.copy_bytes(source + plan_.problem().source_shift,
                        destination + plan_.problem().destination_shift, plan_.memcpy_bytes());
      return;
    }
    const context_scope scope{stream.context()};
    source = with_aligned_base(source);
    destination = with_aligned_base(destination);
    cuda_launcher launcher{stream.handle(), planned_, source.base, destination.base, tables_.get()};
    cudaGraph_t graph = tables_ ? stream.graph_being_captured() : nullptr;
    // An early start would give a graph a kind of edge that older calls refuse to list.
    if (graph == nullptr) launcher.planned_start = earliest_start_;
    plan_.run(launcher, source.offset, destination.offset, uniform);
    if (tables_) stream.keep(tables_, table_bytes_, graph);
  }

  [[nodiscard]] std::string describe() const override { return plan_.describe(); }

 private:
  gpu::gpu_plan plan_;
  resource tables_;
  std::int64_t table_bytes_ = 0;
  planned_function planned_;
  start earliest_start_ = start::in_turn;
};

}  // namespace

std::unique_ptr<prepared_copy> cuda_device::load(gpu::gpu_plan plan) {
  return std::make_unique<cuda_copy>(*this, std::move(plan));
}

}  // namespace restride::detail::cuda
