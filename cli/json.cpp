#include "cli/json.hpp"

#include <cmath>
#include <ostream>

#include <nlohmann/json.hpp>

namespace restride::cli {
namespace {

using json = nlohmann::ordered_json;

/// JSON has no numbers that are not finite.
json number(double value) {
  if (std::isfinite(value)) return value;
  if (std::isnan(value)) return "nan";
  return value > 0 ? "inf" : "-inf";
}

void print(const json& object, std::ostream& out) {
  // Names come from drivers and from users' tables, and need not be UTF-8.
  out << object.dump(2, ' ', false, json::error_handler_t::replace) << '\n';
}

}  // namespace

void print_json(const std::vector<device>& devices, const absent_kinds& absent, device best,
                std::ostream& out) {
  json entries = json::array();
  for (const auto where : devices) {
    const device_info& info = where.info();
    entries.push_back({{"device", where.to_string()},
                       {"name", info.name},
                       {"platform", info.platform},
                       {"memory_bytes", info.memory_bytes},
                       {"max_allocation_bytes", info.max_allocation_bytes},
                       {"row_alignment", info.row_alignment},
                       {"compute_units", info.compute_units},
                       {"is_gpu", info.is_gpu},
                       {"has_float64", info.has_float64},
                       {"why_unusable", info.why_unusable}});
  }
  print({{"auto", best.to_string()}, {"devices", entries}, {"absent", absent}}, out);
}

void print_json(const bench::run_result& run, std::ostream& out) {
  json cases = json::array();
  for (const auto& result : run.cases) {
    cases.push_back({{"name", result.name},
                     {"seconds", number(result.seconds)},
                     {"gb_per_s", number(result.gb_per_s())},
                     {"ratio", number(result.ratio())},
                     {"verified", result.verified()},
                     {"first_call_seconds", number(result.first_call_seconds)},
                     {"repeat_call_seconds", number(result.repeat_call_seconds)}});
    if (!result.plan.empty()) cases.back()["plan"] = result.plan;
  }
  print({{"device", run.where.to_string()},
         {"device_name", run.where.info().name},
         {"geomean", number(run.geomean())},
         {"worst", number(run.worst().ratio())},
         {"cases", cases}},
        out);
}

}  // namespace restride::cli
