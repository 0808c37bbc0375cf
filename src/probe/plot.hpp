#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace restride::detail::probing {

/// Text that stays text in HTML and SVG, in an element or a quoted attribute.
std::string escaped(std::string_view text);

/// Lines on two logarithmic axes. Points that cannot lie on them are left out.
struct plot {
  struct point {
    double x;
    double y;
    std::string hint;  ///< Shown under the pointer.
  };
  struct line {
    std::string name;
    std::vector<point> points;
  };
  /// A labelled horizontal mark. With no range of x, it is dashed and spans the plot.
  struct mark {
    std::string label;
    double y;
    std::optional<std::pair<double, double>> range{};
  };

  std::string title;
  std::string x_title;
  std::string y_title;
  bool x_is_bytes = true;
  std::vector<line> lines{};
  std::vector<mark> marks{};

  /// A `figure` with an inline SVG, or nothing if there are no points.
  [[nodiscard]] std::string to_html() const;
};

}  // namespace restride::detail::probing
