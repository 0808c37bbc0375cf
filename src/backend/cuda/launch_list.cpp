#include <array>
#include <utility>

#include <restride/error.hpp>

#include "backend/cuda/batch_kernels.hpp"
#include "backend/cuda/device.hpp"
#include "backend/cuda/index_faults.hpp"
#include "backend/cuda/stream.hpp"
#include "backend/prepared_work.hpp"
#include "plan/batch/launch_list.hpp"

namespace restride::detail::cuda {
namespace {

const void* kernel_of(const gpu::indexed_launch& launch) {
  return indexed_kernel(launch.grid.converts);
}

const void* kernel_of(const gpu::batch_launch& launch) {
  return batch_kernel(launch.grid.converts);
}

const void* kernel_of(const gpu::tile_batch_launch& launch) {
  for (const compiled_kernel& kernel : batch_tile_kernels()) {
    if (kernel.variant.key() == launch.kernel.variant.key()) return kernel.function;
  }
  throw unsupported_error{"batch_plan: this build has no " + to_string(launch.kernel.variant)};
}

// The driver takes arguments as pointers to what it may change, but only reads them.
template <class... Arguments>
std::array<void*, sizeof...(Arguments)> pointers_to(const Arguments&... arguments) {
  return {const_cast<void*>(static_cast<const void*>(&arguments))...};
}

class cuda_work final : public prepared_work {
 public:
  cuda_work(cuda_device& gpu, gpu::launch_list list)
      : device_{gpu},
        launches_{std::move(list.launches)},
        tables_{gpu.upload_table(list.tables)},
        table_bytes_{std::ssize(list.tables)} {
    const context_scope scope{gpu.state().context};
    const relaxed_capture_scope relaxed;  // The first look-up loads the kernel.
    for (const auto& launch : launches_) {
      const void* kernel = std::visit([](const auto& any) { return kernel_of(any); }, launch);
      check(cudaGetFuncBySymbol(&functions_.emplace_back(), kernel), "copy");
    }
  }

  void run(stream_backend& queue) const override {
    auto& stream = static_cast<cuda_stream&>(queue);
    const context_scope scope{stream.context()};
    for (std::size_t i = 0; i < launches_.size(); ++i) {
      std::visit([&](const auto& any) { start(any, functions_[i], stream.handle()); },
                 launches_[i]);
    }
    if (tables_) stream.keep(tables_, table_bytes_, stream.graph_being_captured());
  }

 private:
  void start(const gpu::indexed_launch& launch, CUfunction function, cudaStream_t stream) const {
    const void* const tables = tables_.get();
    const bool is_checked = launch.indices == nullptr;
    const void* const indices = is_checked ? tables : launch.indices;
    const std::uint32_t* const fault = is_checked ? nullptr : index_fault_word(device_, stream);
    auto arguments = pointers_to(launch.source, launch.destination, tables, indices, fault,
                                 launch.piece, launch.list);
    launch_kernel(function, launch.grid.blocks, launch.grid.threads, 0, stream, arguments.data());
  }

  void start(const gpu::batch_launch& launch, CUfunction function, cudaStream_t stream) const {
    const void* const tables = tables_.get();
    auto arguments = pointers_to(launch.buffers[0], launch.buffers[0], tables, launch.batch);
    launch_kernel(function, launch.grid.blocks, launch.grid.threads, 0, stream, arguments.data());
  }

  void start(const gpu::tile_batch_launch& launch, CUfunction function, cudaStream_t stream) const {
    const void* const tables = tables_.get();
    const gpu::kernel_launch& kernel = launch.kernel;
    auto arguments =
        pointers_to(launch.source, launch.destination, tables, kernel.args, launch.batch);
    launch_kernel(function, kernel.blocks, kernel.threads, kernel.shared_bytes, stream,
                  arguments.data());
  }

  cuda_device& device_;
  decltype(gpu::launch_list::launches) launches_;
  resource tables_;
  std::int64_t table_bytes_ = 0;
  std::vector<CUfunction> functions_;
};

}  // namespace

std::unique_ptr<prepared_work> cuda_device::load_launches(gpu::launch_list list) {
  return std::make_unique<cuda_work>(*this, std::move(list));
}

}  // namespace restride::detail::cuda
