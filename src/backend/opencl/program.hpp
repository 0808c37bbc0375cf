#pragma once

#include <cstddef>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "backend/opencl/binary_cache.hpp"
#include "backend/opencl/loader.hpp"

namespace restride::detail::opencl {

/// A kernel's argument. With no value, it is that many bytes of local memory.
struct argument {
  std::size_t size;
  const void* value;

  template <class T>
  static argument of(const T& object) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed as its handle.
    return {sizeof object, static_cast<const void*>(&object)};
  }
};

/// A built program with one kernel, named `run`. Any thread may launch it.
class RESTRIDE_EXPORT program {
 public:
  /// Loads the binary from `cache`, or else compiles and saves it. If the source does not compile,
  /// the `device_error` holds the compiler's log.
  program(cl_context context, cl_device_id device, std::string_view source,
          const std::string& options, const binary_cache& cache);

  [[nodiscard]] bool came_from_cache() const noexcept { return came_from_cache_; }
  /// The device's limit, or less if the kernel needs many registers.
  [[nodiscard]] int max_block_threads() const noexcept { return max_block_threads_; }

  /// If `done` is given, it receives an event that the caller releases.
  void launch(cl_command_queue queue, std::size_t blocks, std::size_t threads,
              std::span<const argument> arguments, cl_event* done = nullptr);

 private:
  owned<cl_program> program_;
  owned<cl_kernel> kernel_;
  bool came_from_cache_ = false;
  int max_block_threads_ = 0;
  std::mutex mutex_;  // Arguments are state of the kernel, until it is enqueued.
};

}  // namespace restride::detail::opencl
