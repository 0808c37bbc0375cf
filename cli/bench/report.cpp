#include "cli/bench/report.hpp"

#include <ostream>
#include <string>
#include <string_view>

#include <fmt/core.h>

namespace restride::cli::bench {
namespace {

constexpr auto row_format = "{:<{}}  {:>7}  {:>9}  {:>7}  {:>6}  {:>10}  {:>11}  {}\n";

std::string duration(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.1f} us", seconds * 1e6);
  if (seconds < 1) return fmt::format("{:.2f} ms", seconds * 1e3);
  return fmt::format("{:.2f} s", seconds);
}

void print_indented(std::string_view text, std::ostream& out) {
  while (!text.empty()) {
    const auto line = text.substr(0, text.find('\n'));
    out << "    " << line << '\n';
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
}

}  // namespace

void print_heading(device where, operation_names names, std::size_t name_width, std::ostream& out) {
  out << fmt::format("{}: {}\n", where.to_string(), where.info().name)
      << fmt::format("A ratio of 1 is {} speed. A call's time is the host's, {} {}.\n\n",
                     names.baseline, where.is_cpu() ? "and here holds the whole" : "to queue the",
                     names.operation)
      << fmt::format(row_format, "case", name_width, "MB", "time", "GB/s", "ratio", "first call",
                     "repeat call", "verified");
}

void print_row(const case_result& result, std::size_t name_width, std::ostream& out) {
  out << fmt::format(row_format, result.name, name_width,
                     fmt::format("{:.1f}", static_cast<double>(result.traffic_bytes) / 1e6),
                     duration(result.seconds), fmt::format("{:.1f}", result.gb_per_s()),
                     fmt::format("{:.3f}", result.ratio()), duration(result.first_call_seconds),
                     duration(result.repeat_call_seconds), result.verified() ? "yes" : "NO");
  print_indented(result.plan, out);
  out.flush();
}

void print_summary(const run_result& run, std::ostream& out) {
  out << fmt::format("\n{} case{}: geomean {:.3f}, worst {:.3f} ({})\n", run.cases.size(),
                     run.cases.size() == 1 ? "" : "s", run.geomean(), run.worst().ratio(),
                     run.worst().name);
}

}  // namespace restride::cli::bench
