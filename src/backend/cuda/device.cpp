#include "backend/cuda/device.hpp"

#include <cstdlib>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "backend/access.hpp"
#include "backend/cuda/architectures.hpp"
#include "backend/cuda/kernel_list.hpp"
#include "backend/cuda/stream.hpp"

namespace restride::detail::cuda {
namespace {

constexpr std::int64_t row_alignment = 128;  // A cache line.
// Freed arrays are kept for reuse up to this share of the device's memory.
constexpr std::int64_t kept_memory_divisor = 16;
constexpr std::int64_t kept_table_bytes = std::int64_t{64} << 20;

void load_once(loaded_kernel& kernel, CUcontext context, const gpu::device_traits& traits) {
  std::call_once(kernel.loading, [&] {
    const context_scope scope{context};
    const relaxed_capture_scope relaxed;
    const void* const symbol = kernel.compiled.function;
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, symbol), "device");
    if (kernel.compiled.takes_most_shared_bytes) {
      check(cudaFuncSetAttribute(symbol, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 static_cast<int>(traits.most_shared_bytes)),
            "device");
    }
    check(cudaGetFuncBySymbol(&kernel.function, symbol), "device");
    kernel.can_start_early = attributes.ptxVersion >= 90;
  });
}

bool is_ptx_forced() {
  const char* const setting = std::getenv("CUDA_FORCE_PTX_JIT");
  return setting != nullptr && std::string_view{setting} == "1";
}

int attribute(cudaDeviceAttr name, int ordinal) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, name, ordinal), "device");
  return value;
}

std::string why_no_devices(cudaError_t status) {
  int version = 0;
  cudaDriverGetVersion(&version);
  if (version == 0 || status == cudaErrorStubLibrary) return "no NVIDIA driver is installed";
  if (status == cudaErrorInsufficientDriver) {
    return fmt::format("the NVIDIA driver supports CUDA {}.{}, and this build needs {}",
                       version / 1000, version % 1000 / 10, CUDART_VERSION / 1000);
  }
  if (status == cudaErrorInitializationError) {
    return "CUDA cannot start, as after fork in a process that had used it; spawn the process";
  }
  return cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status);
}

}  // namespace

cuda_device::cuda_device(int ordinal) : where_{access::make_device(device_kind::cuda, ordinal)} {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "device");
  int version = 0;
  check(cudaDriverGetVersion(&version), "device");
  info_.name = properties.name;
  info_.platform = fmt::format("CUDA {}.{}, sm_{}{}", version / 1000, version % 1000 / 10,
                               properties.major, properties.minor);
  info_.memory_bytes = info_.max_allocation_bytes =
      static_cast<std::int64_t>(properties.totalGlobalMem);
  info_.row_alignment = row_alignment;
  info_.compute_units = properties.multiProcessorCount;
  info_.is_gpu = true;
  const int capability = 10 * properties.major + properties.minor;
  code_ = code_for(RESTRIDE_CUDA_ARCHITECTURES, capability);
  if (code_ == code_form::none) {
    info_.why_unusable = fmt::format("it is sm_{}, and this build's CUDA architectures are {}",
                                     capability, RESTRIDE_CUDA_ARCHITECTURES);
  }
  traits_.architecture = capability;
  traits_.sm_count = properties.multiProcessorCount;
  traits_.resident_blocks = properties.maxBlocksPerMultiProcessor;
  traits_.resident_threads = properties.maxThreadsPerMultiProcessor;
  traits_.resident_registers = properties.regsPerMultiprocessor;
  traits_.resident_shared_bytes = static_cast<std::int64_t>(properties.sharedMemPerMultiprocessor);
  traits_.cache_bytes = properties.l2CacheSize;
  // Memory moves twice a clock. One that is the host's may report no clock at all.
  const double bytes_per_clock = 2.0 * attribute(cudaDevAttrMemoryClockRate, ordinal) *
                                 properties.memoryBusWidth / 8 /
                                 attribute(cudaDevAttrClockRate, ordinal);
  if (bytes_per_clock > 0) traits_.bytes_per_clock = bytes_per_clock / traits_.sm_count;
  traits_.max_block_threads = properties.maxThreadsPerBlock;
  traits_.loads_to_shared = properties.major >= 8;
  traits_.shared_bytes = static_cast<std::int64_t>(properties.sharedMemPerBlock);
  traits_.most_shared_bytes = static_cast<std::int64_t>(properties.sharedMemPerBlockOptin);
}

