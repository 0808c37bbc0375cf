#include "cli/stats_report.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <ostream>
#include <string>
#include <utility>

#include <fmt/core.h>

#include <restride/files.hpp>

namespace restride::cli {
namespace {

using table_row = std::array<std::string, 7>;

struct result {
  std::int64_t count;
  double mean, var, std, min, max;
};

void for_each(stats_spool& tiles, const std::function<void(std::int64_t, const result&)>& visit) {
  std::int64_t index = 0;
  tiles.rewind();
  while (const auto next = tiles.read()) {
    for (std::size_t i = 0; i < next->count.size(); ++i) {
      visit(index++, {next->count[i], next->mean[i], next->var[i], next->std[i], next->min[i],
                      next->max[i]});
    }
  }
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

constexpr std::array real_fields{
    std::pair{"mean", &statistics::mean}, std::pair{"var", &statistics::var},
    std::pair{"std", &statistics::std}, std::pair{"min", &statistics::min},
    std::pair{"max", &statistics::max}};

/// The tile that is in hand. Reading goes forward, and starts again if it must.
struct spool_cursor {
  stats_spool& tiles;
  std::optional<statistics> tile{};
  std::int64_t first = 0;

  /// Gives its place in the tile.
  std::int64_t seek(std::int64_t index) {
    if (!tile || index < first) {
      tiles.rewind();
      tile = tiles.read();
      first = 0;
    }
    for (; index - first >= std::ssize(tile.value().count); tile = tiles.read())
      first += std::ssize(tile->count);
    return index - first;
  }
};

/// One field, as a flat array.
template <class Number>
class spooled_field final : public sliceable {
 public:
  spooled_field(spool_cursor& cursor, std::vector<Number> statistics::* field, std::int64_t count)
      : sliceable{{}, dtype::of<Number>(), {count}}, cursor_{cursor}, field_{field} {}

 private:
  [[nodiscard]] any_const_view read_slices(const slices& box, block_buffer& buffer) const override {
    const any_view all = buffer.take(whole().dtype(), box.count);
    for (std::int64_t i = 0; i < box.count[0]; ++i) {
      const std::int64_t place = cursor_.seek(box.first[0] + i * box.step[0]);
      static_cast<Number*>(all.data())[i] = (cursor_.tile.value().*field_)[place];
    }
    return all;
  }

  spool_cursor& cursor_;
  std::vector<Number> statistics::* field_;
};

}  // namespace

void save_stats(const dims& shape, stats_spool& tiles, const std::string& path,
                std::int64_t memory) {
  spool_cursor cursor{tiles};
  std::vector<saved_array> arrays;
  const auto add = [&]<class Number>(const char* name, std::vector<Number> statistics::* field) {
    const auto store =
        std::make_shared<spooled_field<Number>>(cursor, field, layout{dtype::uint8, shape}.size());
    arrays.push_back({.name = name, .source = {store, store->whole()}, .shape = shape});
  };
  add("count", &statistics::count);
  for (const auto& [name, field] : real_fields) add(name, field);
  save(stream{device::cpu()}, arrays, path, {.blocks = {memory}});
}

void print_stats_table(const dims& shape, stats_spool& tiles, std::ostream& out) {
  // Rows are made twice, since there may be too many to keep.
  const auto each_row = [&](const std::function<void(const table_row&)>& visit) {
    const auto cell = [](double value) { return fmt::format("{:.9g}", value); };
    visit({"index", "count", "mean", "std", "var", "min", "max"});
    for_each(tiles, [&](std::int64_t index, const result& one) {
      visit({index_name(shape, index), std::to_string(one.count), cell(one.mean), cell(one.std),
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

void print_stats_json(const dims& shape, stats_spool& tiles, std::ostream& out) {
  const auto separator = [](std::int64_t index) { return index == 0 ? "" : ", "; };
  out << "{\n  \"shape\": [";
  for (int axis = 0; axis < shape.size(); ++axis) out << separator(axis) << shape[axis];
  out << "],\n  \"count\": [";
  for_each(tiles,
           [&](std::int64_t index, const result& one) { out << separator(index) << one.count; });
  for (const auto& field : {std::pair{"mean", &result::mean},
                            {"var", &result::var},
                            {"std", &result::std},
                            {"min", &result::min},
                            {"max", &result::max}}) {
    out << "],\n  \"" << field.first << "\": [";
    for_each(tiles, [&](std::int64_t index, const result& one) {
      out << separator(index) << json_number(one.*field.second);
    });
  }
  out << "]\n}\n";
}

}  // namespace restride::cli
