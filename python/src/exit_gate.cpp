#include "exit_gate.hpp"

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <thread>

namespace restride::python {
namespace {

// The GIL guards these.
int threads_inside = 0;
bool is_exiting = false;
bool is_closed = false;

thread_local int call_depth = 0;
thread_local bool is_closer = false;

void close_gate(void* /*unused*/) noexcept {
  if (!is_exiting) return;  // A child of multiprocessing drops the handlers without running them.
  is_closed = is_closer = true;
  while (threads_inside > (call_depth > 0 ? 1 : 0)) {
    const nanobind::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
}

}  // namespace

call_scope::call_scope() noexcept {
  if (call_depth++ != 0) return;
  if (is_closed && !is_closer) {
    PyEval_SaveThread();
    for (;;) pause();
  }
  ++threads_inside;
}

call_scope::~call_scope() {
  if (--call_depth == 0) --threads_inside;
}

void close_gate_at_exit() {
  pthread_atfork(nullptr, nullptr, [] { threads_inside = call_depth > 0 ? 1 : 0; });
  // Other handlers may still wait for threads that copy. Arguments are dropped after them all.
  nanobind::module_::import_("atexit").attr("register")(
      nanobind::cpp_function([](nanobind::handle /*closer*/) { is_exiting = true; }),
      nanobind::capsule{&is_closed, close_gate});
}

}  // namespace restride::python
