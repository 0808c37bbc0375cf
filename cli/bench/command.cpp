#include "cli/bench/command.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "cli/bench/copy_case.hpp"
#include "cli/bench/measure.hpp"
#include "cli/bench/random_table.hpp"
#include "cli/bench/report.hpp"
#include "cli/devices.hpp"
#include "cli/json.hpp"

namespace restride::cli::bench {
namespace {

table select_table(const request& wanted) {
  if (wanted.random_cases) return random_table(*wanted.random_cases, wanted.seed);
  return wanted.table_path ? table::load(*wanted.table_path) : table::built_in();
}

std::vector<copy_case> select_cases(const request& wanted) {
  const table cases = select_table(wanted);
  auto jobs = read_copy_cases(cases);
  if (jobs.empty()) throw argument_error{fmt::format("bench: {} has no cases", cases.origin())};
  std::erase_if(jobs,
                [&](const auto& job) { return job.name.find(wanted.filter) == std::string::npos; });
  if (jobs.empty()) {
    throw argument_error{
        fmt::format("bench: no case in {} has '{}' in its name", cases.origin(), wanted.filter)};
  }
  return jobs;
}

std::size_t widest_name(const std::vector<copy_case>& jobs) {
  std::size_t width = std::string_view{"case"}.size();
  for (const auto& job : jobs) width = std::max(width, job.name.size());
  return width;
}

case_result measure_case(copy_bench& bench, const copy_case& job, bool explain) {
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

}  // namespace

void run(const request& wanted, std::ostream& out) {
  const auto jobs = select_cases(wanted);
  const std::size_t name_width = widest_name(jobs);
  run_result results{chosen_or_best(wanted.where), {}};
  copy_bench bench{results.where, jobs};

  if (!wanted.json) print_heading(results.where, name_width, out);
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

}  // namespace restride::cli::bench
