// Judging, reading and showing a report. h100.json is `restride probe --json` on a healthy H100.

#include <cmath>

#include <gtest/gtest.h>

#include <restride/error.hpp>
#include <restride/probe.hpp>

#include "probe/levels.hpp"
#include "support/files.hpp"
#include "support/refusal.hpp"

namespace restride::test {
namespace {

using enum probe_verdict;

probe_report h100() {
  static const probe_report recorded = probe_report::load(RESTRIDE_RECORDED_REPORT);
  return recorded;
}

/// With the tests whose names start with `prefix` this many times as fast.
probe_report scaled(probe_report report, std::string_view prefix, double factor,
                    double spread = 0.001) {
  for (probe_result& row : report.results) {
    if (!row.test.starts_with(prefix)) continue;
    row.seconds /= factor;
    row.spread = spread;
    if (row.gb_per_s) *row.gb_per_s *= factor;
  }
  return report;
}

probe_report without_peak(probe_report report) {
  report.hardware.peak_gb_per_s.reset();
  return report;
}

testing::AssertionResult is(const probe_report& report, probe_verdict verdict, const char* words) {
  std::string reasons;
  for (const std::string& reason : report.reasons) reasons += reason + '\n';
  if (report.verdict == verdict && reasons.find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << to_string(report.verdict) << ":\n" << reasons;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST(judge, weighs_dram_against_the_peak_and_the_noise) {
  EXPECT_TRUE(is(judge(h100()), healthy, "96% of the theoretical 3352.3"));
  EXPECT_TRUE(is(judge(scaled(h100(), "read_uncached", 0.5)), degraded, "read at"));
  EXPECT_TRUE(is(judge(scaled(h100(), "copy", 0.5)), degraded, "copied at"));
  EXPECT_TRUE(is(judge(scaled(h100(), "read_uncached", 1, 0.2)), inconclusive, "too noisy"));
  EXPECT_TRUE(is(judge(scaled(h100(), "read_uncached", 0.68, 0.2)), inconclusive, "too noisy"));
  EXPECT_TRUE(is(judge(scaled(h100(), "read_uncached", 0.3, 5)), degraded, "read at"));
}

TEST(judge, calls_dram_above_the_peak_a_fault_of_the_measurement) {
  const probe_report impossible = scaled(h100(), "write_linear", 1.2);
  EXPECT_TRUE(is(judge(impossible), inconclusive, "at fault: write_linear"));
  EXPECT_TRUE(is(judge(scaled(impossible, "copy", 0.1)), inconclusive, "above the theoretical"));
  EXPECT_TRUE(is(judge(scaled(h100(), "copy", NAN)), inconclusive, "not a number"));
  probe_report unchecked = h100();
  unchecked.results[5].verified = false;
  EXPECT_TRUE(is(judge(unchecked), inconclusive, "not verified"));
}

TEST(judge, is_inconclusive_with_no_basis) {
  EXPECT_TRUE(is(judge(without_peak(h100())), inconclusive, "no theoretical peak"));
  EXPECT_TRUE(is(judge({}), inconclusive, "baseline"));
  probe_report narrow = scaled(h100(), "", 0.5);
  std::erase_if(narrow.results, [](const probe_result& row) { return row.width != 1; });
  EXPECT_TRUE(is(judge(narrow), inconclusive, "DRAM is not judged"));
}

TEST(judge, names_a_bad_link) {
  probe_report narrow = scaled(scaled(h100(), "host_to", 0.25), "device_to", 0.25);
  EXPECT_TRUE(is(judge(narrow), degraded, "of the PCIe link's 63.0"));
  probe_report old = narrow;
  narrow.hardware.link_width = 4;
  EXPECT_TRUE(is(judge(narrow), degraded, "x4 of a possible x16"));
  old.hardware.link_generation = 3;
  EXPECT_TRUE(is(judge(old), degraded, "generation 3 of a possible 5"));
  std::erase_if(old.results, [](const probe_result& row) { return row.level == "link"; });
  EXPECT_EQ(judge(old).verdict, healthy) << "an idle link sleeps";

  probe_report bypassed = h100();
  bypassed.hardware.link_width = 1;
  EXPECT_TRUE(is(judge(bypassed), healthy, "some other way"));
}

TEST(judge, names_throttling_and_other_processes) {
  probe_report report = h100();
  report.hardware.throttling = {"power cap"};
  EXPECT_TRUE(is(judge(report), healthy, "power cap"));
  report.hardware.other_processes = 2;
  EXPECT_TRUE(is(judge(scaled(report, "copy", 0.4)), degraded, "2 other processes"));
  report.hardware.throttling = {"thermal slowdown"};
  EXPECT_TRUE(is(judge(report), degraded, "thermal slowdown"));
}

TEST(judge, compares_with_a_baseline) {
  const probe_report then = scaled(without_peak(h100()), "", 1);
  EXPECT_TRUE(is(judge(scaled(then, "", 0.95), then), healthy, "19 of 19 tests"));
  EXPECT_TRUE(is(judge(scaled(then, "triad", 0.8), then), degraded, "triad runs at 80%"));
  EXPECT_TRUE(is(judge(scaled(then, "latency", 0.5), then), degraded, "latency runs at 50%"));
  EXPECT_TRUE(is(judge(scaled(then, "triad", 0.8, 0.2), then), healthy, "noisy"));
  EXPECT_TRUE(is(judge(scaled(then, "", 0.8, 0.2), then), inconclusive, "noisy"));

  probe_report other = then;
  other.results.clear();
  EXPECT_TRUE(is(judge(h100(), other), inconclusive, "no result of the same"));
  other.hardware.name = "T4";
  EXPECT_TRUE(is(judge(h100(), other), inconclusive, "another device, T4"));
}

TEST(plateaus, of_an_h100_are_l1_l2_and_dram) {
  const auto found = detail::probing::find_plateaus(h100().results);
  ASSERT_EQ(found.size(), 3U);
  EXPECT_EQ(found[0].level + ' ' + found[1].level + ' ' + found[2].level, "L1 L2 DRAM");
  EXPECT_GE(found[1].to_bytes, 24 << 20);
  EXPECT_LE(found[1].to_bytes, 50 << 20);
  EXPECT_GT(found[1].gb_per_s, 1.5 * found[2].gb_per_s);
}

TEST(plateaus, are_not_found_on_a_slope) {
  probe_report report = h100();
  double speed = 1e6;
  for (probe_result& row : report.results) row.gb_per_s = speed *= 0.9;
  EXPECT_TRUE(detail::probing::find_plateaus(report.results).empty());
}

TEST(report, survives_json) {
  probe_report report = h100();
  report.hardware.name = "\"quoted\"\n\\ \u00e9";
  report.results[0].spread = INFINITY;
  EXPECT_EQ(probe_report::from_json(report.to_json()), report);
  EXPECT_EQ(probe_report::from_json(replaced(report.to_json(), "{", R"({"later": [1],)")), report);
}

TEST(report, says_where_its_text_is_damaged) {
  const std::string good = h100().to_json();
  const auto with = [&](const char* from, const char* to) {
    return probe_report::from_json(replaced(good, from, to));
  };
  EXPECT_REFUSED(probe_report::from_json(good.substr(0, 900)), argument_error, "JSON at byte");
  EXPECT_REFUSED(probe_report::from_json("[]"), argument_error, "not an object");
  EXPECT_REFUSED(probe_report::from_json(std::string(100'000, '[')), argument_error,
                 "stops being JSON");
  EXPECT_REFUSED(with("\"version\": 1", "\"version\": 2"), argument_error, "version 2");
  EXPECT_REFUSED(with("\"results\"", "\"cases\""), argument_error, "results is missing");
  EXPECT_REFUSED(with("\"seconds\": ", "\"seconds\": -"), argument_error, "results[0].seconds");
  EXPECT_REFUSED(with("\"width\": 1", "\"width\": 1e999"), argument_error, "too large");
  EXPECT_REFUSED(with("\"width\": 1", "\"width\": 9999999999"), argument_error, "not a count");
  EXPECT_REFUSED(with("\"healthy\"", "\"fine\""), argument_error, "not a verdict");
  scratch_folder folder;
  EXPECT_REFUSED(probe_report::load(folder.write("old.json", "")), io_error, "old.json");
}

TEST(report, keeps_outside_text_as_text) {
  const std::string markup = "<script>\"'&\x1b[2J";
  probe_report report = h100();
  report.device = report.hardware.name = report.hardware.platform = markup;
  report.reasons = {markup};
  report.plateaus[0].level = markup;
  report.results[0].level = report.results[0].counting = report.results[0].test = markup;
  const std::string page = report.to_html();
  EXPECT_EQ(page.find("<script"), std::string::npos);
  EXPECT_NE(page.find("&#60;script&#62;&#34;&#39;&#38;"), std::string::npos);
  EXPECT_EQ(report.to_table().find('\x1b'), std::string::npos);
}

TEST(report, plots_only_what_can_be_plotted) {
  const auto plots = [](const probe_report& report) {
    const std::string page = report.to_html();
    EXPECT_EQ(page.substr(0, page.find("<table")).find("nan"), std::string::npos);
    int count = 0;
    for (auto at = page.find("<svg"); at != page.npos; at = page.find("<svg", at + 1)) ++count;
    return count;
  };
  EXPECT_EQ(plots(h100()), 4);
  EXPECT_EQ(plots(scaled(h100(), "stride", NAN)), 3);
  probe_report one = h100();
  one.results.resize(1);
  EXPECT_EQ(plots(one), 1);
  EXPECT_EQ(plots({}), 0);
}

TEST(ProbeReport, MayHaveAnyNumberOfUnknownKeysAtAnyDepth) {
  std::string extra = R"({"deep": )" + std::string(100'000, '[') + std::string(100'000, ']');
  for (int key = 0; key < 20'000; ++key) extra += R"(, "k)" + std::to_string(key) + R"(": {})";
  const std::string text = h100().to_json();
  EXPECT_EQ(probe_report::from_json(extra + ',' + text.substr(1)).to_json(), text);
}

}  // namespace
}  // namespace restride::test
