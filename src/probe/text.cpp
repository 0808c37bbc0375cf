#include "probe/text.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

namespace restride::detail::probing {
namespace {

std::string link_text(const probe_hardware& hardware) {
  const auto link = [](int generation, int width) {
    return fmt::format("PCIe {} x{}", generation, width);
  };
  std::string text = link(*hardware.link_generation, *hardware.link_width);
  if (hardware.max_link_generation && hardware.max_link_width) {
    const std::string best = link(*hardware.max_link_generation, *hardware.max_link_width);
    if (best != text) text += ", of a possible " + best;
  }
  return text;
}

// Outside text must not steer a terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return text;
}

std::string results_table(const std::vector<probe_result>& results) {
  std::vector<std::vector<std::string>> lines(1);
  for (const column& next : result_columns) lines.front().emplace_back(next.title);
  for (const probe_result& row : results) lines.push_back(cells_of(row));
  std::vector<std::size_t> widths(std::size(result_columns));
  for (const auto& cells : lines) {
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string table;
  for (const auto& cells : lines) {
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(widths[i] - cells[i].size(), ' ');
      line += (result_columns[i].is_number ? padding + cells[i] : cells[i] + padding) + "  ";
    }
    table += printable(line.substr(0, line.find_last_not_of(' ') + 1)) + '\n';
  }
  return table;
}

}  // namespace

std::string size_text(std::int64_t bytes) {
  constexpr const char* units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  int unit = 0;
  for (; amount >= 1023.5; ++unit) amount /= 1024;
  return fmt::format("{:.{}g} {}", amount, amount >= 999.5 ? 4 : 3, units[unit]);
}

std::string time_text(double seconds) {
  constexpr const char* units[] = {"s", "ms", "us", "ns"};
  int unit = 0;
  for (; seconds < 1 && unit < 3; ++unit) seconds *= 1000;
  return fmt::format("{:.{}f} {}", seconds, seconds < 10 ? 2 : 1, units[unit]);
}

std::string speed_text(double gb_per_s) {
  return fmt::format("{:.{}f}", gb_per_s, gb_per_s < 10 ? 2 : 1);
}

std::string joined(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : ", ") + item;
  return text;
}

std::vector<std::pair<std::string, std::string>> summary_of(const probe_report& report) {
  const probe_hardware& hardware = report.hardware;
  std::vector<std::pair<std::string, std::string>> lines;
  lines.emplace_back("device",
                     fmt::format("{}: {} ({})", report.device, hardware.name, hardware.platform));
  std::vector<std::string> caches;
  caches.reserve(hardware.cache_bytes.size());
  for (const std::int64_t bytes : hardware.cache_bytes) {
    caches.push_back(fmt::format("L{} {}", caches.size() + 1, size_text(bytes)));
  }
  if (!caches.empty()) lines.emplace_back("caches", joined(caches));
  if (hardware.peak_gb_per_s && hardware.memory_clock_mhz && hardware.bus_width_bits) {
    lines.emplace_back("peak", fmt::format("{} GB/s in theory, from {:.0f} MHz and {} bits",
                                           speed_text(*hardware.peak_gb_per_s),
                                           *hardware.memory_clock_mhz, *hardware.bus_width_bits));
  }
  if (hardware.link_generation && hardware.link_width) {
    lines.emplace_back("link", link_text(hardware));
  }
  for (const probe_plateau& plateau : report.plateaus) {
    lines.emplace_back(
        "plateau",
        fmt::format("{}: {} GB/s from {} to {}", plateau.level, speed_text(plateau.gb_per_s),
                    size_text(plateau.from_bytes), size_text(plateau.to_bytes)));
  }
  lines.emplace_back(
      "time", fmt::format("{}, of which {} is set-up and checking", time_text(report.total_seconds),
                          time_text(report.setup_seconds)));
  return lines;
}

std::vector<std::string> cells_of(const probe_result& row) {
  const std::string none = "-";
  return {row.test,
          row.width ? std::to_string(*row.width) : none,
          row.footprint_bytes ? size_text(*row.footprint_bytes) : none,
          row.stride_bytes ? size_text(*row.stride_bytes) : none,
          row.level.value_or(none),
          row.gb_per_s ? speed_text(*row.gb_per_s) : none,
          time_text(row.seconds),
          fmt::format("{:.1f}%", 100 * row.spread),
          time_text(row.setup_seconds),
          row.counting.value_or(none)};
}

}  // namespace restride::detail::probing

namespace restride {

std::string_view to_string(probe_verdict verdict) {
  if (verdict == probe_verdict::healthy) return "healthy";
  return verdict == probe_verdict::degraded ? "degraded" : "inconclusive";
}

// The verdict comes last, where it is still on the screen.
std::string probe_report::to_table() const {
  using namespace detail::probing;
  std::string text = results_table(results) + '\n';
  for (const auto& [label, line] : summary_of(*this)) {
    text += fmt::format("{:<9}{}\n", label, printable(line));
  }
  text += fmt::format("\nverdict  {}\n", to_string(verdict));
  for (const std::string& reason : reasons) text += fmt::format("  - {}\n", printable(reason));
  return text;
}

}  // namespace restride
