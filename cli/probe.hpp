#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <restride/probe.hpp>

namespace restride::cli {

struct probe_request {
  std::optional<device> where;
  probe_options options;
  std::optional<std::string> baseline_path;
  std::optional<std::string> html_path;
  bool json = false;
};

std::vector<std::string> parse_test_names(std::string_view text);
std::vector<int> parse_widths(std::string_view text);

/// The tests' names and some examples, for `--help`.
std::string probe_help();

/// `restride probe`. It shows progress on standard error if that is a terminal.
probe_verdict run_probe(const probe_request& request, std::ostream& out);

}  // namespace restride::cli
