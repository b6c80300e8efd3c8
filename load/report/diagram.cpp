#include "load/report/diagram.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <vector>

#include "load/report/html.hpp"
#include "load/units.hpp"
#include "weir/inspect.hpp"

namespace weir::load {
namespace {

constexpr std::size_t kMostBoxes = 120;
constexpr double kBoxWidth = 112;
constexpr double kBoxHeight = 54;
constexpr double kColumnWidth = kBoxWidth + 24;
constexpr double kBoxGap = 12;

/// An operator, or without one a place that an arrow passes through on its way to a later column.
struct Box {
  const Outline::Operator* op = nullptr;
  std::string path;
  std::set<std::size_t> next;
  std::set<std::size_t> back;  // Arrows that close a cycle.
  std::size_t column = 0;
  double y = 0;  // Of its middle.

  [[nodiscard]] double x() const { return 1 + static_cast<double>(column) * kColumnWidth; }
  [[nodiscard]] double room() const { return (op != nullptr ? kBoxHeight : 0) + kBoxGap; }
};

/// Cut to so many characters, and never within one.
std::string clipped(std::string_view text, std::size_t characters) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool continues = (static_cast<unsigned char>(text[i]) & 0xC0) == 0x80;
    if (!continues && characters-- == 0) return html_text(text.substr(0, i)) + "…";
  }
  return html_text(text);
}

/// A layered drawing: each box is one column after the last that feeds it.
class Diagram {
 public:
  explicit Diagram(const Outline& graph) { add(graph, "", {}); }

  [[nodiscard]] bool is_too_large() const { return boxes_.size() > kMostBoxes; }

  void lay_out() {
    choose_columns();
    add_waypoints();
    std::vector<std::vector<std::size_t>> columns;
    for (std::size_t i = 0; i < boxes_.size(); ++i) {
      columns.resize(std::max(columns.size(), boxes_[i].column + 1));
      columns[boxes_[i].column].push_back(i);
    }
    for (const std::vector<std::size_t>& column : columns) stack(column);
    width_ = static_cast<double>(columns.size() - 1) * kColumnWidth + kBoxWidth + 2;
  }

  [[nodiscard]] std::string svg(const Costs& costs) const {
    double highest_cost = 0;
    for (const OperatorCost& cost : costs.operators) {
      highest_cost = std::max(highest_cost, cost.ns_per_row);
    }
    std::string arrows;
    std::string shapes;
    for (const Box& box : boxes_) {
      arrows += arrows_from(box);
      if (box.op == nullptr) continue;
      const auto cost = std::ranges::find(costs.operators, box.path, &OperatorCost::operator_id);
      shapes += shape(box, cost != costs.operators.end() ? cost->ns_per_row : 0, highest_cost);
    }
    return fmt::format(
        R"(<svg class="diagram" viewBox="0 {0} {1} {2}" style="max-width:{1}px;min-width:{3}px" )"
        R"(role="img" aria-label="The program's operators"><marker id="tip" viewBox="0 0 6 6" )"
        R"(refX="6" refY="3" markerWidth="5" markerHeight="5" orient="auto">)"
        R"(<path d="M0 0L6 3L0 6z"/></marker>{4}{5}</svg>)",
        -height_ / 2, width_, height_ + 2 * kBoxGap, 0.7 * width_, arrows, shapes);
  }

 private:
  /// Returns the boxes that the graph's results come from.
  std::vector<std::size_t> add(const Outline& graph, const std::string& path,
                               const std::vector<std::size_t>& outside) {
    std::vector<std::size_t> entries(graph.operators.size());
    std::vector<std::vector<std::size_t>> exits(graph.operators.size());
    exits[0] = outside;
    for (std::size_t i = 1; i < graph.operators.size(); ++i) {
      if (is_too_large()) return {};
      const Outline::Operator& op = graph.operators[i];
      exits[i] = {entries[i] = boxes_.size()};
      boxes_.push_back({&op, path + op.id});
      if (!op.inner.empty()) exits[i] = add(op.inner[0], path + op.id + '/', exits[i]);
    }
    for (const auto& [from, to] : graph.connections) {
      for (const std::size_t box : exits[from]) boxes_[box].next.insert(entries[to]);
    }
    std::set<std::size_t> results;
    for (const std::size_t output : graph.outputs) {
      results.insert(exits[output].begin(), exits[output].end());
    }
    return {results.begin(), results.end()};
  }

  enum class Visit : char { kNotYet, kUnderWay, kOver };

