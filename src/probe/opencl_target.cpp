#include <fmt/core.h>

#include "backend/opencl/stream.hpp"
#include "probe/target.hpp"

namespace restride::detail::probing {
namespace {

using namespace opencl;

constexpr char program_source[] = {
#include "probe.inc"
};

constexpr cl_uint nvidia_vendor_id = 0x10de;
constexpr cl_device_info device_uuid_query = 0x106a;  // CL_DEVICE_UUID_KHR

class opencl_target final : public target {
 public:
  using target::target;

  // What OpenCL calls a GPU's cache is one level on some drivers and another on others, so it is
  // not asked.
  [[nodiscard]] device_facts facts() const override {
    if (!info().is_gpu) return host_facts();
    cl_device_id handle = static_cast<opencl_device&>(queue().owner()).handle();
    gpu_uuid uuid{};
    if (query<cl_uint>(cl().clGetDeviceInfo, handle, CL_DEVICE_VENDOR_ID) != nvidia_vendor_id ||
        cl().clGetDeviceInfo(handle, device_uuid_query, uuid.size(), uuid.data(), nullptr) !=
            CL_SUCCESS) {
      return {};
    }
#ifdef RESTRIDE_HAS_CUDA
    if (auto known = cuda_facts(uuid)) return *known;
#endif
    return {.nvidia_uuid = uuid};
  }

  void run(const launch& kernel) override { enqueue(kernel, nullptr); }

  pending_time run_timed(const launch& kernel) override {
    cl_event handle = nullptr;
    enqueue(kernel, &handle);
    return [done = std::shared_ptr{owned<cl_event>{handle}}] {
      cl_event event = done.get();
      check(cl().clWaitForEvents(1, &event), "probe");
      const auto at = [&](cl_profiling_info moment) {
        return query<cl_ulong>(cl().clGetEventProfilingInfo, event, moment);
      };
      return static_cast<double>(at(CL_PROFILING_COMMAND_END) - at(CL_PROFILING_COMMAND_START)) *
             1e-9;
    };
  }

 private:
  void enqueue(const launch& kernel, cl_event* done) {
    auto& stream = static_cast<opencl_stream&>(queue());
    const std::string options = fmt::format(
        "-cl-std=CL1.2 -w -DRS_HAS_FLOAT64=0 -DWIDTH={} -DBLOCK_THREADS={} "
        "-DCHAINS={} -DREAD_ROWS={} -DWRITE_ROWS={}",
        kernel.width, shape().block_threads, shape().chains, shape().read_rows(kernel.width),
        shape().write_rows(kernel.width));
    stream.home()
        ->find_program(program_source, options)
        .launch(stream.handle(), kernel.blocks, shape().block_threads,
                std::array{argument::of(kernel.source), argument::of(kernel.destination),
                           argument::of(kernel.args)},
                done);
    stream.flush(CL_SUCCESS, "probe");
  }
};

}  // namespace

std::unique_ptr<target> make_opencl_target(device_backend& owner) {
  return std::make_unique<opencl_target>(owner);
}

}  // namespace restride::detail::probing
