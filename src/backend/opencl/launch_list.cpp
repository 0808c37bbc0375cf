#include "plan/batch/launch_list.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "backend/opencl/copy.hpp"
#include "backend/opencl/device.hpp"
#include "backend/opencl/stream.hpp"
#include "backend/prepared_work.hpp"
#include "plan/batch/pieces.hpp"

namespace restride::detail::opencl {
namespace {

using namespace kernels;

constexpr char piece_source[] = {
#include "piece_copy.inc"
};
constexpr char tile_source[] = {
#include "batch_tile.inc"
};

program& piece_program(context& home, bool batched, bool converts, bool has_float64) {
  return home.find_program(
      piece_source,
      fmt::format("-cl-std=CL1.2 -w -DBATCHED={:d} -DRS_PIECE={} -DCONVERSION={} -DSOURCE_SIZE=0 "
                  "-DLANES={} -DSHIFTS_STORES=0 -DRS_HAS_FLOAT64={:d}",
                  batched, batched ? "__global" : "__private",
                  int{converts ? CONVERSION_WIDE : CONVERSION_NONE}, int{PIECE_LANES},
                  has_float64));
}

program& program_for(context& home, const gpu::indexed_launch& launch, bool has_float64) {
  return piece_program(home, false, launch.grid.converts, has_float64);
}

program& program_for(context& home, const gpu::batch_launch& launch, bool has_float64) {
  return piece_program(home, true, launch.grid.converts, has_float64);
}

program& program_for(context& home, const gpu::tile_batch_launch& launch, bool has_float64) {
  return home.find_program(tile_source, build_options(launch.kernel, has_float64) + " -DBATCHED=1");
}

void* any_buffer(const gpu::batch_launch& launch) {
  return launch.buffers[0];
}

void* any_buffer(const auto& launch) {
  return launch.destination;
}

template <std::size_t... Slots>
void launch_with_buffers(program& built, cl_command_queue queue, const gpu::batch_launch& launch,
                         cl_mem tables, const std::array<cl_mem, BATCH_BUFFERS>& buffers,
                         std::index_sequence<Slots...> /*slots*/) {
  built.launch(queue, launch.grid.blocks, launch.grid.threads,
               {argument::of(tables), argument::of(launch.batch), argument::of(buffers[Slots])...});
}

// The blocks of a batch are counted out in its tables, so they cannot be made smaller now.
void require_threads(const program& built, int threads) {
  if (threads <= built.max_block_threads()) return;
  throw unsupported_error{
      fmt::format("batch_plan: the device runs the batch kernel in groups of {} work-items, and it "
                  "needs {}",
                  built.max_block_threads(), threads)};
}

// Each of these throws whatever would refuse the launch.

void check_launch(const gpu::indexed_launch& launch, const program& /*built*/,
                  const opencl_stream& stream) {
  for (void* buffer : {launch.source, launch.destination, launch.indices}) {
    if (buffer != nullptr) static_cast<void>(stream.buffer_of({buffer}));
  }
}

void check_launch(const gpu::batch_launch& launch, const program& built,
                  const opencl_stream& stream) {
  require_threads(built, launch.grid.threads);
  for (void* buffer : launch.buffers) static_cast<void>(stream.buffer_of({buffer}));
}

void check_launch(const gpu::tile_batch_launch& launch, const program& built,
                  const opencl_stream& stream) {
  static_cast<void>(fitting_threads(launch.kernel, built.max_block_threads()));
  for (void* buffer : {launch.source, launch.destination})
    static_cast<void>(stream.buffer_of({buffer}));
}

class opencl_work final : public prepared_work {
 public:
  // The buffers say which context the work is for. In our own, a run then compiles nothing.
  opencl_work(opencl_device& gpu, gpu::launch_list list) : launches_{std::move(list.launches)} {
    if (launches_.empty()) return;
    auto* const buffer = static_cast<cl_mem>(
        std::visit([](const auto& any) { return any_buffer(any); }, launches_.front()));
    auto* const home = query<cl_context>(cl().clGetMemObjectInfo, buffer, CL_MEM_CONTEXT);
    if (!list.tables.empty()) {
      cl_int status = CL_SUCCESS;
      tables_.reset(cl().clCreateBuffer(home, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                        list.tables.size(), list.tables.data(), &status));
      check(status, "copy");
    }
    const std::shared_ptr<context> own = gpu.own_context();
    if (home != own->handle()) return;
    for (const auto& launch : launches_) {
      std::visit([&](const auto& any) { program_for(*own, any, gpu.info().has_float64); }, launch);
    }
  }

