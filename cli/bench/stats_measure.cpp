#include "cli/bench/stats_measure.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include <restride/copy.hpp>
#include <restride/stats.hpp>

#include "cli/bench/random_data.hpp"
#include "cli/bench/stats_verify.hpp"
#include "cli/bench/timing.hpp"

namespace restride::cli::bench {
namespace {

std::int64_t room_for_stats(std::span<const stats_case> jobs) {
  std::int64_t room = 0;
  for (const auto& job : jobs) room = std::max({room, job.stored_bytes(), job.traffic_bytes()});
  return room;
}

stats_outputs fields_of(const any_view& bytes, const layout& results) {
  const auto field = [&](int index, dtype type) {
    return bytes.as_strided(
        {type, results.shape(), results.strides(), index * results.footprint().end});
  };
  return {field(0, dtype::int64),   field(1, dtype::float64), field(2, dtype::float64),
          field(3, dtype::float64), field(4, dtype::float64), field(5, dtype::float64)};
}

}  // namespace

stats_bench::stats_bench(device where, std::span<const stats_case> jobs)
    : stream_{where},
      input_{stream_, dtype::uint8, {room_for_stats(jobs)}},
      host_input_{stream_, dtype::uint8, {room_for_stats(jobs)}, pinned | uninitialized} {}

case_result stats_bench::measure(const stats_case& job) {
  auto* const stored = static_cast<std::byte*>(host_input_.data());
  fill_numbers(job.stored.dtype(), stored, job.stored.size());
  copy(stream_, host_input_.view().slice(0, 0, job.stored_bytes()),
       input_.view().slice(0, 0, job.stored_bytes()));

  any_array output{stream_, dtype::uint8, {stats_case::fields * job.results.footprint().end}};
  const stats_outputs outputs = fields_of(output, job.results);
  const any_const_view source = input_.view().as_strided(job.source);
  const any_const_view plain = input_.view().slice(0, 0, job.traffic_bytes());
  std::optional<stats_plan> plan;
  const launcher operation = [&] {
    if (!plan) plan.emplace(stream_.device(), source, stats_options{.axis = job.reduced});
    (*plan)(stream_, source, outputs);
  };

  case_result result;
  result.name = job.name;
  result.traffic_bytes = job.traffic_bytes();
  result.first_call_seconds = time_on_host(stream_, operation, 1);
  const device_times times =
      time_on_device(stream_, operation, [&] { device_read(stream_, plain); });
  result.seconds = times.operation;
  result.baseline_seconds = times.baseline;
  // Too few calls to fill a queue. On the CPU each is a whole reduction, and one says enough.
  result.repeat_call_seconds = time_on_host(stream_, operation, stream_.device().is_cpu() ? 1 : 31);

  // Poison: these bytes make NaNs, and counts of -1.
  std::vector<std::byte> written(output.size(), std::byte{0xff});
  const any_view on_host = host_view(written.data(), output.view().layout());
  copy(stream_, on_host, output);
  operation();
  copy(stream_, output, on_host);
  result.fault = find_fault(job, stored, written.data());
  return result;
}

std::string stats_bench::explain(const stats_case& job) {
  return stats_plan{stream_.device(), input_.view().as_strided(job.source), {.axis = job.reduced}}
      .describe();
}

}  // namespace restride::cli::bench
