#pragma once

#include <mutex>

#include "backend/opencl/loader.hpp"

namespace restride::detail::opencl {

/// The word that a stream's kernels set on meeting an index out of range. It is made on first use.
class index_fault {
 public:
  /// Calls `enqueue(word)`, which must not come between the reading and the clearing in `take`.
  template <class Enqueue>
  void lend(cl_context home, const Enqueue& enqueue) {
    const std::lock_guard lock{mutex_};
    if (!word_) {
      cl_uint clear = 0;
      cl_int status = CL_SUCCESS;
      word_.reset(cl().clCreateBuffer(home, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof clear,
                                      &clear, &status));
      check(status, "gather");
    }
    may_be_set_ = true;
    enqueue(word_.get());
  }

  /// Whether the word was set. It is cleared.
  bool take(cl_command_queue queue) {
    const std::lock_guard lock{mutex_};
    if (!may_be_set_ || is_exiting()) return false;
    cl_uint value = 0;
    check(cl().clEnqueueReadBuffer(queue, word_.get(), CL_TRUE, 0, sizeof value, &value, 0, nullptr,
                                   nullptr),
          "synchronize");
    may_be_set_ = false;
    if (value != 0) word_.reset();
    return value != 0;
  }

 private:
  std::mutex mutex_;
  owned<cl_mem> word_;
  bool may_be_set_ = false;
};

}  // namespace restride::detail::opencl
