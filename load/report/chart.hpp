#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir::load {

/// One side of a chart. It grows to hold the points.
enum class Scale : char {
  kQuantity,    ///< Even, from zero.
  kElapsed,     ///< Nanoseconds; even, from zero.
  kDelay,       ///< Nanoseconds, by powers of ten.
  kPercentile,  ///< 1 / (1 - share), by powers of ten, and labelled 90%, 99%, ...
};

struct Series {
  struct Point {
    double x;
    double y;
  };

  std::string_view name;
  std::string_view style;  ///< A class of the page's style sheet.
  std::vector<Point> points;
};

/// A line chart as a <figure> of inline SVG. Series without points are left out.
[[nodiscard]] std::string line_chart(std::string_view title, Scale across, Scale up,
                                     const std::vector<Series>& series);

}  // namespace weir::load
