#include "backend/opencl/loader.hpp"

#include <atomic>
#include <cstdlib>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "platform/fork.hpp"
#include "platform/library.hpp"

namespace restride::detail::opencl {
namespace {

std::atomic<bool> exiting{false};
using driver = fork_watch<functions>;

functions load() noexcept {
  functions found;
  // A tool such as Oclgrind stands in for the loader by preloading its own functions.
  void* library = nullptr;
  if (!look_up(library, "clGetPlatformIDs", found.clGetPlatformIDs)) {
    library = open_library("libOpenCL.so.1");
    if (library == nullptr) {
      found.why_missing = "the OpenCL loader, libOpenCL.so.1, is not installed";
      return found;
    }
  }
  bool complete = true;
#define RESTRIDE_LOOK_UP(name) complete = look_up(library, #name, found.name) && complete;
  RESTRIDE_OPENCL_FUNCTIONS(RESTRIDE_LOOK_UP)
#undef RESTRIDE_LOOK_UP
  if (!complete) found.why_missing = "the OpenCL loader is older than version 1.2";
  return found;
}

const functions& loaded() noexcept {
  static const functions all = load();
  return all;
}

const char* name_of(cl_int status) {
  switch (status) {
#define RESTRIDE_NAME(code) \
  case code:                \
    return #code;
    RESTRIDE_NAME(CL_DEVICE_NOT_AVAILABLE)
    RESTRIDE_NAME(CL_COMPILER_NOT_AVAILABLE)
    RESTRIDE_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    RESTRIDE_NAME(CL_OUT_OF_RESOURCES)
    RESTRIDE_NAME(CL_OUT_OF_HOST_MEMORY)
    RESTRIDE_NAME(CL_BUILD_PROGRAM_FAILURE)
    RESTRIDE_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    RESTRIDE_NAME(CL_INVALID_VALUE)
    RESTRIDE_NAME(CL_INVALID_CONTEXT)
    RESTRIDE_NAME(CL_INVALID_COMMAND_QUEUE)
    RESTRIDE_NAME(CL_INVALID_MEM_OBJECT)
    RESTRIDE_NAME(CL_INVALID_WORK_GROUP_SIZE)
    RESTRIDE_NAME(CL_INVALID_OPERATION)
    RESTRIDE_NAME(CL_INVALID_BUFFER_SIZE)
#undef RESTRIDE_NAME
    default:
      return "an error";
  }
}

}  // namespace

const functions& cl() {
  if (driver::is_inherited()) throw device_error{fmt::format("OpenCL {}", inherited_driver_advice)};
  return loaded();
}

void throw_failure(cl_int status, const char* operation) {
  const std::string message =
      fmt::format("{}: OpenCL reports {} ({})", operation, name_of(status), status);
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY) {
    throw memory_error{message};
  }
  throw device_error{message};
}

void watch_process() {
  driver::note_start();
  static_cast<void>(std::atexit([] { exiting = true; }));
}

bool is_exiting() noexcept {
  return exiting;
}

const functions* cl_for_release() noexcept {
  return exiting || driver::is_inherited() ? nullptr : &loaded();
}

void releaser::operator()(cl_command_queue queue) const noexcept {
  if (const functions* call = cl_for_release()) call->clReleaseCommandQueue(queue);
}

void releaser::operator()(cl_context context) const noexcept {
  if (const functions* call = cl_for_release()) call->clReleaseContext(context);
}

void releaser::operator()(cl_event done) const noexcept {
  if (const functions* call = cl_for_release()) call->clReleaseEvent(done);
}

void releaser::operator()(cl_kernel kernel) const noexcept {
  if (const functions* call = cl_for_release()) call->clReleaseKernel(kernel);
}

void releaser::operator()(cl_mem buffer) const noexcept {
  if (const functions* call = cl_for_release()) call->clReleaseMemObject(buffer);
}

void releaser::operator()(cl_program program) const noexcept {
  if (const functions* call = cl_for_release()) call->clReleaseProgram(program);
}

}  // namespace restride::detail::opencl
