#include "backend/opencl/copy.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "backend/opencl/device.hpp"
#include "backend/opencl/stream.hpp"

namespace restride::detail::opencl {
namespace {

using namespace kernels;

constexpr char tile_source[] = {
#include "tile_copy.inc"
};
constexpr char plain_source[] = {
#include "plain_copy.inc"
};

program& program_for(context& home, const gpu::kernel_launch& kernel, bool has_float64) {
  const bool tiled = kernel.variant.family == gpu::kernel_family::tile;
  return home.find_program(tiled ? tile_source : plain_source, build_options(kernel, has_float64));
}

// Some devices flush subnormal float32 numbers to zero. Casts that only move bits do not mind.
bool needs_float32_subnormals(const element_operation& operation) {
  if (operation.is_move()) return false;
  if (operation.affine && !operation.affine_in_float64) return true;
  const auto reaches_them = [](dtype type) {
    return type == dtype::float32 || type == dtype::bfloat16 || type == dtype::complex64;
  };
  return gpu::encode(operation).via == VIA_FLOAT64 &&
         (reaches_them(operation.source) || reaches_them(operation.destination));
}

struct opencl_launcher final : gpu::launcher {
  opencl_launcher(opencl_stream& queue, address from, address to, cl_mem plan_tables)
      : stream{queue},
        source{queue.buffer_of(from)},
        destination{queue.buffer_of(to)},
        tables{plan_tables} {}

  void launch(const gpu::kernel_launch& kernel) override {
    program& built = program_for(*stream.home(), kernel, stream.owner().info().has_float64);
    const int threads = fitting_threads(kernel, built.max_block_threads());
    if (kernel.variant.family == gpu::kernel_family::tile) {
      built.launch(stream.handle(), kernel.blocks, threads,
                   {argument::of(source), argument::of(destination), argument::of(tables),
                    argument::of(kernel.args),
                    argument{static_cast<std::size_t>(kernel.shared_bytes), nullptr}});
    } else {
      built.launch(stream.handle(), gpu::divide_up(kernel.args.elements, threads), threads,
                   {argument::of(source), argument::of(destination), argument::of(tables),
                    argument::of(kernel.args)});
    }
    stream.submit(CL_SUCCESS, "copy");
  }

  opencl_stream& stream;
  cl_mem source;
  cl_mem destination;
  cl_mem tables;
};

class opencl_copy final : public prepared_copy {
 public:
  // Readies our own context, so that a run there neither compiles nor allocates.
  opencl_copy(opencl_device& gpu, gpu::gpu_plan plan)
      : plan_{std::move(plan)}, host_tables_{plan_.take_tables()} {
    if (plan_.memcpy_bytes() != 0) return;
    const std::shared_ptr<context> home = gpu.own_context();
    program_for(*home, plan_.planned_kernel(), gpu.info().has_float64);
    own_context_ = home->handle();
    own_tables_ = upload_tables(own_context_);
  }

  void run(stream_backend& queue, address source, address destination,
           const coefficient& uniform) const override {
    auto& stream = static_cast<opencl_stream&>(queue);
    if (plan_.memcpy_bytes() != 0) {
      stream.copy_bytes(source + plan_.problem().source_shift,
                        destination + plan_.problem().destination_shift, plan_.memcpy_bytes());
      return;
    }
    const bool is_borrowed = stream.home()->handle() != own_context_;
    const shared_buffer tables = is_borrowed ? borrowed_tables(stream.home()) : own_tables_;
    opencl_launcher launcher{stream, source, destination, tables.get()};
    plan_.run(launcher, source.offset, destination.offset, uniform);
  }

  [[nodiscard]] std::string describe() const override { return plan_.describe(); }

 private:
  using shared_buffer = std::shared_ptr<std::remove_pointer_t<cl_mem>>;

  [[nodiscard]] shared_buffer upload_tables(cl_context home) const {
    if (host_tables_.empty()) return nullptr;
    cl_int status = CL_SUCCESS;
    owned<cl_mem> buffer{cl().clCreateBuffer(home, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                             host_tables_.size(),
                                             const_cast<std::byte*>(host_tables_.data()), &status)};
    check(status, "copy");
    return buffer;
  }

  // Remembers one borrowed context, which is how many a program usually has.
  shared_buffer borrowed_tables(const std::shared_ptr<context>& home) const {
    const std::lock_guard lock{mutex_};
    if (borrowed_context_.lock() != home) {
      borrowed_tables_ = upload_tables(home->handle());
      borrowed_context_ = home;
    }
    return borrowed_tables_;
  }

  gpu::gpu_plan plan_;
  std::vector<std::byte> host_tables_;
  cl_context own_context_ = nullptr;
  shared_buffer own_tables_;
  mutable std::mutex mutex_;
  mutable std::weak_ptr<context> borrowed_context_;
  mutable shared_buffer borrowed_tables_;
};

}  // namespace

std::string build_options(const gpu::kernel_launch& kernel, bool has_float64) {
  const gpu::kernel_variant& variant = kernel.variant;
  const bool tiled = variant.family == gpu::kernel_family::tile;
  return fmt::format(
      "-cl-std=CL1.2 -w -DTILED={:d} -DCONVERSION={} -DSOURCE_SIZE={} -DDESTINATION_SIZE={} "
      "-DLANES={} -DSHIFTS_LOADS={:d} -DSHIFTS_STORES={:d} -DRS_HAS_FLOAT64={:d}",
      tiled, variant.conversion, variant.source_size, variant.destination_size,
      tiled ? VECTOR_BYTES / variant.destination_size : 1, variant.shifts_loads,
      tiled && kernel.args.destination_unaligned != 0, has_float64);
}

void require_support(const opencl_device& gpu, const element_operation& operation) {
  const capabilities& offered = gpu.offered();
  std::string missing = offered.lacks;
  if (!offered.info.has_float64 && gpu::encode(operation).via == VIA_FLOAT64) {
    missing = "float64 arithmetic (cl_khr_fp64)";
  } else if (!offered.has_float32_subnormals && needs_float32_subnormals(operation)) {
    missing = "subnormal float32 numbers (CL_FP_DENORM)";
  }
  if (missing.empty()) return;
  throw unsupported_error{fmt::format("copy: {} ({}) lacks {}, which {} to {}{} needs",
                                      gpu.where().to_string(), offered.info.name, missing,
                                      operation.source.name(), operation.destination.name(),
                                      operation.affine ? " with scale and bias" : "")};
}

// A kernel may allow fewer threads than its device. The tile kernel's tables suit any number of
// whole warps that divides the planned one.
int fitting_threads(const gpu::kernel_launch& kernel, int limit) {
  if (kernel.threads <= limit) return kernel.threads;
  if (kernel.variant.family == gpu::kernel_family::plain) return limit;
  for (int threads = limit / WARP_LANES * WARP_LANES; threads > 0; threads -= WARP_LANES) {
    if (kernel.threads % threads == 0) return threads;
  }
  throw unsupported_error{fmt::format(
      "copy: the device runs the tile kernel in groups of {} work-items, and it needs {}", limit,
      int{WARP_LANES})};
}

std::unique_ptr<prepared_copy> opencl_device::load(gpu::gpu_plan plan) {
  if (plan.memcpy_bytes() == 0) require_support(*this, plan.problem().operation);
  return std::make_unique<opencl_copy>(*this, std::move(plan));
}

}  // namespace restride::detail::opencl
