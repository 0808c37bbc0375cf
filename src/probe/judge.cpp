// Turns measurements into a verdict. Each check files findings, and the gravest of them decides.

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include <restride/probe.hpp>

#include "probe/levels.hpp"
#include "probe/text.hpp"
#include "probe/throttling.hpp"

namespace restride {
namespace {

using namespace detail::probing;

// An H100 reads at 95% of its peak and copies at 90%. The limits leave room for memory that keeps
// its error-correcting codes in line, which takes up to an eighth.
constexpr double least_read_share = 0.70;
constexpr double least_copy_share = 0.60;
// Packet headers take a tenth or more, and memory on another socket can halve the rest.
constexpr double least_link_share = 0.35;
constexpr double most_spread = 0.10;
// Noise widens a limit by this much at most, so that it cannot excuse any figure at all.
constexpr double most_allowance = 0.25;
constexpr double baseline_tolerance = 0.10;
constexpr double host_bound_baseline_tolerance = 0.30;

/// Gravest first. A fault of the measurement voids even a problem.
enum class gravity : std::uint8_t { fault, problem, doubt, normal, remark };

struct finding {
  gravity weight;
  std::string text;
};
using findings = std::vector<finding>;

std::string percent(double share) {
  return fmt::format("{:.0f}%", 100 * share);
}

template <class Predicate>
const probe_result* fastest(const probe_report& report, Predicate matches) {
  const probe_result* best = nullptr;
  for (const probe_result& row : report.results) {
    if (row.gb_per_s && matches(row) && (best == nullptr || row.gb_per_s > best->gb_per_s)) {
      best = &row;
    }
  }
  return best;
}

gravity weigh(double share, double least, double spread) {
  if (share * (1 + std::min(spread, most_allowance)) < least) return gravity::problem;
  return share < least || spread > most_spread ? gravity::doubt : gravity::normal;
}

void judge_share(const char* what, const probe_result& row, const char* limit_name, double limit,
                 double least, findings& found) {
  const double share = *row.gb_per_s / limit;
  const gravity weight = weigh(share, least, row.spread);
  std::string text = fmt::format("{} {} GB/s, {} of {} {} GB/s; {} or more is normal", what,
                                 speed_text(*row.gb_per_s), percent(share), limit_name,
                                 speed_text(limit), percent(least));
  if (weight == gravity::doubt) {
    text += fmt::format(", but the samples spread by {}, too noisy to judge", percent(row.spread));
  }
  found.push_back({weight, std::move(text)});
}

void judge_measurement(const probe_report& report, findings& found) {
  for (const probe_result& row : report.results) {
    if (!row.verified || !std::isfinite(row.seconds + row.spread + row.gb_per_s.value_or(0))) {
      found.push_back({gravity::fault, fmt::format("the measurement is at fault: {} has a result "
                                                   "that is not verified or not a number",
                                                   row.test)});
      return;
    }
  }
  const auto peak = report.hardware.peak_gb_per_s;
  const auto* best = fastest(report, [](const probe_result& row) { return row.level == "DRAM"; });
  if (peak && best != nullptr && best->gb_per_s > peak) {
    found.push_back(
        {gravity::fault,
         fmt::format("the measurement is at fault: {} shows {} GB/s from DRAM, above the "
                     "theoretical peak of {} GB/s",
                     best->test, speed_text(*best->gb_per_s), speed_text(*peak))});
  }
}

void judge_memory(const probe_report& report, findings& found) {
  const auto peak = report.hardware.peak_gb_per_s;
  // Other widths fall short of the peak on a healthy card.
  const auto streams = [](const probe_result& row) {
    return row.level == "DRAM" && row.width.value_or(4) == 4;
  };
  const auto* read = fastest(
      report, [&](const probe_result& row) { return streams(row) && row.test == "read_uncached"; });
  const auto* copy =
      fastest(report, [&](const probe_result& row) { return streams(row) && row.test == "copy"; });
  if (!peak) {
    found.push_back({gravity::remark,
                     "the device does not tell its memory clock and bus width, so there is no "
                     "theoretical peak to judge by"});
  } else if (read == nullptr && copy == nullptr) {
    found.push_back({gravity::remark,
                     "DRAM is not judged: that takes read_uncached or copy at width 4, over at "
                     "least four times the last cache"});
  }
  if (peak && read != nullptr) {
    judge_share("DRAM is read at", *read, "the theoretical", *peak, least_read_share, found);
  }
  if (peak && copy != nullptr) {
    judge_share("DRAM is copied at", *copy, "the theoretical", *peak, least_copy_share, found);
  }
}

// One way, after the line's encoding.
double link_gb_per_s(int generation, int width) {
  const double lane = generation <= 2 ? 0.25 * generation : std::exp2(generation - 3.0) * 128 / 130;
  return lane * width;
}

void judge_link(const probe_report& report, findings& found) {
  const probe_hardware& link = report.hardware;
  if (link.link_generation <= 0 || link.link_width <= 0) return;
  const double limit = link_gb_per_s(*link.link_generation, *link.link_width);
  const auto* best = fastest(report, [](const probe_result& row) {
    return row.test == "host_to_device_pinned" || row.test == "device_to_host_pinned";
  });
  if (best != nullptr && *best->gb_per_s > limit) {
    found.push_back({gravity::remark,
                     "transfers are faster than the PCIe link that the driver reports, so they "
                     "take some other way, which is not judged"});
    return;
  }
  // Without transfers the link may only have been asleep.
  const gravity weight = best != nullptr ? gravity::problem : gravity::remark;
  if (link.link_width < link.max_link_width) {
    found.push_back({weight, fmt::format("the PCIe link is narrow: x{} of a possible x{}",
                                         *link.link_width, *link.max_link_width)});
  }
  if (best == nullptr) return;
  if (link.link_generation < link.max_link_generation) {
    found.push_back({weight, fmt::format("the PCIe link runs at generation {} of a possible {}",
                                         *link.link_generation, *link.max_link_generation)});
  }
  // A small transfer is mostly its latency.
  if (best->bytes.value_or(0) < std::int64_t{16} << 20) return;
  judge_share("pinned memory is transferred at", *best, "the PCIe link's", limit, least_link_share,
              found);
  // A good link says nothing of the memory, and a busy host is no reason to doubt the card.
  if (found.back().weight != gravity::problem) found.back().weight = gravity::remark;
}

void judge_surroundings(const probe_hardware& hardware, findings& found) {
  for (const std::string& name : hardware.throttling) {
    const auto* cause = std::ranges::find(throttle_causes, name, &throttle_cause::name);
    const bool is_fault = cause != std::end(throttle_causes) && cause->is_fault;
    found.push_back({is_fault ? gravity::problem : gravity::remark,
                     fmt::format("the clocks were throttled during the run: {}", name)});
  }
  if (hardware.other_processes > 0) {
    const int count = *hardware.other_processes;
    found.push_back(
        {gravity::remark, fmt::format("{} using the device, and may have taken some of its time",
                                      count == 1 ? "another process was"
                                                 : fmt::format("{} other processes were", count))});
  }
}

struct comparison {
  std::vector<double> ratios;  ///< Of speeds, now over then.
  std::vector<double> spreads;
};

std::map<std::string, comparison> compare(const probe_report& report,
                                          const probe_report& baseline) {
  std::map<std::string, comparison> by_test;
  for (const probe_result& now : report.results) {
    const auto then = std::ranges::find_if(baseline.results, [&](const probe_result& row) {
      return row.verified && row.test == now.test && row.width == now.width &&
             row.footprint_bytes == now.footprint_bytes && row.stride_bytes == now.stride_bytes;
    });
    if (then == baseline.results.end()) continue;
    const double ratio = now.gb_per_s && then->gb_per_s ? *now.gb_per_s / *then->gb_per_s
                                                        : then->seconds / now.seconds;
    if (!std::isfinite(ratio + now.spread + then->spread)) continue;
    by_test[now.test].ratios.push_back(ratio);
    by_test[now.test].spreads.push_back(std::max(now.spread, then->spread));
  }
  return by_test;
}

// Each test is judged by its median row, since among a hundred rows some always stray.
void judge_baseline(const probe_report& report, const probe_report& baseline, findings& found) {
  if (!baseline.hardware.name.empty() && baseline.hardware.name != report.hardware.name) {
    found.push_back({gravity::doubt,
                     fmt::format("the baseline is of another device, {}", baseline.hardware.name)});
    return;
  }
  const auto by_test = compare(report, baseline);
  if (by_test.empty()) {
    found.push_back(
        {gravity::doubt, "the baseline has no result of the same test, width and footprint"});
    return;
  }
  std::vector<double> ratios;
  std::vector<std::string> unclear;
  bool is_slower = false;
  for (const auto& [test, rows] : by_test) {
    const bool is_host_bound = test == "launch_latency" || test.ends_with("pageable");
    const double least = 1 - (is_host_bound ? host_bound_baseline_tolerance : baseline_tolerance);
    const double ratio = quantile(rows.ratios, 0.5);
    const gravity weight = weigh(ratio, least, quantile(rows.spreads, 0.5));
    if (weight == gravity::problem) {
      found.push_back(
          {weight, fmt::format("{} runs at {} of the baseline's speed", test, percent(ratio))});
      is_slower = true;
    } else if (weight == gravity::doubt) {
      unclear.push_back(test);
    } else {
      ratios.push_back(ratio);
    }
  }
  if (!unclear.empty()) {
    found.push_back({unclear.size() >= ratios.size() ? gravity::doubt : gravity::remark,
                     "too noisy to compare with the baseline: " + joined(unclear)});
  }
  if (!ratios.empty()) {
    found.push_back({gravity::normal,
                     fmt::format("{} of {} tests {}keep up with the baseline, at a median {} of "
                                 "its speed",
                                 ratios.size(), by_test.size(), is_slower ? "still " : "",
                                 percent(quantile(ratios, 0.5)))});
  }
}

}  // namespace

probe_report judge(probe_report report, const std::optional<probe_report>& baseline) {
  findings found;
  judge_measurement(report, found);
  if (found.empty()) {
    judge_memory(report, found);
    judge_link(report, found);
    if (baseline) judge_baseline(report, *baseline, found);
  }
  judge_surroundings(report.hardware, found);
  std::ranges::stable_sort(found, {}, &finding::weight);

  const gravity gravest = found.front().weight;
  if (gravest == gravity::remark) {
    found.push_back({gravity::remark, "a saved report, given as the baseline, would be a basis"});
  }
  report.verdict = gravest == gravity::problem  ? probe_verdict::degraded
                   : gravest == gravity::normal ? probe_verdict::healthy
                                                : probe_verdict::inconclusive;
  report.reasons.clear();
  for (finding& next : found) report.reasons.push_back(std::move(next.text));
  return report;
}

}  // namespace restride
