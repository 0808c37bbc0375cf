#include "backend/opencl/stream.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "backend/opencl/kernels.hpp"

namespace restride::detail::opencl {
namespace {

std::size_t to_size(std::int64_t bytes) {
  return static_cast<std::size_t>(bytes);
}

class opencl_event final : public event_backend {
 public:
  opencl_event(device gpu, owned<cl_event> marker) : where_{gpu}, marker_{std::move(marker)} {}

  [[nodiscard]] device where() const noexcept override { return where_; }
  [[nodiscard]] cl_event handle() const noexcept { return marker_.get(); }

  [[nodiscard]] bool ready() const override {
    const auto status =
        query<cl_int>(cl().clGetEventInfo, handle(), CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (status < 0) throw_failure(status, "event");
    return status == CL_COMPLETE;
  }

  void synchronize() const override {
    cl_event marker = handle();
    check(cl().clWaitForEvents(1, &marker), "synchronize");
  }

  [[nodiscard]] double seconds_since(const event_backend& start) const override {
    const cl_ulong begin = static_cast<const opencl_event&>(start).nanoseconds();
    return static_cast<double>(static_cast<std::int64_t>(nanoseconds() - begin)) * 1e-9;
  }

 private:
  [[nodiscard]] cl_ulong nanoseconds() const {
    cl_ulong time = 0;
    const cl_int status = cl().clGetEventProfilingInfo(handle(), CL_PROFILING_COMMAND_END,
                                                       sizeof time, &time, nullptr);
    if (status == CL_PROFILING_INFO_NOT_AVAILABLE) {
      throw unsupported_error{
          "seconds_since: the queue was made without CL_QUEUE_PROFILING_ENABLE"};
    }
    check(status, "seconds_since");
    return time;
  }

  device where_;
  owned<cl_event> marker_;
};

/// OpenCL guarantees only 1,024 bytes of arguments. The driver keeps this until the kernel is done.
owned<cl_mem> buffer_if_long(const context& home, const gpu::launch_arguments& arguments) {
  if (arguments.size() <= 1024) return nullptr;
  cl_int status = CL_SUCCESS;
  owned<cl_mem> buffer{cl().clCreateBuffer(home.handle(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                           arguments.size(),
                                           const_cast<std::byte*>(arguments.data()), &status)};
  check(status, "launch");
  return buffer;
}

}  // namespace

opencl_stream::opencl_stream(opencl_device& gpu, std::shared_ptr<context> home,
                             owned<cl_command_queue> queue)
    : gpu_stream{gpu}, device_{gpu}, home_{std::move(home)}, queue_{std::move(queue)} {}

cl_mem opencl_stream::buffer_of(address at) const {
  auto* const buffer = static_cast<cl_mem>(at.base);
  if (query<cl_context>(cl().clGetMemObjectInfo, buffer, CL_MEM_CONTEXT) != home_->handle()) {
    throw device_error{
        "stream: a buffer belongs to another OpenCL context than the stream's queue; make arrays "
        "on "
        "the stream that will use them"};
  }
  return buffer;
}

void opencl_stream::flush(cl_int status, const char* operation) const {
  check(status, operation);
  check(cl().clFlush(handle()), operation);
}

void opencl_stream::synchronize() {
  if (!is_exiting()) check(cl().clFinish(handle()), "synchronize");
}

std::shared_ptr<event_backend> opencl_stream::record() {
  if (is_exiting()) throw device_error{"record: the process is exiting"};
  cl_event marker = nullptr;
  const cl_int status = cl().clEnqueueMarkerWithWaitList(handle(), 0, nullptr, &marker);
  owned<cl_event> held{marker};
  flush(status, "record");
  return std::make_shared<opencl_event>(device_.where(), std::move(held));
}

void opencl_stream::wait(const event_backend& done) {
  cl_event marker = static_cast<const opencl_event&>(done).handle();
  if (query<cl_context>(cl().clGetEventInfo, marker, CL_EVENT_CONTEXT) == home_->handle()) {
    flush(cl().clEnqueueBarrierWithWaitList(handle(), 1, &marker, nullptr), "wait");
  } else {
    done.synchronize();  // Queues cannot wait across contexts.
  }
}

void opencl_stream::launch(const gpu::launch_list& launches, launch_memory memory,
                           const work_call& /*call*/) {
  std::vector<program*> programs;
  for (const gpu::launch& next : launches) {
    programs.push_back(&program_for(*home_, next.kernel, device_.traits()));
    for (const std::int32_t role : std::span{next.pointers}.first(next.pointer_count)) {
      if (role >= 0 && memory[role] != nullptr) static_cast<void>(buffer_of(memory.operands[role]));
    }
  }
  const auto in_home = [&](const void* uploaded) {
    return uploaded == nullptr ? nullptr : static_cast<const table*>(uploaded)->in(home_);
  };
  const table::buffer tables = in_home(memory.tables);
  const table::buffer values = in_home(memory.values);

  const std::lock_guard lock{mutex_};
  if (const std::int64_t wanted = gpu::scratch_bytes_of(launches); scratch_bytes_ < wanted) {
    scratch_.reset(static_cast<cl_mem>(allocate(wanted)));
    scratch_bytes_ = wanted;
  }
  if (gpu::any_uses(launches, gpu::index_fault_word)) {
    if (!index_fault_) {
      owned<cl_mem> word{static_cast<cl_mem>(allocate(sizeof(cl_uint)))};
      zero({word.get()}, sizeof(cl_uint));
      index_fault_ = std::move(word);
    }
    may_have_fault_ = true;
  }
  memory = {memory.operands, tables.get(),       values.get(),
            scratch_.get(),  index_fault_.get(), memory.late};
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const gpu::launch& next = launches[i];
    std::array<const void*, gpu::most_pointers> buffers;
    std::array<argument, gpu::most_pointers + 2> arguments;
    std::size_t count = 0;
    for (; std::cmp_less(count, next.pointer_count); ++count) {
      buffers[count] = memory[next.pointers[count]];
      arguments[count] = argument::of(buffers[count]);
    }
    const owned<cl_mem> long_arguments = buffer_if_long(*home_, next.arguments);
    cl_mem handle_of_long = long_arguments.get();
    arguments[count++] = long_arguments ? argument::of(handle_of_long)
                                        : argument{next.arguments.size(), next.arguments.data()};
    if (next.shared_bytes != 0) arguments[count++] = {to_size(next.shared_bytes), nullptr};
    programs[i]->launch(handle(), next.blocks, next.threads, std::span{arguments}.first(count));
  }
  flush(CL_SUCCESS, "launch");
}

index_fault opencl_stream::take_index_fault() {
  const std::lock_guard lock{mutex_};
  if (!may_have_fault_ || is_exiting()) return index_fault::none;
  cl_uint value = 0;
  check(cl().clEnqueueReadBuffer(handle(), index_fault_.get(), CL_TRUE, 0, sizeof value, &value, 0,
                                 nullptr, nullptr),
        "synchronize");
  may_have_fault_ = false;
  if (value != 0) index_fault_.reset();
  return static_cast<index_fault>(value);
}

void* opencl_stream::allocate(std::int64_t bytes) {
  device_.require_room(bytes);
  cl_int status = CL_SUCCESS;
  cl_mem buffer =
      cl().clCreateBuffer(home_->handle(), CL_MEM_READ_WRITE, to_size(bytes), nullptr, &status);
  if (status != CL_SUCCESS) throw_failure(status, fmt::format("allocate: {} bytes", bytes).c_str());
  return buffer;
}

void opencl_stream::deallocate(void* base) noexcept {
  releaser{}(static_cast<cl_mem>(base));
}

void opencl_stream::zero(address begin, std::int64_t bytes) {
  const cl_uchar nothing = 0;
  // NVIDIA's driver hangs or faults on a fill that reaches past 2 GiB into a buffer, however short
  // the fill is. So only the start is filled, and the rest is copied from there.
  const std::int64_t filled = std::min(bytes, std::int64_t{1} << 30);
  if (filled == 0) return;
  flush(cl().clEnqueueFillBuffer(handle(), buffer_of(begin), &nothing, 1, to_size(begin.offset),
                                 to_size(filled), 0, nullptr, nullptr),
        "array");
  for (std::int64_t done = filled; done < bytes; done += filled) {
    copy_bytes(begin, begin + done, std::min(filled, bytes - done));
  }
}

void opencl_stream::copy_bytes(address source, address destination, std::int64_t bytes) {
  flush(cl().clEnqueueCopyBuffer(handle(), buffer_of(source), buffer_of(destination),
                                 to_size(source.offset), to_size(destination.offset),
                                 to_size(bytes), 0, nullptr, nullptr),
        "copy");
}

void opencl_stream::upload(const void* source, address destination, std::int64_t bytes) {
  flush(cl().clEnqueueWriteBuffer(handle(), buffer_of(destination), CL_FALSE,
                                  to_size(destination.offset), to_size(bytes), source, 0, nullptr,
                                  nullptr),
        "copy");
}

void opencl_stream::download(address source, void* destination, std::int64_t bytes) {
  flush(cl().clEnqueueReadBuffer(handle(), buffer_of(source), CL_FALSE, to_size(source.offset),
                                 to_size(bytes), destination, 0, nullptr, nullptr),
        "copy");
}

}  // namespace restride::detail::opencl
