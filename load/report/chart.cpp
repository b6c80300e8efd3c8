#include "load/report/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "load/report/html.hpp"
#include "load/units.hpp"

namespace weir::load {
namespace {

constexpr double kChartWidth = 500;
constexpr double kChartHeight = 250;
constexpr double kPlotLeft = 52;
constexpr double kPlotRight = kChartWidth - 30;
constexpr double kPlotTop = 10;
constexpr double kPlotBottom = kChartHeight - 24;
constexpr double kMostIntervals = 6;

/// 1, 2 or 5 times a power of ten, and no less than `least`.
double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

/// Maps values to pixels. On a scale of powers, its marks are exponents.
class Axis {
 public:
  Axis(Scale scale, const std::vector<Series>& all, double Series::Point::* side, double from,
       double to)
      : scale_(scale), from_(from), to_(to) {
    for (const Series& series : all) {
      for (const Series::Point& point : series.points) {
        first_ = std::min(first_, mark_of(point.*side));
        last_ = std::max(last_, mark_of(point.*side));
      }
    }
    first_ = scale == Scale::kDelay ? std::floor(std::min(first_, last_)) : 0;
    last_ = std::max(last_, first_ + 1);
    step_ = by_powers() ? std::ceil((std::ceil(last_) - first_) / kMostIntervals)
                        : round_step(last_ / kMostIntervals);
    if (scale != Scale::kElapsed) last_ = first_ + step_ * std::ceil((last_ - first_) / step_);
  }

  [[nodiscard]] double pixel(double value) const { return pixel_of_mark(mark_of(value)); }

  /// Calls `draw(pixel, label)` for each mark.
  template <class Draw>
  void for_each_mark(Draw draw) const {
    for (int i = 0; first_ + i * step_ <= last_ * (1 + 1e-9); ++i) {
      draw(pixel_of_mark(first_ + i * step_), label(first_ + i * step_));
    }
  }

 private:
  [[nodiscard]] bool by_powers() const {
    return scale_ == Scale::kDelay || scale_ == Scale::kPercentile;
  }
  [[nodiscard]] double mark_of(double value) const {
    return by_powers() ? std::log10(std::max(value, 1.0)) : value;
  }
  [[nodiscard]] double pixel_of_mark(double mark) const {
    return from_ + (to_ - from_) * (mark - first_) / (last_ - first_);
  }
  [[nodiscard]] std::string label(double mark) const {
    const double value = by_powers() ? std::pow(10, mark) : mark;
    if (scale_ == Scale::kPercentile) return fmt::format("{:.12g}%", 100 - 100 / value);
    const bool is_time = scale_ == Scale::kElapsed || scale_ == Scale::kDelay;
    return is_time && value > 0 ? spell_nanoseconds(value) : spell_quantity(value);
  }

  Scale scale_;
  double from_;
  double to_;
  double first_ = std::numeric_limits<double>::max();
  double last_ = 0;
  double step_ = 1;
};

std::string grid_lines(const Axis& x, const Axis& y) {
  std::string svg;
  y.for_each_mark([&](double pixel, const std::string& label) {
    svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", kPlotLeft, pixel, kPlotRight);
    svg += fmt::format(R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", kPlotLeft - 6,
                       pixel + 4, label);
  });
  x.for_each_mark([&](double pixel, const std::string& label) {
    svg += fmt::format(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", pixel, kPlotTop, kPlotBottom);
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", pixel,
                       kPlotBottom + 17, label);
  });
  return svg;
}

std::string trace(const Series& series, const Axis& x, const Axis& y) {
  constexpr std::size_t kMostDots = 16;
  std::string points;
  std::string dots;
  for (const Series::Point& point : series.points) {
    points += fmt::format("{:.1f},{:.1f} ", x.pixel(point.x), y.pixel(point.y));
    if (series.points.size() > kMostDots) continue;
    dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"/>)", x.pixel(point.x),
                        y.pixel(point.y));
  }
  return fmt::format(R"(<g class="series {}"><title>{}</title><polyline points="{}"/>{}</g>)",
                     series.style, html_text(series.name), points, dots);
}

}  // namespace

std::string line_chart(std::string_view title, Scale across, Scale up,
                       const std::vector<Series>& series) {
  const Axis x(across, series, &Series::Point::x, kPlotLeft, kPlotRight);
  const Axis y(up, series, &Series::Point::y, kPlotBottom, kPlotTop);
  std::string legend;
  std::string traces;
  for (const Series& one : series) {
    if (one.points.empty()) continue;
    legend += fmt::format(R"(<span class="key {}">{}</span>)", one.style, html_text(one.name));
    traces += trace(one, x, y);
  }
  return fmt::format(R"(<figure><figcaption><h2>{0}</h2>{1}</figcaption>)"
                     R"(<svg class="chart" viewBox="0 0 {2} {3}" role="img" aria-label="{0}">)"
                     "{4}{5}</svg></figure>\n",
                     html_text(title), legend, kChartWidth, kChartHeight, grid_lines(x, y), traces);
}

}  // namespace weir::load
