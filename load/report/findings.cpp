#include "load/report/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/text/names.hpp"
#include "load/report/percentiles.hpp"
#include "load/units.hpp"

namespace weir::load {
namespace {

JsonObject spread_json(const Throughput& passes) {
  return JsonObject()
      .count("count", passes.ns_per_row.size())
      .number("best", passes.best())
      .number("median", passes.median())
      .number("worst", passes.worst());
}

JsonObject sweep_json(const Throughput& passes) {
  return JsonObject()
      .count("workers", passes.workers)
      .count("batch", passes.batch)
      .number("ns_per_row", passes.best())
      .object("passes", spread_json(passes));
}

JsonObject trial_json(const RateSearch::Trial& trial) {
  return JsonObject()
      .number("rate", trial.rate)
      .count("p99", static_cast<std::uint64_t>(trial.p99.count()));
}

JsonObject worker_json(const WorkerCounters& worker) {
  return JsonObject()
      .count("rows", worker.rows)
      .count("keys", worker.keys)
      .count("parks", worker.parks);
}

JsonObject cost_json(const OperatorCost& cost) {
  return JsonObject().text("id", cost.operator_id).number("ns_per_row", cost.ns_per_row);
}

template <class T>
std::vector<JsonObject> each_as(const std::vector<T>& items, JsonObject (*describe)(const T&)) {
  std::vector<JsonObject> objects(items.size());
  std::ranges::transform(items, objects.begin(), describe);
  return objects;
}

JsonObject paced_json(const Findings& findings) {
  const Meter& meter = *findings.paced;
  JsonObject json;
  json.count("rows_sent", meter.rows_sent())
      .number("seconds", meter.seconds())
      .number("scheduled_seconds", meter.scheduled_seconds())
      .number("rate", meter.rate())
      .boolean("kept_up", meter.kept_up())
      .count("rows_behind", meter.rows_behind());
  if (findings.sees_completion) {
    json.count("rows_answered", meter.rows_done())
        .count("rows_unanswered", findings.rows_unanswered());
  }
  if (meter.rows_sent() > 0) json.object("send_lag_ns", percentiles_json(meter.send_lag()));
  if (meter.rows_done() > 0) json.object("latency_ns", percentiles_json(meter.latency()));
  return json;
}

std::string paced_text(const Meter& meter) {
  std::string text =
      fmt::format("paced       {} in {}, due in {}; {} a second\n",
                  io::counted(meter.rows_sent(), "row"), spell_nanoseconds(1e9 * meter.seconds()),
                  spell_nanoseconds(1e9 * meter.scheduled_seconds()), spell_quantity(meter.rate()));
  if (meter.rows_sent() > 0) text += "send lag    " + spell_percentiles(meter.send_lag()) + '\n';
  if (meter.rows_done() > 0) text += "latency     " + spell_percentiles(meter.latency()) + '\n';
  return text;
}

std::string search_text(const RateSearch& search) {
  const std::string bound = spell_nanoseconds(static_cast<double>(search.bound.count()));
  if (search.highest == 0) return fmt::format("max rate    none held a p99 of {}\n", bound);
  return fmt::format("max rate    {} rows a second held a p99 of {}\n",
                     spell_quantity(search.highest), bound);
}

std::string sweep_text(const std::vector<Throughput>& sweep) {
  std::string text = "\nworkers    batch   ns a row     median      worst   rows a second\n";
  for (const Throughput& passes : sweep) {
    text += fmt::format("{:7}{:9}{:11.2f}{:11.2f}{:11.2f}{:>16}\n", passes.workers, passes.batch,
                        passes.best(), passes.median(), passes.worst(),
                        spell_quantity(passes.rows_per_second()));
  }
  return text;
}

std::string costs_text(const Costs& costs) {
  constexpr std::size_t kMostShown = 12;
  const std::vector<OperatorCost> all = ranked(costs);
  std::string text = "\nns a row  share  operator\n";
  for (std::size_t i = 0; i < std::min(all.size(), kMostShown); ++i) {
    std::string id = all[i].operator_id;
    std::ranges::replace_if(id, [](unsigned char c) { return c < ' '; }, ' ');
    text += fmt::format("{:8.2f}{:6.0f}%  {}\n", all[i].ns_per_row,
                        100 * all[i].ns_per_row / costs.total(), id);
  }
  if (all.size() > kMostShown)
    text += fmt::format("{:17}and {} more\n", "", all.size() - kMostShown);
  return text;
}

}  // namespace

std::vector<OperatorCost> ranked(const Costs& costs) {
  std::vector<OperatorCost> all = costs.operators;
  all.push_back({"(rows in, results out)", costs.other_ns_per_row});
  std::ranges::sort(all, std::greater(), &OperatorCost::ns_per_row);
  return all;
}

double Findings::worker_skew() const {
  std::uint64_t all = 0;
  std::uint64_t most = 0;
  for (const WorkerCounters& worker : workers) {
    all += worker.rows;
    most = std::max(most, worker.rows);
  }
  return all == 0 ? 1 : static_cast<double>(most * workers.size()) / static_cast<double>(all);
}

std::uint64_t Findings::rows_unanswered() const {
  return paced && sees_completion ? paced->rows_sent() - paced->rows_done() : 0;
}

std::vector<std::string> Findings::warnings() const {
  std::vector<std::string> all;
  if (paced && !paced->kept_up()) {
    all.push_back(fmt::format("could not keep up: {} went more than {} late, the worst by {}",
                              io::counted(paced->rows_behind(), "row"),
                              spell_nanoseconds(Meter::kGrace.count()),
                              spell_nanoseconds(static_cast<double>(paced->send_lag().max()))));
  }
  if (rows_unanswered() > 0) {
    all.push_back(fmt::format(
        "{} went unanswered; latency leaves them out, and takes answers to come in order",
        io::counted(rows_unanswered(), "row")));
  }
  return all;
}

JsonObject Findings::json() const {
  JsonObject json;
  if (throughput) {
    json.number("rows_per_second", throughput->rows_per_second())
        .object("passes", spread_json(*throughput));
  }
  if (!sweep.empty()) json.list("sweep", each_as(sweep, sweep_json));
  if (paced) json.merge(paced_json(*this));
  if (search) {
    json.number("max_rate", search->highest).list("trials", each_as(search->trials, trial_json));
  }
  if (!workers.empty()) {
    json.number("worker_skew", worker_skew()).list("workers", each_as(workers, worker_json));
  }
  if (costs) {
    json.list("operators", each_as(costs->operators, cost_json))
        .number("other_ns_per_row", costs->other_ns_per_row);
  }
  return json;
}

std::string Findings::text() const {
  std::string text;
  if (throughput) {
    text += fmt::format(
        "throughput  {:.2f} ns a row, {} rows a second ({}, batches of {})\n"
        "spread      best of {}; median {:.2f} ns, worst {:.2f} ns\n",
        throughput->best(), spell_quantity(throughput->rows_per_second()),
        io::counted(throughput->workers, "worker"), throughput->batch,
        throughput->ns_per_row.size(), throughput->median(), throughput->worst());
  }
  if (workers.size() > 1) {
    text +=
        fmt::format("skew        the busiest worker had {:.2f} times the mean\n", worker_skew());
  }
  if (paced) text += paced_text(*paced);
  if (search) text += search_text(*search);
  if (!sweep.empty()) text += sweep_text(sweep);
  if (costs) text += costs_text(*costs);
  return text;
}

}  // namespace weir::load
