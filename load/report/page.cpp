#include "load/report/page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "io/text/names.hpp"
#include "load/report/chart.hpp"
#include "load/report/diagram.hpp"
#include "load/report/host.hpp"
#include "load/report/html.hpp"
#include "load/report/percentiles.hpp"
#include "load/report/style.hpp"
#include "load/units.hpp"

namespace weir::load {
namespace {

using TableCells = std::vector<std::string>;

std::string html_cells(std::string_view tag, const TableCells& cells) {
  std::string html;
  for (const std::string& cell : cells) html += fmt::format("<{0}>{1}</{0}>", tag, html_text(cell));
  return html;
}

std::string card(std::string_view title, const std::string& body, std::string_view note = "") {
  return fmt::format("<section><h2>{}</h2>{}<p class=\"note\">{}</p></section>\n", title, body,
                     note);
}

/// A table whose rows end in a bar.
class BarTable {
 public:
  void add(TableCells cells, double length) {
    rows_.emplace_back(std::move(cells), length);
    longest_ = std::max(longest_, length);
  }

  [[nodiscard]] std::string html(const TableCells& heads) const {
    std::string html = R"(<table class="bars"><tr>)" + html_cells("th", heads) + "<th></th></tr>";
    for (const auto& [cells, length] : rows_) {
      html += fmt::format(R"(<tr>{}<td><div style="width:{:.1f}%"></div></td></tr>)",
                          html_cells("td", cells), longest_ > 0 ? 100 * length / longest_ : 0);
    }
    return R"(<div class="scroll">)" + html + "</table></div>";
  }

