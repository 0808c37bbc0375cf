#pragma once

#include <restride/export.hpp>

namespace RESTRIDE_EXPORT restride {

/// How many threads a call on the CPU may use, the caller's included. Small calls use only that.
///
/// By default it is the value of the environment variable `RESTRIDE_NUM_THREADS`, or else the
/// number of cores that the process may run on, which it never exceeds. It is 1 in a child that
/// was forked after threads had been used.
[[nodiscard]] int cpu_threads();

/// Sets that number for the whole process, from any thread. 0 restores the default. Throws
/// `argument_error` if `count` is negative.
void set_cpu_threads(int count);

}  // namespace RESTRIDE_EXPORT restride
