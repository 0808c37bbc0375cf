// What the probe runs, counts and refuses. No test depends on how long anything takes.

#include <filesystem>
#include <map>

#include <restride/error.hpp>
#include <restride/probe.hpp>

#include "probe/nvml.hpp"
#include "probe/tests.hpp"
#include "support/devices.hpp"
#include "support/refusal.hpp"

namespace restride::test {
namespace {

using namespace detail::probing;

probe_options quick(std::vector<std::string> tests = {}, std::vector<int> widths = {}) {
  return {.tests = std::move(tests),
          .widths = std::move(widths),
          .size_bytes = 2 * mebibyte,
          .iterations = 2};
}

// Each width is a program, and a driver for the CPU takes seconds over one.
std::vector<int> widths_for(device where) {
  if (where.kind() == device_kind::opencl && !where.info().is_gpu) return {1, 3, 4};
  return {1, 2, 3, 4, 8, 16};
}

/// A real device, whose facts and launches a test may alter.
class altered_target final : public target {
 public:
  explicit altered_target(device where) : altered_target{make_target(where)} {}

  [[nodiscard]] device_facts facts() const override { return told; }
  void run(const launch& kernel) override {
    launch altered = kernel;
    if (alter(altered)) on_real_queue([&] { real_->run(altered); });
  }
  void copy_bytes(void* source, void* destination, std::int64_t bytes) override {
    on_real_queue([&] { real_->copy_bytes(source, destination, bytes - bytes_left_out); });
  }

  device_facts told;
  /// Returns whether to run it.
  std::function<bool(launch&)> alter = [](launch&) { return true; };
  std::int64_t bytes_left_out = 0;

 private:
  explicit altered_target(std::unique_ptr<target> real)
      : target{real->queue().owner()}, told{real->facts()}, real_{std::move(real)} {}

  void on_real_queue(const std::function<void()>& work) {
    queue().synchronize();
    work();
    real_->queue().synchronize();
  }

