#include "cli/bench/table.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "cli/text.hpp"
#include "default_table.hpp"

namespace restride::cli::bench {

table::table(std::string_view text, std::string origin) : origin_{std::move(origin)} {
  int line_number = 0;
  for (const auto line : split(text, '\n')) {
    ++line_number;
    if (line.empty()) continue;
    const auto cells = split(line, '\t');
    if (header_.empty()) {
      header_.assign(cells.begin(), cells.end());
      continue;
    }
    rows_.push_back({line_number, {cells.begin(), cells.end()}});
    if (cells.size() != header_.size()) {
      refuse(rows_.back(), fmt::format("it has {} tab-separated cells, but the header has {}",
                                       cells.size(), header_.size()));
    }
  }
}

table table::load(const std::string& path) {
  std::ifstream file{path};
  std::string text;
  for (std::string line; std::getline(file, line);) text.append(line).push_back('\n');
  if (!file.eof()) {
    const std::string cause = std::generic_category().message(errno);
    throw io_error{fmt::format("bench: '{}' cannot be read: {}", path, cause)};
  }
  return {text, fmt::format("'{}'", path)};
}

table table::built_in() {
  return {default_table_text, "the built-in table"};
}

bool table::has_column(std::string_view name) const {
  return std::find(header_.begin(), header_.end(), name) != header_.end();
}

std::size_t table::column(std::string_view name) const {
  const auto found = std::find(header_.begin(), header_.end(), name);
  if (found == header_.end()) {
    throw argument_error{
        fmt::format("bench: {} has no column '{}' in its tab-separated header", origin_, name)};
  }
  return found - header_.begin();
}

void table::refuse(const row& culprit, std::string_view cause) const {
  throw argument_error{fmt::format("bench: line {} of {}: {}", culprit.line, origin_, cause)};
}

}  // namespace restride::cli::bench
