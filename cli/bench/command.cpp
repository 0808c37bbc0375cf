#include "cli/bench/command.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "cli/bench/copy_case.hpp"
#include "cli/bench/measure.hpp"
#include "cli/bench/random_table.hpp"
#include "cli/bench/report.hpp"
#include "cli/bench/stats_measure.hpp"
#include "cli/devices.hpp"
#include "cli/json.hpp"

namespace restride::cli::bench {
namespace {

table select_table(const request& wanted) {
  if (wanted.random_cases) return random_table(*wanted.random_cases, wanted.seed);
  return wanted.table_path ? table::load(*wanted.table_path) : table::built_in();
}

template <class Case>
std::vector<Case> select_cases(const request& wanted, const table& cases, std::vector<Case> jobs) {
  if (jobs.empty()) throw argument_error{fmt::format("bench: {} has no cases", cases.origin())};
  std::erase_if(jobs,
                [&](const auto& job) { return job.name.find(wanted.filter) == std::string::npos; });
  if (jobs.empty()) {
    throw argument_error{
        fmt::format("bench: no case in {} has '{}' in its name", cases.origin(), wanted.filter)};
  }
  return jobs;
}

template <class Case>
std::size_t widest_name(const std::vector<Case>& jobs) {
  std::size_t width = std::string_view{"case"}.size();
  for (const auto& job : jobs) width = std::max(width, job.name.size());
  return width;
}

template <class Bench, class Case>
case_result measure_case(Bench& bench, const Case& job, bool explain) {
  try {
    case_result result = bench.measure(job);
    // Only now, or planning it here would shorten the first call.
    if (explain) result.plan = bench.explain(job);
    return result;
  } catch (const error& problem) {
    throw error{fmt::format("bench: case {}: {}", job.name, problem.what())};
  }
}

void require_verified(const run_result& results) {
  std::string faults;
  for (const auto& result : results.cases) {
    if (result.fault) faults += fmt::format("\n  {}: {}", result.name, *result.fault);
  }
  if (!faults.empty()) throw error{"bench: verification failed" + faults};
}

template <class Bench, class Case>
void run_cases(const request& wanted, const std::vector<Case>& jobs, std::ostream& out) {
  const std::size_t name_width = widest_name(jobs);
  run_result results{chosen_or_best(wanted.where), {}};
  Bench bench{results.where, jobs};

  if (!wanted.json) print_heading(results.where, Bench::names, name_width, out);
  for (const auto& job : jobs) {
    results.cases.push_back(measure_case(bench, job, wanted.explain));
    if (!wanted.json) print_row(results.cases.back(), name_width, out);
  }
  if (wanted.json) {
    print_json(results, out);
  } else {
    print_summary(results, out);
  }
  require_verified(results);
}

}  // namespace

void run(const request& wanted, std::ostream& out) {
  const table cases = select_table(wanted);
  if (holds_statistics(cases)) {
    run_cases<stats_bench>(wanted, select_cases(wanted, cases, read_stats_cases(cases)), out);
  } else {
    run_cases<copy_bench>(wanted, select_cases(wanted, cases, read_copy_cases(cases)), out);
  }
}

}  // namespace restride::cli::bench
