#include "backend/cpu/threads.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace restride::detail::cpu {

int thread_count() {
  return tbb::this_task_arena::max_concurrency();
}

void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& work) {
  tbb::parallel_for(std::int64_t{0}, count, work);
}

}  // namespace restride::detail::cpu
