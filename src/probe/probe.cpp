// Turns options into a list of rows, and measures each.

#include <algorithm>

#include <fmt/core.h>

#include <restride/error.hpp>
#include <restride/probe.hpp>

#include "backend/access.hpp"
#include "probe/levels.hpp"
#include "probe/nvml.hpp"
#include "probe/tests.hpp"
#include "probe/text.hpp"

namespace restride::detail::probing {
namespace {

enum class rows : std::uint8_t { one, widths, footprints, chase_footprints, strides };

struct test_definition {
  std::string_view name;
  measurement measure;
  rows over = rows::one;
};

constexpr test_definition all_tests[] = {
    {"read_single", measure_read_single, rows::widths},
    {"read_linear", measure_read_linear, rows::widths},
    {"read_uncached", measure_read_uncached, rows::widths},
    {"read_random", measure_read_random, rows::widths},
    {"read_uncoalesced", measure_read_uncoalesced, rows::widths},
    {"write_linear", measure_write_linear, rows::widths},
    {"copy", measure_copy, rows::widths},
    {"memcpy", measure_memcpy},
    {"triad", measure_triad},
    {"footprint_sweep", measure_footprint, rows::footprints},
    {"stride_sweep", measure_stride, rows::strides},
    {"latency", measure_latency, rows::chase_footprints},
    {"launch_latency", measure_launch_latency},
    {"host_to_device_pinned", measure_transfer},
    {"host_to_device_pageable", measure_transfer},
    {"device_to_host_pinned", measure_transfer},
    {"device_to_host_pageable", measure_transfer},
    {"bidirectional_pinned", measure_transfer},
    {"bidirectional_pageable", measure_transfer},
};
constexpr int all_widths[] = {1, 2, 3, 4, 8, 16};

constexpr int most_iterations = 1000;
constexpr std::int64_t longest_stride = 4 * kibibyte;
constexpr std::int64_t largest_chase = 4096 * mebibyte;
constexpr double observation_seconds = 0.1;  // NVML's own readings change no faster.

struct planned_row {
  measurement measure;
  probe_result row;
};

template <class Choices, class Value>
bool is_chosen(const Choices& chosen, const Value& value) {
  return chosen.empty() || std::ranges::count(chosen, value) != 0;
}

void check_options(const probe_options& options) {
  for (const std::string& name : options.tests) {
    if (std::ranges::count(all_tests, name, &test_definition::name) == 0) {
      throw argument_error{fmt::format("probe: there is no test '{}'; the tests are {}", name,
                                       joined(probe_tests()))};
    }
  }
  for (const int width : options.widths) {
    if (std::ranges::count(all_widths, width) == 0) {
      throw argument_error{
          fmt::format("probe: there is no width {}; the widths are 1, 2, 3, 4, 8, 16", width)};
    }
  }
  if (const auto count = options.iterations; count && (*count < 1 || *count > most_iterations)) {
    throw argument_error{
        fmt::format("probe: {} iterations are not from 1 to {}", *count, most_iterations)};
  }
  if (options.size_bytes && *options.size_bytes < mebibyte) {
    throw argument_error{
        fmt::format("probe: a size of {} bytes is below the least, 1 MiB", *options.size_bytes)};
  }
}

std::int64_t choose_size(const target& device, const device_facts& facts,
                         std::optional<std::int64_t> asked) {
  const device_info& info = device.info();
  const std::int64_t free = std::min(facts.free_bytes.value_or(INT64_MAX), info.memory_bytes);
  const auto fits = [&](std::int64_t size, std::int64_t room) {
    return size <= info.max_allocation_bytes &&
           workbench::memory_needed(size, !info.is_gpu) <= room;
  };
  std::int64_t size = asked.value_or(0);
  if (!asked) {
    // On an H100 the start and end of a kernel cost 0.7% of a read of 2 GiB, and twice that of 1.
    size = info.is_gpu ? 2048 * mebibyte : 256 * mebibyte;
    if (facts.cache_bytes.empty()) size = std::max(size, 1024 * mebibyte);
    // Five times, so that four remain after rounding to whole blocks.
    for (const std::int64_t cache : facts.cache_bytes) {
      while (size < 5 * cache) size *= 2;
    }
    while (size > mebibyte && !fits(size, free / 2)) size /= 2;
  }
  if (!fits(size, free)) {
    throw memory_error{fmt::format(
        "probe: two buffers of {} do not fit {}, which has {} free and allows {} in one",
        size_text(size), device.queue().owner().where().to_string(), size_text(free),
        size_text(info.max_allocation_bytes))};
  }
  return size / mebibyte * mebibyte;
}

void add_rows(const test_definition& test, const geometry& shape, std::int64_t size,
              const std::vector<int>& widths, std::vector<planned_row>& plan) {
  const auto add = [&]() -> probe_result& {
    plan.push_back({test.measure, {}});
    plan.back().row.test = test.name;
    return plan.back().row;
  };
  const std::int64_t tile_words = std::int64_t{shape.block_threads} * shape.read_words;
  switch (test.over) {
    case rows::one:
      add();
      break;
    case rows::widths:
      for (const int width : all_widths) {
        if (is_chosen(widths, width)) add().width = width;
      }
      break;
    case rows::footprints:
      for (std::int64_t bytes = std::max(4 * kibibyte, 2 * tile_words * word_bytes); bytes <= size;
           bytes *= 2) {
        add().footprint_bytes = bytes;
        if (bytes / 2 * 3 <= size) add().footprint_bytes = bytes / 2 * 3;
      }
      break;
    case rows::chase_footprints:
      for (std::int64_t bytes = 16 * kibibyte; bytes <= std::min(size, largest_chase); bytes *= 4) {
        add().footprint_bytes = bytes;
      }
      break;
    case rows::strides:
      for (std::int64_t stride = word_bytes; stride <= std::min(longest_stride, size / tile_words);
           stride *= 2) {
        add().stride_bytes = stride;
      }
      break;
  }
}

std::vector<planned_row> plan_rows(const target& device, std::int64_t size,
                                   const probe_options& options) {
  const bool is_host = device.queue().owner().where().is_cpu();
  std::vector<planned_row> plan;
  for (const test_definition& test : all_tests) {
    const bool goes_with_copy = test.name == "memcpy" && is_chosen(options.tests, "copy");
    if (!is_chosen(options.tests, test.name) && !goes_with_copy) continue;
    if (is_host && test.measure == measure_transfer) {
      if (options.tests.empty()) continue;
      throw argument_error{
          fmt::format("probe: {} needs a device other than cpu, which is the host", test.name)};
    }
    add_rows(test, device.shape(), size, options.widths, plan);
  }
  return plan;
}

probe_hardware describe_hardware(const device_info& info, const device_facts& facts) {
  probe_hardware hardware;
  hardware.name = info.name;
  hardware.platform = info.platform;
  hardware.cache_bytes = facts.cache_bytes;
  hardware.memory_clock_mhz = facts.memory_clock_mhz;
  hardware.bus_width_bits = facts.bus_width_bits;
  if (facts.memory_clock_mhz && facts.bus_width_bits) {
    hardware.peak_gb_per_s = 2 * *facts.memory_clock_mhz * *facts.bus_width_bits / 8 / 1e3;
  }
  return hardware;
}

probe_result measure_row(workbench& bench, planned_row planned) {
  const stopwatch clock;
  const double timed_before = bench.timed_seconds();
  probe_result& row = planned.row;
  planned.measure(bench, row);
  row.verified = true;  // It would have thrown.
  if (row.bytes) row.gb_per_s = static_cast<double>(*row.bytes) / row.seconds / 1e9;
  row.setup_seconds = std::max(clock.seconds() - (bench.timed_seconds() - timed_before), 0.0);
  return std::move(row);
}

}  // namespace

std::unique_ptr<target> make_target(device where) {
  device_backend& owner = backend_of(where);
#ifdef RESTRIDE_HAS_CUDA
  if (where.kind() == device_kind::cuda) return make_cuda_target(owner);
#endif
#ifdef RESTRIDE_HAS_OPENCL
  if (where.kind() == device_kind::opencl) return make_opencl_target(owner);
#endif
  return make_cpu_target(owner);
}

probe_report run_probe(target& device, const probe_options& options) {
  check_options(options);
  const stopwatch clock;
  device_facts facts = device.facts();
  const nvml_card card{facts.nvidia_uuid};
  card.complete(facts);
  const std::int64_t size = choose_size(device, facts, options.size_bytes);
  const std::vector<planned_row> plan = plan_rows(device, size, options);

  probe_report report;
  report.device = device.queue().owner().where().to_string();
  report.hardware = describe_hardware(device.info(), facts);
  std::optional<workbench> bench;
  double next_observation = 0;
  for (const planned_row& planned : plan) {
    if (options.progress) {
      options.progress(static_cast<int>(report.results.size()), static_cast<int>(plan.size()),
                       planned.row.test);
    }
    if (!bench) wake_up(bench.emplace(device, facts.cache_bytes, size, options.iterations));
    report.results.push_back(measure_row(*bench, planned));
    if (clock.seconds() >= next_observation || planned.measure == measure_transfer) {
      card.observe(report.hardware);
      next_observation = clock.seconds() + observation_seconds;
    }
  }
  report.plateaus = find_plateaus(report.results);
  report.total_seconds = clock.seconds();
  report.setup_seconds = std::max(report.total_seconds - bench->timed_seconds(), 0.0);
  return judge(std::move(report), options.baseline);
}

}  // namespace restride::detail::probing

namespace restride {

std::vector<std::string> probe_tests() {
  std::vector<std::string> names;
  for (const auto& test : detail::probing::all_tests) names.emplace_back(test.name);
  return names;
}

probe_report probe(device where, const probe_options& options) {
  return detail::probing::run_probe(*detail::probing::make_target(where), options);
}

}  // namespace restride
