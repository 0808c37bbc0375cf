#include "probe/plot.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "probe/text.hpp"

namespace restride::detail::probing {
namespace {

constexpr double canvas_width = 540;
constexpr double canvas_height = 310;
constexpr double left = 62;
constexpr double right = canvas_width - 26;
constexpr double top = 14;
constexpr double bottom = canvas_height - 44;

// Okabe and Ito's, which readers who are colour-blind can tell apart.
constexpr const char* colours[] = {"#0072b2", "#56b4e9", "#009e73", "#d55e00",
                                   "#cc79a7", "#e69f00", "#777777"};

bool is_plottable(double value) {
  return value > 1e-18 && value < 1e18;
}

struct axis {
  double from;  ///< On the canvas.
  double to;
  double low = HUGE_VAL;
  double high = 0;

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  void widen(double factor) {
    low /= factor;
    high *= factor;
  }
  [[nodiscard]] double operator()(double value) const {
    return from + (to - from) * std::log(value / low) / std::log(high / low);
  }
};

std::string label(double x, double y, const char* anchor, std::string_view text,
                  const char* attributes = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}"{}>{}</text>)", x, y, anchor,
                     attributes, escaped(text));
}

std::string segment(const char* kind, double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<path class="{}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", kind, x1, y1, x2,
                     y2);
}

std::string y_grid(const axis& y) {
  std::string svg;
  const bool is_tall = y.high / y.low > 1000;
  for (auto power = static_cast<int>(std::floor(std::log10(y.low))); power <= std::log10(y.high);
       ++power) {
    for (const int digit : {1, 2, 5}) {
      const double value = digit * std::pow(10, power);
      if (value < y.low || value > y.high || (is_tall && digit != 1)) continue;
      svg += segment("grid", left, y(value), right, y(value));
      svg += label(left - 6, y(value) + 4, "end", fmt::format("{:g}", value));
    }
  }
  return svg;
}

// Ticks stand at the points, as far as their labels have room. Sizes get the powers of two.
std::string x_grid(const axis& x, const std::set<double>& values, bool is_bytes) {
  const double room = is_bytes ? 54 : 20;
  std::string svg;
  double last = -HUGE_VAL;
  for (const double value : values) {
    int exponent = 0;
    if (x(value) - last < room || (is_bytes && std::frexp(value, &exponent) != 0.5)) continue;
    last = x(value);
    svg += segment("grid", last, top, last, bottom);
    svg += label(last, bottom + 16, "middle",
                 is_bytes ? size_text(std::llround(value)) : fmt::format("{:g}", value));
  }
  return svg;
}

std::string draw_line(const plot::line& line, const char* colour, const axis& x, const axis& y) {
  std::string corners;
  std::string dots;
  for (const plot::point& at : line.points) {
    corners += fmt::format("{:.1f},{:.1f} ", x(at.x), y(at.y));
    dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"><title>{}</title></circle>)",
                        x(at.x), y(at.y), escaped(at.hint));
  }
  return fmt::format(R"(<g fill="{0}"><polyline stroke="{0}" points="{1}"/>{2}</g>)", colour,
                     corners, dots);
}

std::string draw_mark(const plot::mark& mark, const axis& x, const axis& y) {
  const double height = y(mark.y);
  if (!mark.range) {
    return segment("limit", left, height, right, height) +
           label(left + 4, height - 5, "start", mark.label);
  }
  const double from = x(std::clamp(mark.range->first, x.low, x.high));
  const double to = x(std::clamp(mark.range->second, x.low, x.high));
  const double middle = std::clamp((from + to) / 2, left + 56, right - 40);
  return segment("plateau", from, height, to, height) +
         label(middle, height - 12, "middle", mark.label, R"( class="strong")");
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const bool is_special = std::string_view{"<>&\"'"}.find(c) != std::string_view::npos;
    safe += is_special ? fmt::format("&#{};", int{c}) : std::string{c};
  }
  return safe;
}

std::string plot::to_html() const {
  std::vector<line> shown = lines;
  axis x{left, right};
  axis y{bottom, top};
  std::set<double> x_values;
  for (line& next : shown) {
    std::erase_if(next.points,
                  [](const point& at) { return !is_plottable(at.x) || !is_plottable(at.y); });
    for (const point& at : next.points) {
      x.include(at.x);
      y.include(at.y);
      x_values.insert(at.x);
    }
  }
  if (x_values.empty()) return {};
  for (const mark& next : marks) {
    if (is_plottable(next.y)) y.include(next.y);
  }
  x.widen(1.1);
  y.widen(1.6);

  std::string svg = y_grid(y) + x_grid(x, x_values, x_is_bytes);
  svg += label((left + right) / 2, canvas_height - 6, "middle", x_title);
  svg += label(-(top + bottom) / 2, 12, "middle", y_title, R"svg( transform="rotate(-90)")svg");
  for (const mark& next : marks) {
    if (is_plottable(next.y)) svg += draw_mark(next, x, y);
  }
  std::string legend;
  for (std::size_t i = 0; i < shown.size(); ++i) {
    if (shown[i].points.empty()) continue;
    const char* colour = colours[i % std::size(colours)];
    svg += draw_line(shown[i], colour, x, y);
    if (shown.size() == 1) continue;
    legend += fmt::format(R"(<span><i style="background:{}"></i>{}</span> )", colour,
                          escaped(shown[i].name));
  }
  return fmt::format(
      "<figure><figcaption>{0}</figcaption>"
      R"(<svg viewBox="0 0 {1} {2}" role="img" aria-label="{0}">{3}</svg>)"
      "<p class=\"legend\">{4}</p></figure>\n",
      escaped(title), canvas_width, canvas_height, svg, legend);
}

}  // namespace restride::detail::probing
