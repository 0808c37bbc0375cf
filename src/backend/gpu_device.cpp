#include "backend/gpu_device.hpp"

#include <algorithm>
#include <utility>

namespace restride::detail {
namespace {

class gpu_work final : public prepared_work {
 public:
  gpu_work(gpu_device& gpu, std::unique_ptr<gpu::launch_plan> plan)
      : gpu_{gpu}, plan_{std::move(plan)} {
    values = plan_->values;
    holds_device_memory = !plan_->tables.empty();
    table_bytes_ = gpu.table_bytes(plan_->tables.capacity());
    if (holds_device_memory) tables_ = gpu.upload_table(std::exchange(plan_->tables, {}));
  }

  void run(const work_call& call) const override {
    alignas(gpu::launch) std::array<std::byte, 2 * sizeof(gpu::launch)> room;
    std::pmr::monotonic_buffer_resource arena{room.data(), room.size()};
    gpu::launch_list launches{&arena};
    launches.reserve(2);
    plan_->bind(call, launches);
    if (launches[0].kernel.family() == gpu::kernel_family::memcpy) {
      const auto& bytes = launches[0].arguments.as<gpu::memcpy_args>();
      call.queue->copy_bytes({call.operands[0].base, bytes.source_origin},
                             {call.operands[1].base, bytes.destination_origin}, bytes.bytes);
      return;
    }
    const void* const table =
        values == tabulated::nothing ? nullptr : value_table(call, *call.values);
    launch_memory memory{call.operands, tables_.get(), table};
    if (const late_values* late = call.late()) {
      std::ranges::transform(late->on_device, memory.late.begin(), [](const auto& array) {
        return array ? first_element(*array) : address{};
      });
    }
    static_cast<gpu_stream*>(call.queue)->launch(launches, memory, call);
  }

  void load_values(const bindings& run, value_tables& tables) const override {
    if (values != tabulated::nothing) value_table(run, tables);
  }

  [[nodiscard]] std::string describe() const override { return plan_->describe(); }
  [[nodiscard]] std::size_t held_bytes() const override {
    return sizeof *this + heap_bytes(plan_) + table_bytes_;
  }

 private:
  const void* value_table(const bindings& run, value_tables& tables) const {
    return tables.find(id, [&] {
      std::vector<std::byte> table = plan_->tabulate(run);
      const std::size_t size = gpu_.table_bytes(table.capacity());
      return std::pair{gpu_.upload_table(std::move(table)), size};
    });
  }

  gpu_device& gpu_;
  std::unique_ptr<gpu::launch_plan> plan_;
  resource tables_;
  std::size_t table_bytes_;
};

}  // namespace

gpu::device_traits gpu_device::traits_for(const gpu::launch_plan& plan) {
  gpu::device_traits allowed = traits();
  for (const gpu::kernel_id kernel : plan.kernels) {
    allowed.max_block_threads = std::min(allowed.max_block_threads, load_kernel(kernel));
  }
  return allowed;
}

std::unique_ptr<prepared_work> gpu_device::load(std::unique_ptr<gpu::launch_plan> plan) {
  return std::make_unique<gpu_work>(*this, std::move(plan));
}

}  // namespace restride::detail