  void run(stream_backend& queue) const override {
    auto& stream = static_cast<opencl_stream&>(queue);
    const bool has_float64 = stream.owner().info().has_float64;
    // A refused call writes nothing. The first launch makes its own checks in time.
    for (std::size_t i = 1; i < launches_.size(); ++i) {
      std::visit(
          [&](const auto& any) {
            check_launch(any, program_for(*stream.home(), any, has_float64), stream);
          },
          launches_[i]);
    }
    for (const auto& launch : launches_) {
      std::visit(
          [&](const auto& any) {
            start(any, program_for(*stream.home(), any, has_float64), stream);
          },
          launch);
    }
    stream.submit(CL_SUCCESS, "copy");
  }

 private:
  void start(const gpu::indexed_launch& launch, program& built, opencl_stream& stream) const {
    cl_mem source = stream.buffer_of({launch.source});
    cl_mem destination = stream.buffer_of({launch.destination});
    cl_mem tables = tables_.get();
    cl_mem indices = launch.indices == nullptr ? tables : stream.buffer_of({launch.indices});
    const int threads = std::min(launch.grid.threads, built.max_block_threads());
    const auto enqueue = [&](cl_mem fault) {
      built.launch(stream.handle(), gpu::blocks_for(launch.piece, threads), threads,
                   {argument::of(source), argument::of(destination), argument::of(tables),
                    argument::of(indices), argument::of(fault), argument::of(launch.piece),
                    argument::of(launch.list)});
    };
    if (launch.indices == nullptr) {
      enqueue(nullptr);
    } else {
      stream.fault().lend(stream.home()->handle(), enqueue);
    }
  }

  void start(const gpu::batch_launch& launch, program& built, opencl_stream& stream) const {
    require_threads(built, launch.grid.threads);
    std::array<cl_mem, BATCH_BUFFERS> buffers{};
    for (std::size_t slot = 0; slot < launch.buffers.size(); ++slot) {
      buffers[slot] = stream.buffer_of({launch.buffers[slot]});
    }
    launch_with_buffers(built, stream.handle(), launch, tables_.get(), buffers,
                        std::make_index_sequence<BATCH_BUFFERS>{});
  }

  void start(const gpu::tile_batch_launch& launch, program& built, opencl_stream& stream) const {
    const gpu::kernel_launch& kernel = launch.kernel;
    cl_mem source = stream.buffer_of({launch.source});
    cl_mem destination = stream.buffer_of({launch.destination});
    cl_mem tables = tables_.get();
    built.launch(stream.handle(), kernel.blocks, fitting_threads(kernel, built.max_block_threads()),
                 {argument::of(source), argument::of(destination), argument::of(tables),
                  argument::of(kernel.args), argument::of(launch.batch),
                  argument{static_cast<std::size_t>(kernel.shared_bytes), nullptr}});
  }

  decltype(gpu::launch_list::launches) launches_;
  owned<cl_mem> tables_;
};

}  // namespace

std::unique_ptr<prepared_work> opencl_device::load_launches(gpu::launch_list list) {
  for (const element_operation& operation : list.operations) require_support(*this, operation);
  return std::make_unique<opencl_work>(*this, std::move(list));
}

bool opencl_device::take_index_fault(stream_backend& stream) {
  auto& queue = static_cast<opencl_stream&>(stream);
  return queue.fault().take(queue.handle());
}

}  // namespace restride::detail::opencl
