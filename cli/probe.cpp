#include "cli/probe.hpp"

#include <unistd.h>

#include <cstdio>
#include <memory>
#include <ostream>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "cli/devices.hpp"
#include "cli/text.hpp"

namespace restride::cli {
namespace {

/// One line of the terminal, which is blank again afterwards.
class progress_line {
 public:
  progress_line() = default;
  progress_line(const progress_line&) = delete;
  progress_line& operator=(const progress_line&) = delete;
  ~progress_line() { show(""); }

  void show(const std::string& text) const {
    if (is_terminal_) std::fprintf(stderr, "\r%-48s\r", text.c_str());
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
};

probe_report probe_with_progress(device where, probe_options options) {
  const progress_line line;
  options.progress = [&line](int done, int total, std::string_view test) {
    line.show(fmt::format(" [{}/{}] {}", done + 1, total, test));
  };
  return probe(where, options);
}

// The commonest mistakes are caught before the wait.
void check_page_path(const std::filesystem::path& path) {
  std::error_code ignored;
  if (path.empty() || is_directory(path, ignored)) {
    throw io_error{fmt::format("probe: '{}' cannot be written: it names no file", path.string())};
  }
  if (path.has_parent_path() && !is_directory(path.parent_path(), ignored)) {
    throw io_error{fmt::format("probe: '{}' cannot be written: there is no directory '{}'",
                               path.string(), path.parent_path().string())};
  }
}

}  // namespace

std::vector<std::string> parse_test_names(std::string_view text) {
  const auto names = split_list(text);
  return {names.begin(), names.end()};
}

std::vector<int> parse_widths(std::string_view text) {
  std::vector<int> widths;
  for (const std::string_view item : split_list(text)) {
    const std::int64_t width = parse_integer(item);
    if (width != static_cast<int>(width)) {
      throw argument_error{fmt::format("'{}' is not a width", item)};
    }
    widths.push_back(static_cast<int>(width));
  }
  return widths;
}

std::string probe_help() {
  constexpr std::size_t columns = 80;
  std::string text;
  std::string line = "Tests:";
  for (const std::string& name : probe_tests()) {
    if (line.size() + name.size() >= columns) {
      text += line + '\n';
      line.assign(1, ' ');
    }
    line += ' ' + name;
  }
  return text + line + R"(

The verdict is healthy, degraded (exit status 3) or inconclusive.

Examples:
  restride probe --html report.html
  restride probe --tests read_uncached,copy --widths 4 --size 1G
  restride probe --json > old.json
  restride probe --baseline old.json)";
}

probe_verdict run_probe(const probe_request& request, std::ostream& out) {
  probe_options options = request.options;
  if (request.baseline_path) options.baseline = probe_report::load(*request.baseline_path);
  if (request.html_path) check_page_path(*request.html_path);
  const probe_report report = probe_with_progress(chosen_or_best(request.where), options);
  // This comes first, so that a page that cannot be saved does not lose the measurements.
  out << (request.json ? report.to_json() : report.to_table()) << std::flush;
  if (request.html_path) report.save_html(*request.html_path);
  return report.verdict;
}

}  // namespace restride::cli
