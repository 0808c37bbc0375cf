#include "cli/bench/measure.hpp"

#include <algorithm>

#include <restride/copy.hpp>

#include "cli/bench/cpu_baselines.hpp"
#include "cli/bench/random_data.hpp"
#include "cli/bench/timing.hpp"
#include "cli/bench/verify.hpp"

namespace restride::cli::bench {
namespace {

/// Large enough to be tiled, and in a shape that no table is likely to hold.
layout warm_up_layout() {
  return {dtype::float32, {1096, 1096}};
}

/// The bytes that the most sets of any job take, or else the largest one set.
std::int64_t room_for(std::span<const copy_case> jobs, std::int64_t array_sets::* spacing,
                      bool for_all_sets) {
  std::int64_t room = warm_up_layout().footprint().end;
  for (const auto& job : jobs) {
    const array_sets sets{job};
    room = std::max(room, sets.*spacing * (for_all_sets ? sets.count : 1));
  }
  return room;
}

}  // namespace

copy_bench::mirrored_bytes::mirrored_bytes(const stream& s, std::span<const copy_case> jobs,
                                           std::int64_t array_sets::* spacing)
    : device_{s, dtype::uint8, {room_for(jobs, spacing, true)}},
      host_{s, dtype::uint8, {room_for(jobs, spacing, false)}, pinned | uninitialized} {}

any_view copy_bench::mirrored_bytes::on_device(const layout& elements, std::int64_t start) {
  return device_.view().slice(0, start, device_.size()).as_strided(elements);
}

void copy_bench::mirrored_bytes::upload(std::int64_t size, std::int64_t start) {
  copy(device_.stream(), host_.view().slice(0, 0, size), on_device({dtype::uint8, {size}}, start));
  device_.stream().synchronize();
}

void copy_bench::mirrored_bytes::download(std::int64_t size, std::int64_t start) {
  copy(device_.stream(), on_device({dtype::uint8, {size}}, start), host_.view().slice(0, 0, size));
  device_.stream().synchronize();
}

copy_bench::copy_bench(device where, std::span<const copy_case> jobs)
    : stream_{where},
      input_{stream_, jobs, &array_sets::source_spacing},
      output_{stream_, jobs, &array_sets::destination_spacing} {
  warm_up();
}

void copy_bench::warm_up() {
  const layout matrix = warm_up_layout();
  copy(stream_, input_.on_device(matrix).permute({1, 0}), output_.on_device(matrix));
  stream_.synchronize();
}

any_const_view copy_bench::source_of(const copy_case& job, std::int64_t set) {
  return input_.on_device(job.source, set * array_sets{job}.source_spacing);
}

any_view copy_bench::destination_of(const copy_case& job, std::int64_t set) {
  return output_.on_device(job.destination,
                           set * array_sets{job}.destination_spacing + guard_bytes);
}

std::vector<launcher> copy_bench::baselines_for(const copy_case& job) {
  const array_sets sets{job};
  const layout plain{dtype::uint8, {job.plain_bytes()}};
  std::vector<std::vector<launcher>> kinds_by_set;
  for (std::int64_t set = 0; set < sets.count; ++set) {
    const any_const_view from = input_.on_device(plain, set * sets.source_spacing);
    const any_view to = output_.on_device(plain, set * sets.destination_spacing);
    if (stream_.device().is_cpu()) {
      kinds_by_set.push_back(cpu_baselines(static_cast<const std::byte*>(from.data()),
                                           static_cast<std::byte*>(to.data()), plain.size()));
    } else {
      kinds_by_set.push_back({[=, this] { queue_plain_copy(stream_, sets, from, to); }});
    }
  }
  std::vector<launcher> baselines;
  baselines.reserve(kinds_by_set[0].size());
  for (std::size_t kind = 0; kind < kinds_by_set[0].size(); ++kind) {
    baselines.push_back(
        for_every_set(stream_, sets, [=](std::int64_t set) { kinds_by_set[set][kind](); }));
  }
  return baselines;
}

case_result copy_bench::measure(const copy_case& job) {
  const array_sets sets{job};
  std::vector<std::pair<any_const_view, any_view>> pairs;
  fill_random(job, input_.host());
  for (std::int64_t set = 0; set < sets.count; ++set) {
    input_.upload(job.stored_bytes(), set * sets.source_spacing);
    pairs.emplace_back(source_of(job, set), destination_of(job, set));
  }
  const auto copy_set = [&](std::int64_t set) {
    copy(stream_, pairs[set].first, pairs[set].second, job.options);
  };
  const launcher one_call = [&] { copy_set(0); };

  case_result result;
  result.name = job.name;
  result.traffic_bytes = job.traffic_bytes();
  result.first_call_seconds = time_on_host(stream_, one_call, 1);
  const launcher operation = for_every_set(stream_, sets, copy_set);
  const device_times times = time_on_device(stream_, operation, baselines_for(job));
  result.seconds = times.operation / static_cast<double>(sets.count);
  result.baseline_seconds = times.baseline / static_cast<double>(sets.count);
  // Too few calls to fill a queue. On the CPU each is a whole copy, and one says enough.
  result.repeat_call_seconds = time_on_host(stream_, one_call, stream_.device().is_cpu() ? 1 : 31);

  // Verifying last checks the cached plan and the graph, which are what was timed.
  const std::int64_t last = (sets.count - 1) * sets.destination_spacing;
  poison(job, output_.host());
  output_.upload(guarded_bytes(job), last);
  operation();
  output_.download(guarded_bytes(job), last);
  result.fault = find_fault(job, input_.host(), output_.host());
  return result;
}

std::string copy_bench::explain(const copy_case& job) {
  return copy_plan{stream_.device(), source_of(job, 0), destination_of(job, 0), job.options}
      .describe();
}

}  // namespace restride::cli::bench
