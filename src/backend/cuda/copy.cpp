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

struct cuda_launcher final : gpu::launcher {
  cuda_launcher(cudaStream_t queue, void* from, void* to, const void* plan_tables)
      : stream{queue}, source{from}, destination{to}, tables{plan_tables} {}

  void launch(const gpu::kernel_launch& kernel) override {
    const void* function = find_kernel(kernel.variant);
    if (function == nullptr) {
      throw unsupported_error{"copy: this build has no " + to_string(kernel.variant)};
    }
    std::array<void*, 4> arguments{&source, &destination, &tables,
                                   const_cast<kernels::copy_args*>(&kernel.args)};
    check(cudaLaunchKernel(function, dim3(kernel.blocks), dim3(kernel.threads), arguments.data(),
                           static_cast<std::size_t>(kernel.shared_bytes), stream),
          "copy");
  }

  cudaStream_t stream;
  void* source;
  void* destination;
  const void* tables;
};

class cuda_copy final : public prepared_copy {
 public:
  cuda_copy(cuda_device& gpu, gpu::gpu_plan plan)
      : plan_{std::move(plan)}, tables_{gpu.upload_table(plan_.take_tables())} {}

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
    cuda_launcher launcher{stream.handle(), source.base, destination.base, tables_.get()};
    plan_.run(launcher, source.offset, destination.offset, uniform);
    if (tables_) stream.keep(tables_);
  }

  [[nodiscard]] std::string describe() const override { return plan_.describe(); }

 private:
  gpu::gpu_plan plan_;
  resource tables_;
};

}  // namespace

std::unique_ptr<prepared_copy> cuda_device::load(gpu::gpu_plan plan) {
  return std::make_unique<cuda_copy>(*this, std::move(plan));
}

}  // namespace restride::detail::cuda