  void visit(std::size_t at, std::vector<Visit>& visits, std::vector<std::size_t>& finished) {
    if (visits[at] != Visit::kNotYet) return;
    visits[at] = Visit::kUnderWay;
    Box& box = boxes_[at];
    for (const std::size_t next : box.next) {
      if (visits[next] == Visit::kUnderWay) box.back.insert(next);
      visit(next, visits, finished);
    }
    for (const std::size_t earlier : box.back) box.next.erase(earlier);
    visits[at] = Visit::kOver;
    finished.push_back(at);
  }

  void choose_columns() {
    std::vector<Visit> visits(boxes_.size());
    std::vector<std::size_t> finished;
    for (std::size_t i = 0; i < boxes_.size(); ++i) visit(i, visits, finished);
    std::ranges::reverse(finished);
    for (const std::size_t at : finished) {
      for (const std::size_t next : boxes_[at].next) {
        boxes_[next].column = std::max(boxes_[next].column, boxes_[at].column + 1);
      }
    }
  }

  /// A box's long arrows share one path until they part.
  void add_waypoints() {
    for (std::size_t i = 0; i < boxes_.size(); ++i) {
      Box waypoint{.column = boxes_[i].column + 1};
      for (const std::size_t next : boxes_[i].next) {
        if (boxes_[next].column > waypoint.column) waypoint.next.insert(next);
      }
      if (waypoint.next.empty()) continue;
      for (const std::size_t far : waypoint.next) boxes_[i].next.erase(far);
      boxes_[i].next.insert(boxes_.size());
      boxes_.push_back(std::move(waypoint));
    }
  }

  /// Orders a column by the mean height of what feeds each box, which avoids most crossings.
  void stack(const std::vector<std::size_t>& column) {
    std::set<std::pair<double, std::size_t>> order;
    double height = 0;
    for (const std::size_t at : column) {
      double sum = 0;
      double feeders = 0;
      for (const Box& box : boxes_) {
        if (!box.next.contains(at)) continue;
        sum += box.y;
        ++feeders;
      }
      order.emplace(sum / std::max(feeders, 1.0), at);
      height += boxes_[at].room();
    }
    double top = -height / 2;
    for (const auto& [pull, at] : order) {
      boxes_[at].y = top + boxes_[at].room() / 2;
      top += boxes_[at].room();
    }
    height_ = std::max(height_, height);
  }

  [[nodiscard]] std::string arrows_from(const Box& box) const {
    std::string svg;
    const double right = box.x() + kBoxWidth;
    for (const std::size_t next : box.next) {
      const Box& to = boxes_[next];
      svg += fmt::format(R"(<path class="edge{0}" d="M{1} {3}H{2}C{4} {3} {4} {6} {5} {6}h5"/>)",
                         to.op != nullptr ? " arrow" : "", box.op != nullptr ? right : box.x(),
                         right, box.y, right + 10, to.x() - 5, to.y);
    }
    for (const std::size_t earlier : box.back) {
      const Box& to = boxes_[earlier];
      svg +=
          fmt::format(R"(<path class="edge arrow back" d="M{0} {1}C{0} {2} {3} {2} {3} {4}"/>)",
                      box.x() + kBoxWidth * 0.6, box.y + kBoxHeight / 2, height_ / 2 + 2 * kBoxGap,
                      to.x() + kBoxWidth * 0.4, to.y + kBoxHeight / 2);
    }
    return svg;
  }

  static std::string shape(const Box& box, double cost, double highest_cost) {
    return fmt::format(
        R"svg(<g class="box" transform="translate({0} {1})"><title>{2} ({3})</title>)svg"
        R"(<rect class="ground" width="{4}" height="{5}" rx="7"/>)"
        R"(<rect width="{4}" height="{5}" rx="7" fill-opacity="{6:.2f}"/>)"
        R"(<text x="{7}" y="17" class="id">{8}</text><text x="{7}" y="31" class="type">{9}</text>)"
        R"(<text x="{7}" y="46">{10}</text></g>)",
        box.x(), box.y - kBoxHeight / 2, html_text(box.path), html_text(box.op->type), kBoxWidth,
        kBoxHeight, cost > 0 ? 0.6 * cost / highest_cost : 0, kBoxWidth / 2,
        clipped(box.op->id, 12), clipped(box.op->type, 17),
        cost > 0 ? spell_nanoseconds(cost) : "–");
  }

  std::vector<Box> boxes_;
  double width_ = 0;
  double height_ = 0;
};

}  // namespace

std::string cost_diagram(const Program& program, const Costs& costs) {
  const Outline graph = outline(program);
  Diagram diagram(graph);
  if (diagram.is_too_large()) return "";
  diagram.lay_out();
  return diagram.svg(costs);
}

}  // namespace weir::load
