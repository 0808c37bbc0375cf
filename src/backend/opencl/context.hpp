#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "backend/opencl/program.hpp"

namespace restride::detail::opencl {

/// An OpenCL context, ours or a user's, with the programs that were built in it for one device.
class context {
 public:
  context(owned<cl_context> handle, cl_device_id device)
      : handle_{std::move(handle)}, device_{device} {}

  [[nodiscard]] cl_context handle() const noexcept { return handle_.get(); }

  /// Builds the program the first time. `source` is static, and known by its address.
  program& find_program(std::string_view source, const std::string& options) {
    const std::lock_guard lock{mutex_};
    return programs_
        .try_emplace({source.data(), options}, handle(), device_, source, options, cache_)
        .first->second;
  }

 private:
  owned<cl_context> handle_;
  cl_device_id device_;
  binary_cache cache_ = binary_cache::from_environment();
  std::mutex mutex_;
  std::map<std::pair<const char*, std::string>, program> programs_;
};

}  // namespace restride::detail::opencl