device_state& cuda_device::state() {
  if (!info_.why_unusable.empty()) {
    throw unsupported_error{
        fmt::format("device: {} cannot be used: {}", where_.to_string(), info_.why_unusable)};
  }
  std::call_once(started_, [this] {
    CUcontext context = retain_primary_context(where_.index());
    const context_scope scope{context};
    const relaxed_capture_scope relaxed;
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "device");
    state_ = new device_state{context,
                              {where_.index(), info_.memory_bytes / kept_memory_divisor},
                              {where_.index(), kept_table_bytes},
                              stream};
    for (const auto list : kernel_lists) {
      for (const compiled_kernel& built : list())
        state_->kernels.try_emplace(built.id.key(), built);
    }
    // A pool's first allocation maps memory, which no copy should wait for.
    if (void* first = state_->tables.allocate(1, stream)) state_->tables.deallocate(first, stream);
  });
  return *state_;
}

// Machine code loads quickly, but far more slowly than a call is planned, and loading may wait for
// the device. PTX takes seconds for each file, so only the files that are used get that.
void cuda_device::load_machine_code() {
  device_state& shared = state();
  std::call_once(loaded_, [&] {
    if (code_ != code_form::machine || is_ptx_forced()) return;
    for (auto& [key, next] : shared.kernels) load_once(next, shared.context, traits_);
  });
}

std::shared_ptr<stream_backend> cuda_device::make_stream() {
  load_machine_code();
  return std::make_shared<cuda_stream>(*this);
}

bool cuda_device::wait_for_all_work() noexcept {
  if (state_ == nullptr) return true;
  const context_scope scope{state_->context};
  const relaxed_capture_scope relaxed;
  // Freeing outwaits every stream that might use the block. `cudaDeviceSynchronize` would wait as
  // well, but spoils any capture that is under way.
  void* block = nullptr;
  if (cudaMalloc(&block, 1) == cudaSuccess && cudaFree(block) == cudaSuccess) return true;
  cudaGetLastError();
  return false;
}

const loaded_kernel& cuda_device::kernel(gpu::kernel_id id) {
  device_state& shared = state();
  const auto found = shared.kernels.find(id.key());
  if (found == shared.kernels.end())
    throw unsupported_error{fmt::format("device: this build lacks CUDA kernel {:#x}", id.key())};
  load_machine_code();
  load_once(found->second, shared.context, traits_);
  return found->second;
}

// Each kernel is compiled for as many threads as its planner gives it.
int cuda_device::load_kernel(gpu::kernel_id id) {
  kernel(id);
  return traits_.max_block_threads;
}

std::shared_ptr<void> cuda_device::allocate_table(std::int64_t bytes) {
  device_state& shared = state();
  void* block = shared.tables.allocate(bytes, shared.table_stream);
  if (block == nullptr) {
    throw memory_error{
        fmt::format("allocate: {} has no room for {} bytes of tables", where_.to_string(), bytes)};
  }
  return {block, [&shared](void* unused) {
            const context_scope current{shared.context};
            const relaxed_capture_scope allowed;
            shared.tables.deallocate(unused, shared.table_stream);
          }};
}

resource cuda_device::upload_table(std::vector<std::byte> bytes) {
  const device_state& shared = state();
  const context_scope scope{shared.context};
  const relaxed_capture_scope relaxed;
  std::shared_ptr<void> table = allocate_table(std::ssize(bytes));
  check(cudaMemcpyAsync(table.get(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice,
                        shared.table_stream),
        "plan");
  check(cudaStreamSynchronize(shared.table_stream), "plan");
  return table;
}

std::shared_ptr<void> cuda_device::allocate_pinned(std::int64_t bytes) {
  CUcontext context = state().context;
  const context_scope scope{context};
  const relaxed_capture_scope relaxed;
  void* block = nullptr;
  const cudaError_t status = cudaHostAlloc(&block, static_cast<std::size_t>(bytes),
                                           cudaHostAllocPortable | cudaHostAllocMapped);
  if (status != cudaSuccess) {
    throw_failure(status, fmt::format("allocate: {} bytes of pinned memory", bytes).c_str());
  }
  return {block, [context](void* unused) {
            const context_scope current{context};
            const relaxed_capture_scope allowed;
            if (cudaFreeHost(unused) != cudaSuccess) cudaGetLastError();
          }};
}

}  // namespace restride::detail::cuda

namespace restride::detail {

const device_list& cuda_devices() {
  static const device_list* const list = [] {
    auto found = std::make_unique<device_list>();
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess || count == 0) {
      found->why_none = cuda::why_no_devices(status);
      count = 0;
    }
    cuda::driver_watch::note_start();
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      found->devices.push_back(new cuda::cuda_device{ordinal});
    }
    return found.release();
  }();
  return *list;
}

}  // namespace restride::detail