 private:
  std::vector<std::pair<TableCells, double>> rows_;
  double longest_ = 0;
};

std::string fact_table(const std::vector<TableCells>& rows) {
  std::string html = R"(<table class="facts">)";
  for (const TableCells& cells : rows) html += "<tr>" + html_cells("td", cells) + "</tr>";
  return html + "</table>";
}

std::string tiles(const ReportPage& page) {
  constexpr std::size_t kMostTiles = 6;
  struct Tile {
    const char* figure;
    const char* label;
    std::string (*spell)(double);
  };
  std::vector<Tile> wanted;
  if (page.findings.throughput) {
    wanted = {{"rows_per_second", "rows a second", spell_quantity},
              {"ns_per_row", "a row, at best", spell_nanoseconds},
              {"max_rate", "highest rate held", spell_quantity}};
  } else {
    wanted = {{"rows_sent", "rows sent", spell_quantity},
              {"rate", "rows a second", spell_quantity}};
  }
  wanted.insert(wanted.end(), {{"latency_ns.p50", "latency, median", spell_nanoseconds},
                               {"latency_ns.p99", "latency, p99", spell_nanoseconds},
                               {"bytes_per_key", "bytes a key", spell_quantity},
                               {"send_lag_ns.p99", "send lag, p99", spell_nanoseconds},
                               {"latency_ns.max", "latency, worst", spell_nanoseconds},
                               {"send_lag_ns.max", "send lag, worst", spell_nanoseconds}});
  std::erase_if(wanted,
                [&](const Tile& tile) { return !page.figures.numbers.contains(tile.figure); });
  std::string html;
  for (const Tile& tile : std::span(wanted).first(std::min(wanted.size(), kMostTiles))) {
    html += fmt::format(R"(<div class="tile"><b>{}</b>{}</div>)",
                        tile.spell(page.figures.numbers.at(tile.figure)), tile.label);
  }
  return html;
}

std::string notices(const ReportPage& page) {
  std::string html;
  const auto add = [&](std::string_view kind, std::string_view text) {
    html += fmt::format(R"(<li class="{0}"><b>{0}</b> {1}</li>)", kind, html_text(text));
  };
  for (const Verdict& verdict : page.verdicts) add(verdict.held ? "Held" : "Missed", verdict.text);
  for (const std::string& warning : page.warnings) add("Warning", warning);
  return html;
}

std::string timeline_charts(const Meter& meter) {
  // With only a few rows in each bin, a steady rate would look like a saw.
  constexpr std::size_t kRowsPerBin = 40;
  constexpr std::size_t kFewBins = 40;
  Timeline timeline = meter.timeline();
  while (timeline.bins().size() > std::max(kFewBins, meter.rows_sent() / kRowsPerBin)) {
    timeline.coarsen();
  }
  std::vector<Series> rates{{"schedule", "plan"}, {"sent", "sent"}, {"done", "done"}};
  std::vector<Series> delays{{"send lag", "sent"}, {"latency", "done"}};
  const auto width = static_cast<double>(timeline.width().count());
  const bool sees_done = meter.rows_done() > 0;
  double time = -width / 2;
  for (const Timeline::Bin& bin : timeline.bins()) {
    time += width;
    const auto plot = [&](Series& series, auto value, double scale = 1) {
      series.points.push_back({time, static_cast<double>(value) * scale});
    };
    if (bin.due > 0) plot(delays[0], bin.worst_lag.count());
    if (bin.worst_latency > Nanos(0)) plot(delays[1], bin.worst_latency.count());
    // The run ended within the last bin, so its count is no rate.
    if (&bin == &timeline.bins().back() && timeline.bins().size() > 1) break;
    plot(rates[0], bin.due, 1e9 / width);
    plot(rates[1], bin.sent, 1e9 / width);
    if (sees_done) plot(rates[2], bin.done, 1e9 / width);
  }
  return line_chart("Rows a second", Scale::kElapsed, Scale::kQuantity, rates) +
         line_chart("Worst delay, by when rows were due", Scale::kElapsed, Scale::kDelay, delays);
}

std::string percentile_chart(const Meter& meter) {
  constexpr double kLastShare = 0.999999;  // More nines would not fit under the chart.
  const auto curve = [](const Histogram& histogram) {
    std::vector<Series::Point> points;
    for (const auto& [share, rank] : percentile_curve(histogram)) {
      if (share > kLastShare) break;
      points.push_back({1 / (1 - share), static_cast<double>(rank.value)});
    }
    return points;
  };
  return line_chart(
      "Delay, by percentile", Scale::kPercentile, Scale::kDelay,
      {{"send lag", "sent", curve(meter.send_lag())}, {"latency", "done", curve(meter.latency())}});
}

std::string percentile_card(const Meter& meter) {
  constexpr std::array<std::pair<const char*, double>, 6> kShares{{{"50%", 0.5},
                                                                   {"90%", 0.9},
                                                                   {"99%", 0.99},
                                                                   {"99.9%", 0.999},
                                                                   {"99.99%", 0.9999},
                                                                   {"worst", 1}}};
  const bool sees_done = meter.rows_done() > 0;
  BarTable table;
  for (const auto& [name, share] : kShares) {
    const auto lag = static_cast<double>(meter.send_lag().quantile(share));
    const auto latency = static_cast<double>(meter.latency().quantile(share));
    table.add({name, spell_nanoseconds(lag), sees_done ? spell_nanoseconds(latency) : "not seen"},
              sees_done ? latency : lag);
  }
  return card(
      "Percentiles", table.html({"of rows", "send lag", "latency"}),
      fmt::format("Of {}, at {} a second. Send lag is from due to written, and latency from "
                  "due to done, so a stall counts against every row that it held up.",
                  io::counted(meter.rows_sent(), "row"), spell_quantity(meter.rate())));
}

std::string search_chart(const RateSearch& search) {
  std::map<double, double> best;
  for (const auto& [rate, p99] : search.trials) best[rate] = static_cast<double>(p99.count());
  std::vector<Series> series{{"bound", "plan"}, {"p99", "done"}};
  for (const auto& [rate, p99] : best) series[1].points.push_back({rate, p99});
  for (const double rate : {0.0, best.rbegin()->first}) {
    series[0].points.push_back({rate, static_cast<double>(search.bound.count())});
  }
  return line_chart("Latency, by rows a second", Scale::kQuantity, Scale::kDelay, series);
}

std::string throughput_card(const Findings& findings) {
  BarTable table;
  for (const Throughput& passes :
       findings.sweep.empty() ? std::vector{*findings.throughput} : findings.sweep) {
    table.add({std::to_string(passes.workers), std::to_string(passes.batch),
               spell_nanoseconds(passes.best()), spell_nanoseconds(passes.median()),
               spell_nanoseconds(passes.worst()), spell_quantity(passes.rows_per_second())},
              passes.rows_per_second());
  }
  return card(
      "Throughput", table.html({"workers", "batch", "best", "median", "worst", "rows/s"}),
      fmt::format("The time a row, over {} passes.", findings.throughput->ns_per_row.size()));
}

std::string workers_card(const Findings& findings) {
  BarTable table;
  for (std::size_t i = 0; i < findings.workers.size(); ++i) {
    const WorkerCounters& worker = findings.workers[i];
    table.add({std::to_string(i), spell_quantity(static_cast<double>(worker.keys)),
               spell_quantity(static_cast<double>(worker.parks)),
               spell_quantity(static_cast<double>(worker.rows))},
              static_cast<double>(worker.rows));
  }
  return card("Workers' load", table.html({"worker", "keys", "sleeps", "rows"}),
              fmt::format("The busiest had {:.2f} times the mean.", findings.worker_skew()));
}

std::string cost_cards(const Program& program, const Costs& costs) {
  constexpr std::size_t kMostRows = 12;
  const std::vector<OperatorCost> all = ranked(costs);
  BarTable table;
  for (const OperatorCost& cost : std::span(all).first(std::min(all.size(), kMostRows))) {
    table.add({cost.operator_id, spell_nanoseconds(cost.ns_per_row),
               fmt::format("{:.0f}%", 100 * cost.ns_per_row / costs.total())},
              cost.ns_per_row);
  }
  std::string html;
  if (const std::string diagram = cost_diagram(program, costs); !diagram.empty()) {
    html = R"(<section class="wide"><h2>Each operator's time for one input row</h2>)"
           R"(<div class="scroll">)" +
           diagram + "</div></section>\n";
  }
  return html + card("Costliest operators", table.html({"operator", "a row", "share"}),
                     "Timed apart, on one thread. An operator with no time was compiled away, or "
                     "into another.");
}

std::string workload_card(const Figures& figures) {
  std::vector<TableCells> rows;
  for (const auto& [field, json] : figures.workload) {
    if (field.ends_with("_digest") || json == "[]") continue;
    if (field.ends_with("_ns")) {
      rows.push_back({field.substr(0, field.size() - 3),
                      spell_nanoseconds(figures.numbers.at("workload." + field))});
      continue;
    }
    const bool is_plain_text = json.starts_with('"') && json.find('\\') == std::string::npos;
    rows.push_back({field, is_plain_text ? json.substr(1, json.size() - 2) : json});
  }
  return card("Workload", fact_table(rows));
}

std::string machine_card() {
  const Host host = Host::current();
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> date{};
  std::strftime(date.data(), date.size(), "%F %R UTC", gmtime_r(&now, &parts));
  const double gibibytes = static_cast<double>(host.memory_bytes) / (1 << 30);
  return card("Machine", fact_table({{"processor", host.processor},
                                     {"cores", std::to_string(host.cores)},
                                     {"memory", fmt::format("{:.1f} GiB", gibibytes)},
                                     {"system", host.system},
                                     {"build", host.build},
                                     {"measured", date.data()}}));
}

}  // namespace

std::string ReportPage::html() const {
  std::string cards;
  if (findings.paced && findings.paced->rows_sent() > 0) {
    const Meter& meter = *findings.paced;
    cards += timeline_charts(meter) + percentile_chart(meter) + percentile_card(meter);
  }
  if (findings.costs && program != nullptr) cards += cost_cards(*program, *findings.costs);
  if (!findings.workers.empty()) cards += workers_card(findings);
  if (findings.throughput) cards += throughput_card(findings);
  if (findings.search && !findings.search->trials.empty()) cards += search_chart(*findings.search);
  cards += workload_card(figures) + machine_card();
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}</style>
<header><h1>{0}</h1><code>{2}</code><ul>{3}</ul></header>
<div class="tiles">{4}</div>
<main>
{5}</main>
</html>
)",
                     html_text(title), kReportStyle, html_text(command_line()), notices(*this),
                     tiles(*this), cards);
}

}  // namespace weir::load