  std::unique_ptr<target> real_;
};

RESTRIDE_SUITE_ON_EVERY_DEVICE(probe_on);

TEST_P(probe_on, runs_and_verifies_every_test) {
  const std::vector<int> widths = widths_for(GetParam());
  probe_options options = quick({}, widths);
  std::vector<std::string> announced;
  options.progress = [&](int done, int total, std::string_view test) {
    EXPECT_EQ(done, std::ssize(announced));
    EXPECT_LT(done, total);
    announced.emplace_back(test);
  };
  const probe_report report = probe(GetParam(), options);

  std::map<std::string, std::vector<int>> widths_run;
  ASSERT_EQ(announced.size(), report.results.size());
  for (std::size_t i = 0; i < announced.size(); ++i) {
    const probe_result& row = report.results[i];
    EXPECT_EQ(row.test, announced[i]);
    EXPECT_TRUE(row.verified && row.seconds > 0 && row.spread >= 0) << row.test;
    EXPECT_EQ(row.gb_per_s.has_value(), !row.test.ends_with("latency")) << row.test;
    EXPECT_EQ(row.level && row.footprint_bytes, row.test != "launch_latency") << row.test;
    EXPECT_EQ(row.counting.has_value(), row.gb_per_s.has_value()) << row.test;
    EXPECT_DOUBLE_EQ(row.gb_per_s.value_or(0) * row.seconds * 1e9, row.bytes.value_or(0));
    widths_run[row.test].push_back(row.width.value_or(0));
  }
  for (const char* test : {"read_single", "read_linear", "read_uncached", "read_random",
                           "read_uncoalesced", "write_linear", "copy"}) {
    EXPECT_EQ(widths_run[test], widths) << test;
  }
  EXPECT_EQ(widths_run.size(), probe_tests().size() - (GetParam().is_cpu() ? 6 : 0));
  EXPECT_EQ(report.device, GetParam().to_string());
  EXPECT_EQ(probe_report::from_json(report.to_json()), report);
}

TEST_P(probe_on, fails_a_kernel_that_does_nothing_or_too_little) {
  const std::pair<const char*, u32> cases[] = {
      {"read_single", PROBE_SINGLE},   {"read_linear", PROBE_LINEAR},
      {"read_uncached", PROBE_LINEAR}, {"read_uncached", PROBE_FILL},
      {"read_random", PROBE_RANDOM},   {"read_uncoalesced", PROBE_UNCOALESCED},
      {"write_linear", PROBE_WRITE},   {"copy", PROBE_COPY},
      {"triad", PROBE_TRIAD},          {"stride_sweep", PROBE_STRIDED},
      {"latency", PROBE_CHASE},        {"launch_latency", PROBE_COUNT},
  };
  for (const auto& [test, pattern] : cases) {
    for (const bool runs : {false, true}) {
      altered_target tampered{GetParam()};
      tampered.alter = [runs, victim = pattern](launch& kernel) {
        if (kernel.args.pattern != victim) return true;
        if (kernel.args.steps > 1) {
          --kernel.args.steps;
        } else {
          --kernel.blocks;
        }
        return runs && kernel.blocks > 0;
      };
      // Memory from a pool may still hold an earlier probe's data.
      if (pattern == PROBE_FILL) {
        tampered.alter = [&tampered, inner = tampered.alter](launch& kernel) {
          if (kernel.args.pattern == PROBE_FILL) {
            tampered.queue().zero({kernel.destination}, 2 * mebibyte);
          }
          return inner(kernel);
        };
      }
      EXPECT_REFUSED(run_probe(tampered, quick({test}, {4})), device_error, test, "wrong result")
          << test << ' ' << runs;
    }
  }
  altered_target tampered{GetParam()};
  tampered.bytes_left_out = 4;
  EXPECT_REFUSED(run_probe(tampered, quick({"memcpy"})), device_error, "memcpy", "word 524287");
}

TEST(probe, does_not_take_a_warm_ups_output_for_a_timed_launchs) {
  for (const char* test : {"read_linear", "read_random", "write_linear"}) {
    altered_target tampered{device::cpu()};
    tampered.alter = [timed = 0](launch& kernel) mutable {
      return kernel.width != 4 || timed++ == 0;
    };
    EXPECT_REFUSED(run_probe(tampered, quick({test}, {4})), device_error, "wrong result");
  }
}

TEST(probe, counts_twelve_bytes_at_width_3_and_both_sides_of_a_copy) {
  altered_target watched{device::cpu()};
  std::map<u32, launch> last;
  watched.alter = [&](launch& kernel) {
    last[kernel.args.pattern] = kernel;
    return true;
  };
  const auto rows = run_probe(watched, quick({"read_uncached", "copy"}, {3})).results;
  const auto steps = [&](u32 pattern) { return last[pattern].blocks * last[pattern].args.steps; };
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_EQ(rows[0].bytes, 12 * steps(PROBE_LINEAR) * cpu_geometry.read_rows(3));
  EXPECT_EQ(rows[0].bytes, rows[0].footprint_bytes);
  EXPECT_EQ(rows[1].bytes, 2 * 12 * steps(PROBE_COPY) * cpu_geometry.write_rows(3));
  EXPECT_EQ(rows[2].test, "memcpy");
  EXPECT_EQ(rows[2].bytes, 4 * mebibyte);
}

TEST(probe, stays_within_half_the_free_memory_and_names_the_level_truthfully) {
  altered_target small{device::cpu()};
  const auto row = [&](std::int64_t last_cache) {
    small.told = {.cache_bytes = {32 * kibibyte, last_cache}, .free_bytes = 40 * mebibyte};
    return run_probe(small, {.tests = {"read_uncached"}, .widths = {4}, .iterations = 1})
        .results.at(0);
  };
  EXPECT_EQ(row(mebibyte).footprint_bytes, 4 * mebibyte);
  EXPECT_EQ(row(mebibyte).level, "DRAM");
  EXPECT_EQ(row(2 * mebibyte).level, "L2+DRAM");
  EXPECT_EQ(row(8 * mebibyte).level, "L2");
}

TEST(probe, refuses_bad_options_by_name) {
  const device cpu;
  EXPECT_REFUSED(probe(cpu, {.tests = {"read"}}), argument_error, "probe:", "'read'", "triad");
  EXPECT_REFUSED(probe(cpu, {.widths = {4, 5}}), argument_error, "width 5", "8, 16");
  EXPECT_REFUSED(probe(cpu, {.iterations = 0}), argument_error, "0 iterations");
  EXPECT_REFUSED(probe(cpu, {.size_bytes = -1}), argument_error, "-1 bytes", "1 MiB");
  EXPECT_REFUSED(probe(cpu, {.size_bytes = INT64_MAX}), memory_error, "8 EiB", "do not fit cpu");
  EXPECT_REFUSED(probe(cpu, quick({"bidirectional_pinned"})), argument_error, "other than cpu");
}

constexpr gpu_uuid fake_card{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 255};

TEST(nvml, names_throttling_the_link_and_other_processes) {
  if (!std::filesystem::exists(RESTRIDE_FAKE_NVML)) GTEST_SKIP() << "the build tree is gone";
  const nvml_card card{fake_card, RESTRIDE_FAKE_NVML};
  probe_hardware seen;
  card.observe(seen);
  card.observe(seen);
  EXPECT_EQ(seen.throttling, (std::vector<std::string>{"power cap", "thermal slowdown"}));
  EXPECT_EQ(seen.link_generation, 4);
  EXPECT_EQ(seen.max_link_generation, std::nullopt);
  EXPECT_EQ(seen.link_width, 4);
  EXPECT_EQ(seen.max_link_width, 16);
  EXPECT_EQ(seen.other_processes, 1);

  device_facts facts;
  card.complete(facts);
  EXPECT_EQ(facts.memory_clock_mhz, 1215);
  EXPECT_EQ(facts.bus_width_bits, 5120);
}

TEST(nvml, adds_nothing_without_the_library_or_the_card) {
  probe_hardware seen;
  nvml_card{fake_card, "libnot-installed.so"}.observe(seen);
  nvml_card{gpu_uuid{}, RESTRIDE_FAKE_NVML}.observe(seen);
  nvml_card{std::nullopt, RESTRIDE_FAKE_NVML}.observe(seen);
  EXPECT_EQ(seen, probe_hardware{});
}

}  // namespace
}  // namespace restride::test
