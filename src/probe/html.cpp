// The report as one page. It has no script, and every string of the report goes through `escaped`.

#include <fmt/core.h>

#include <restride/probe.hpp>

#include "io/file.hpp"
#include "probe/plot.hpp"
#include "probe/text.hpp"

namespace restride {
namespace {

using namespace detail::probing;

constexpr const char* style = R"(
:root { color-scheme: light dark; --ink: #1c2330; --soft: #5a6475; --rule: #dfe3ea; --paper: #fff; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6e9ef; --soft: #a3acbb; --rule: #343b48; --paper: #161a21; }
}
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
       max-width: 1120px; margin: 24px auto; padding: 0 20px; overflow-wrap: anywhere; }
h1 { font-size: 24px; margin: 0 0 14px; }
h2 { font-size: 18px; margin: 24px 0 8px; }
.verdict { border-left: 6px solid var(--tone); padding: 2px 16px; }
.verdict strong { color: var(--tone); font-size: 20px; }
.verdict ul { margin: 2px 0; padding-left: 18px; }
.healthy { --tone: #15925b; } .degraded { --tone: #d93a2b; } .inconclusive { --tone: #b8800a; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 1px 16px; margin: 16px 0; }
dt { color: var(--soft); } dd { margin: 0; }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(440px, 100%), 1fr));
         gap: 8px 32px; }
figure { margin: 0; } figcaption { font-weight: 600; }
svg text { font-size: 12px; fill: var(--soft); } svg .strong { fill: var(--ink); }
polyline { fill: none; stroke-width: 2; }
.grid { stroke: var(--rule); } .limit { stroke: var(--soft); stroke-dasharray: 5 4; }
.plateau { stroke: #e69f00; stroke-width: 12; stroke-linecap: round; opacity: 0.45; }
.legend { margin: 0 0 8px; font-size: 13px; }
.legend span { margin-right: 10px; display: inline-block; }
.legend i { display: inline-block; width: 14px; height: 4px; margin: 0 5px 3px 0; }
.rows { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-size: 14px; white-space: nowrap;
        font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 3px 10px; border-bottom: 1px solid var(--rule); }
.number { text-align: right; }
)";

template <class X>
plot::line line_of(const probe_report& report, const char* test,
                   std::optional<X> probe_result::* x) {
  plot::line line{test, {}};
  for (const probe_result& row : report.results) {
    if (row.test != test || !(row.*x)) continue;
    const std::string where =
        std::is_same_v<X, int> ? fmt::format("width {}", *(row.*x)) : size_text(*(row.*x));
    const std::string figure =
        row.gb_per_s ? speed_text(*row.gb_per_s) + " GB/s" : time_text(row.seconds);
    line.points.push_back({static_cast<double>(*(row.*x)), row.gb_per_s.value_or(row.seconds * 1e9),
                           fmt::format("{}, {}: {}", test, where, figure)});
  }
  return line;
}

std::string plots_of(const probe_report& report) {
  plot footprints{"Read speed by footprint", "footprint", "GB/s"};
  footprints.lines = {line_of(report, "footprint_sweep", &probe_result::footprint_bytes)};
  for (const probe_plateau& plateau : report.plateaus) {
    footprints.marks.push_back({fmt::format("{} {}", plateau.level, speed_text(plateau.gb_per_s)),
                                plateau.gb_per_s,
                                std::pair<double, double>{plateau.from_bytes, plateau.to_bytes}});
  }
  if (const auto peak = report.hardware.peak_gb_per_s) {
    footprints.marks.push_back({"theoretical DRAM peak " + speed_text(*peak), *peak});
  }

  plot patterns{"Access patterns by width", "floats in each access", "GB/s", false};
  for (const char* test : {"read_single", "read_linear", "read_uncached", "read_random",
                           "read_uncoalesced", "write_linear", "copy"}) {
    patterns.lines.push_back(line_of(report, test, &probe_result::width));
  }
  plot strides{"Read speed by stride", "stride between floats", "GB/s requested"};
  strides.lines = {line_of(report, "stride_sweep", &probe_result::stride_bytes)};
  plot latency{"Latency by footprint", "footprint", "ns for each load"};
  latency.lines = {line_of(report, "latency", &probe_result::footprint_bytes)};
  return footprints.to_html() + patterns.to_html() + strides.to_html() + latency.to_html();
}

std::string table_of(const probe_report& report) {
  const auto cell = [](const char* tag, const column& kind, std::string_view text) {
    return fmt::format("<{0}{1}>{2}</{0}>", tag, kind.is_number ? R"( class="number")" : "",
                       escaped(text));
  };
  std::string html = "<tr>";
  for (const column& next : result_columns) html += cell("th", next, next.title);
  for (const probe_result& row : report.results) {
    html += "</tr>\n<tr>";
    const column* next = result_columns;
    for (const std::string& text : cells_of(row)) html += cell("td", *next++, text);
  }
  return html + "</tr>\n";
}

}  // namespace

std::string probe_report::to_html() const {
  std::string reason_items;
  for (const std::string& reason : reasons) reason_items += "<li>" + escaped(reason) + "</li>";
  std::string summary;
  for (const auto& [label, line] : summary_of(*this)) {
    summary += fmt::format("<dt>{}</dt><dd>{}</dd>", label, escaped(line));
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>restride probe: {0}</title>
<style>{1}</style>
</head>
<body>
<h1>Memory of {0}</h1>
<section class="verdict {2}"><strong>{2}</strong><ul>{3}</ul></section>
<dl>{4}</dl>
<div class="plots">
{5}</div>
<h2>All results</h2>
<div class="rows"><table>
{6}</table></div>
</body>
</html>
)",
                     escaped(hardware.name.empty() ? device : hardware.name), style,
                     to_string(verdict), reason_items, summary, plots_of(*this), table_of(*this));
}

void probe_report::save_html(const std::filesystem::path& path) const {
  const std::string page = to_html();
  detail::io::output_file file{"probe", path};
  file.write(0, page.data(), std::ssize(page));
  file.commit();
}

}  // namespace restride
