#include "cli/stats_report.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <ostream>
#include <string>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include <restride/error.hpp>

namespace restride::cli {
namespace {

using table_row = std::array<std::string, 7>;

[[noreturn]] void throw_errno() {
  throw io_error{"stats: the results cannot be kept in a temporary file: " +
                 std::generic_category().message(errno)};
}

std::string index_name(const dims& shape, std::int64_t result) {
  if (shape.empty()) return "all";
  std::string name;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    name.insert(0, fmt::format("{}{}", axis == 0 ? "" : ",", result % shape[axis]));
    result /= shape[axis];
  }
  return name;
}

/// The fewest digits that give the same bits. JSON has no numbers that are not finite.
std::string json_number(double value) {
  if (std::isnan(value)) return R"("nan")";
  if (std::isinf(value)) return value > 0 ? R"("inf")" : R"("-inf")";
  const std::string digits = fmt::format("{}", value);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

}  // namespace

void stats_report::append(const statistics& next) {
  if (!latest_.empty()) {
    if (!earlier_) earlier_.reset(std::tmpfile());
    if (!earlier_ ||
        std::fwrite(latest_.data(), sizeof(result), latest_.size(), earlier_.get()) <
            latest_.size() ||
        std::fflush(earlier_.get()) != 0) {
      throw_errno();
    }
  }
  latest_.resize(next.count.size());
  for (std::size_t i = 0; i < latest_.size(); ++i) {
    latest_[i] = {next.count[i], next.mean[i], next.var[i], next.std[i], next.min[i], next.max[i]};
  }
}

void stats_report::for_each(const std::function<void(std::int64_t, const result&)>& visit) const {
  std::int64_t index = 0;
  if (earlier_) {
    if (std::fseek(earlier_.get(), 0, SEEK_SET) != 0) throw_errno();
    for (result one{}; std::fread(&one, sizeof one, 1, earlier_.get()) == 1;) visit(index++, one);
    if (std::ferror(earlier_.get()) != 0) throw_errno();
  }
  for (const result& one : latest_) visit(index++, one);
}

void stats_report::print_table(std::ostream& out) const {
  // Rows are made twice, since there may be too many to keep.
  const auto each_row = [&](const std::function<void(const table_row&)>& visit) {
    const auto cell = [](double value) { return fmt::format("{:.9g}", value); };
    visit({"index", "count", "mean", "std", "var", "min", "max"});
    for_each([&](std::int64_t index, const result& one) {
      visit({index_name(shape_, index), std::to_string(one.count), cell(one.mean), cell(one.std),
             cell(one.var), cell(one.min), cell(one.max)});
    });
  };
  std::array<std::size_t, std::tuple_size_v<table_row>> widths{};
  each_row([&](const table_row& cells) {
    for (std::size_t c = 0; c < cells.size(); ++c) widths[c] = std::max(widths[c], cells[c].size());
  });
  each_row([&](const table_row& cells) {
    out << fmt::format("{:<{}}", cells[0], widths[0]);
    for (std::size_t c = 1; c < cells.size(); ++c) {
      out << fmt::format("  {:>{}}", cells[c], widths[c]);
    }
    out << '\n';
  });
}

void stats_report::print_json(std::ostream& out) const {
  const auto separator = [](std::int64_t index) { return index == 0 ? "" : ", "; };
  out << "{\n  \"shape\": [";
  for (int axis = 0; axis < shape_.size(); ++axis) out << separator(axis) << shape_[axis];
  out << "],\n  \"count\": [";
  for_each([&](std::int64_t index, const result& one) { out << separator(index) << one.count; });
  for (const auto& field : {std::pair{"mean", &result::mean},
                            {"var", &result::var},
                            {"std", &result::std},
                            {"min", &result::min},
                            {"max", &result::max}}) {
    out << "],\n  \"" << field.first << "\": [";
    for_each([&](std::int64_t index, const result& one) {
      out << separator(index) << json_number(one.*field.second);
    });
  }
  out << "]\n}\n";
}

}  // namespace restride::cli
