#pragma once

// The words and numbers that the table and the page share.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <restride/probe.hpp>

namespace restride::detail::probing {

std::string size_text(std::int64_t bytes);
std::string time_text(double seconds);
std::string speed_text(double gb_per_s);
std::string joined(const std::vector<std::string>& items);

/// Labelled lines on the device and its headline figures.
std::vector<std::pair<std::string, std::string>> summary_of(const probe_report& report);

struct column {
  const char* title;
  bool is_number;
};
inline constexpr column result_columns[] = {
    {"test", false}, {"width", true}, {"footprint", true}, {"stride", true}, {"level", false},
    {"GB/s", true},  {"time", true},  {"spread", true},    {"set-up", true}, {"bytes", false},
};
/// One for each of `result_columns`.
std::vector<std::string> cells_of(const probe_result& row);

}  // namespace restride::detail::probing
