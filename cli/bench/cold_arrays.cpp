#include "cli/bench/cold_arrays.hpp"

#include <algorithm>

#include "cli/bench/cuda_graphs.hpp"
#include "cli/bench/verify.hpp"

namespace restride::cli::bench {
namespace {

constexpr std::int64_t cold_traffic_bytes = 320'000'000;  // Several times any GPU's cache.
constexpr std::int64_t most_sets = 200;

std::int64_t whole_pages(std::int64_t bytes) {
  return (bytes + guard_bytes - 1) / guard_bytes * guard_bytes;
}

[[maybe_unused]] bool uses_graph(const stream& s, const array_sets& sets) {
  return sets.count > 1 && s.device().kind() == device_kind::cuda;
}

}  // namespace

array_sets::array_sets(const copy_case& job)
    : count{job.is_cold
                ? std::clamp<std::int64_t>(cold_traffic_bytes / job.traffic_bytes(), 2, most_sets)
                : 1},
      source_spacing{whole_pages(std::max(job.stored_bytes(), job.plain_bytes()))},
      destination_spacing{whole_pages(std::max(guarded_bytes(job), job.plain_bytes()))} {}

launcher for_every_set([[maybe_unused]] const stream& s, const array_sets& sets,
                       const std::function<void(std::int64_t)>& queue_set) {
  launcher in_turn = [count = sets.count, queue_set] {
    for (std::int64_t set = 0; set < count; ++set) queue_set(set);
  };
#ifdef RESTRIDE_HAS_CUDA
  if (uses_graph(s, sets)) return capture_graph(s, in_turn);
#endif
  return in_turn;
}

void queue_plain_copy(const stream& s, [[maybe_unused]] const array_sets& sets,
                      const any_const_view& source, const any_view& destination) {
#ifdef RESTRIDE_HAS_CUDA
  if (uses_graph(s, sets)) {
    queue_plain_kernel(s, source.data(), destination.data(), source.size());
    return;
  }
#endif
  device_memcpy(s, source, destination);
}

}  // namespace restride::cli::bench
