#pragma once

// Python ends a daemon thread at exit by unwinding its stack from wherever it next takes the GIL,
// which C++ frames do not survive. So the exit waits for the calls that are under way, and other
// threads that make one later sleep until the process is gone.

#include <nanobind/nanobind.h>

namespace restride::python {

/// Spans code that may release the GIL, or run Python code. The GIL is held at both ends.
class call_scope {
 public:
  call_scope() noexcept;
  call_scope(const call_scope&) = delete;
  call_scope& operator=(const call_scope&) = delete;
  ~call_scope();
};

struct scope_without_gil {
  call_scope inside;
  nanobind::gil_scoped_release released;
};

using gated = nanobind::call_guard<call_scope>;
using gated_without_gil = nanobind::call_guard<scope_without_gil>;

void close_gate_at_exit();

}  // namespace restride::python
