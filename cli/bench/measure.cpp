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

/// A plain copy reads and writes each byte, so half the traffic gives it the same total.
std::int64_t baseline_bytes(const copy_case& job) {
  return job.traffic_bytes() / 2;
}

std::int64_t stored_bytes(const copy_case& job) {
  return job.stored_bytes();
}

std::int64_t room_for(std::span<const copy_case> jobs, std::int64_t (*bytes)(const copy_case&)) {
  std::int64_t room = warm_up_layout().footprint().end;
  for (const auto& job : jobs) room = std::max({room, bytes(job), baseline_bytes(job)});
  return room;
}

}  // namespace

copy_bench::mirrored_bytes::mirrored_bytes(const stream& s, std::int64_t size)
    : device_{s, dtype::uint8, {size}}, host_{s, dtype::uint8, {size}, pinned | uninitialized} {}

any_view copy_bench::mirrored_bytes::on_device(const layout& elements, std::int64_t start) {
  return device_.view().slice(0, start, device_.size()).as_strided(elements);
}

void copy_bench::mirrored_bytes::upload(std::int64_t size) {
  copy(device_.stream(), host_.view().slice(0, 0, size), device_.view().slice(0, 0, size));
  device_.stream().synchronize();
}

void copy_bench::mirrored_bytes::download(std::int64_t size) {
  copy(device_.stream(), device_.view().slice(0, 0, size), host_.view().slice(0, 0, size));
  device_.stream().synchronize();
}

copy_bench::copy_bench(device where, std::span<const copy_case> jobs)
    : stream_{where},
      input_{stream_, room_for(jobs, stored_bytes)},
      output_{stream_, room_for(jobs, guarded_bytes)} {
  warm_up();
}

void copy_bench::warm_up() {
  const layout matrix = warm_up_layout();
  copy(stream_, input_.on_device(matrix).permute({1, 0}), output_.on_device(matrix));
  stream_.synchronize();
}

any_const_view copy_bench::source_of(const copy_case& job) {
  return input_.on_device(job.source);
}

any_view copy_bench::destination_of(const copy_case& job) {
  return output_.on_device(job.destination, guard_bytes);
}

case_result copy_bench::measure(const copy_case& job) {
  const any_const_view source = source_of(job);
  const any_view destination = destination_of(job);
  const launcher operation = [&] { copy(stream_, source, destination, job.options); };
  const layout plain{dtype::uint8, {baseline_bytes(job)}};
  const any_const_view plain_source = input_.on_device(plain);
  const any_view plain_destination = output_.on_device(plain);
  std::vector<launcher> baselines{[&] { device_memcpy(stream_, plain_source, plain_destination); }};
  if (stream_.device().is_cpu()) {
    baselines = cpu_baselines(static_cast<const std::byte*>(plain_source.data()),
                              static_cast<std::byte*>(plain_destination.data()), plain.size());
  }

  fill_random(job, input_.host());
  input_.upload(job.stored_bytes());

  case_result result;
  result.name = job.name;
  result.traffic_bytes = job.traffic_bytes();
  result.first_call_seconds = time_on_host(stream_, operation, 1);
  const device_times times = time_on_device(stream_, operation, baselines);
  result.seconds = times.operation;
  result.baseline_seconds = times.baseline;
  // Too few calls to fill a queue. On the CPU each is a whole copy, and one says enough.
  result.repeat_call_seconds = time_on_host(stream_, operation, stream_.device().is_cpu() ? 1 : 31);

  // Verifying last checks the cached plan, which is the one that was timed.
  poison(job, output_.host());
  output_.upload(guarded_bytes(job));
  operation();
  output_.download(guarded_bytes(job));
  result.fault = find_fault(job, input_.host(), output_.host());
  return result;
}

std::string copy_bench::explain(const copy_case& job) {
  return copy_plan{stream_.device(), source_of(job), destination_of(job), job.options}.describe();
}

}  // namespace restride::cli::bench
