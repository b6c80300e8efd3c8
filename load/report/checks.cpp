#include "load/report/checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <set>

#include "io/failure.hpp"
#include "io/text/names.hpp"
#include "io/text/numbers.hpp"
#include "load/units.hpp"
#include "support/json.hpp"
#include "support/nanoseconds.hpp"
#include "support/read_file.hpp"

namespace weir::load {
namespace {

constexpr std::size_t kMostStatsBytes = std::size_t{16} << 20;
/// Delays differ by this much from run to run on a quiet machine.
constexpr double kJitterNs = 100'000;

const std::vector<std::string>& requirable_figures() {
  static const std::vector<std::string> names{"latency_ns.p50",   "latency_ns.p99",
                                              "latency_ns.p999",  "latency_ns.max",
                                              "send_lag_ns.p50",  "send_lag_ns.p99",
                                              "send_lag_ns.p999", "send_lag_ns.max",
                                              "ns_per_row",       "passes.median",
                                              "passes.worst",     "rows_per_second",
                                              "bytes_per_key",    "keys",
                                              "worker_skew",      "max_rate",
                                              "rows_in",          "rows_out",
                                              "rows_skipped",     "missing_cells",
                                              "rows_sent",        "rows_behind",
                                              "rows_answered",    "rows_unanswered",
                                              "seconds",          "rate"};
  return names;
}

bool is_delay(std::string_view figure) { return figure.find("_ns.") != std::string_view::npos; }

bool is_nanoseconds(std::string_view figure) {
  return is_delay(figure) || figure.ends_with("ns_per_row") || figure.starts_with("passes.");
}

std::string spell_figure(std::string_view figure, double value) {
  return is_nanoseconds(figure) ? spell_nanoseconds(value) : fmt::format("{:.9g}", value);
}

std::optional<double> parse_bound(std::string_view figure, std::string_view text) {
  const std::size_t unit_at = text.find_last_of("0123456789.") + 1;
  std::string unit(io::trimmed(text.substr(unit_at)));
  double value = 0;
  if (!io::parse_number(text.substr(0, unit_at), value) || value < 0) return std::nullopt;
  if (unit.empty()) return value;
  if (is_nanoseconds(figure) || figure == "seconds") {
    const auto one = parse_nanoseconds('1' + (unit == "µs" ? "us" : unit));
    if (!one) return std::nullopt;
    return value * static_cast<double>(one->count()) / (figure == "seconds" ? 1e9 : 1);
  }
  constexpr std::array<std::pair<std::string_view, double>, 5> kMultiples{
      {{"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {"KiB", 1 << 10}, {"MiB", 1 << 20}}};
  for (const auto& [suffix, multiple] : kMultiples) {
    if (suffix == unit) return value * multiple;
  }
  return std::nullopt;
}

void collect_numbers(const Json& value, const std::string& path, Figures& figures) {
  if (value.is_number()) figures.numbers[path] = value.get<double>();
  if (!value.is_structured()) return;
  for (const auto& item : value.items()) {
    collect_numbers(item.value(), path.empty() ? item.key() : path + '.' + item.key(), figures);
  }
}

template <class Value>
Value value_or(const std::map<std::string, Value>& map, const std::string& name,
               const Value& fallback) {
  const auto found = map.find(name);
  return found == map.end() ? fallback : found->second;
}

/// Those that are steady enough to compare, and mean the same in any two runs of one workload.
std::vector<std::string> comparable_figures(const Figures& old) {
  std::vector<std::string> names{"ns_per_row", "bytes_per_key", "max_rate", "rows_unanswered"};
  for (int i = 0; old.numbers.contains(fmt::format("sweep.{}.ns_per_row", i)); ++i) {
    names.push_back(fmt::format("sweep.{}.ns_per_row", i));
  }
  // Unless it is given one, bench chooses its rate by the throughput that it finds.
  if (value_or<std::string>(old.workload, "command", "") == R"("replay")" ||
      old.workload.contains("rate")) {
    const std::string delay = old.numbers.contains("latency_ns.p50") ? "latency_ns" : "send_lag_ns";
    names.insert(names.end(), {delay + ".p50", delay + ".p99"});
  }
  std::erase_if(names, [&](const std::string& name) { return !old.numbers.contains(name); });
  return names;
}

}  // namespace

Figures Figures::parse(std::string_view json) {
  const Json stats = parse_json(json, {}, "it");
  Figures figures;
  collect_numbers(stats, "", figures);
  if (const Json* machine = member(stats, "machine")) figures.machine = machine->dump();
  if (const Json* complete = member(stats, "complete")) figures.complete = *complete == true;
  if (const Json* workload = member(stats, "workload")) {
    for (const auto& item : workload->items()) {
      // 5.0 is 5, whichever tool has rewritten the file.
      const std::optional<std::int64_t> whole = integer_of(item.value());
      figures.workload[item.key()] = whole ? std::to_string(*whole) : item.value().dump();
    }
  }
  return figures;
}

Requirement::Requirement(const std::string& text) : text_(text) {
  const std::size_t sign_at = std::min(text.find_first_of("<>="), text.size());
  const std::size_t bound_at = std::min(text.find_first_not_of("<>=", sign_at), text.size());
  const std::string sign = text.substr(sign_at, bound_at - sign_at);
  if (!std::set<std::string>{"<", "<=", "=", "==", ">=", ">"}.contains(sign)) {
    throw io::usage_failure(
        "--require takes a comparison in quotes, such as 'latency_ns.p99<=5ms', not " +
        io::shown(text));
  }
  below_ = sign.starts_with('<');
  above_ = sign.starts_with('>');
  equal_ = sign.ends_with('=');

  figure_ = io::trimmed(std::string_view(text).substr(0, sign_at));
  const std::vector<std::string>& known = requirable_figures();
  if (std::ranges::find(known, figure_) == known.end()) {
    throw io::usage_failure(fmt::format("--require: there is no figure {}{} (there are {})",
                                        io::shown(figure_), io::suggestion(figure_, known),
                                        io::listed(known)));
  }
  const std::string_view spelling = io::trimmed(std::string_view(text).substr(bound_at));
  const std::optional<double> bound = parse_bound(figure_, spelling);
  if (!bound) {
    throw io::usage_failure(fmt::format(
        "--require: {} is compared with {}, not {}", figure_,
        is_nanoseconds(figure_) ? "a duration such as 5ms" : "a number such as 250 or 1.5M",
        io::shown(spelling)));
  }
  bound_ = *bound;
}

Verdict Requirement::check(const Figures& figures) const {
  const auto found = figures.numbers.find(figure_);
  if (found == figures.numbers.end()) return {false, text_ + ": it was not measured"};
  const double value = found->second;
  const bool held = value < bound_ ? below_ : value > bound_ ? above_ : equal_;
  return {held, fmt::format("{}: it was {}", text_, spell_figure(figure_, value))};
}

Baseline::Baseline(std::string path) : path_(std::move(path)) {
  const std::string wrong = fmt::format("--compare: {} is not what --stats writes", path_);
  try {
    old_ = Figures::parse(read_file(path_, kMostStatsBytes));
  } catch (const Error& error) {
    throw io::usage_failure(io::with_remark(wrong, error.what()));
  }
  if (!old_.complete) {
    throw io::usage_failure(fmt::format("--compare: {} is of a run that ended early", path_));
  }
  if (!old_.workload.contains("command") || comparable_figures(old_).empty()) {
    throw io::usage_failure(io::with_remark(wrong, "it has no workload, or nothing to compare"));
  }
}

void Baseline::require_alike(const Figures& now, std::span<const std::string> excused) const {
  if (value_or(old_.numbers, "format_version", 0.0) != now.numbers.at("format_version")) {
    throw io::usage_failure(fmt::format("--compare: {} has another format_version", path_));
  }
  std::set<std::string> fields;
  for (const Figures* figures : {&old_, &now}) {
    for (const auto& [field, value] : figures->workload) fields.insert(field);
  }
  std::string differences;
  for (const std::string& field : fields) {
    // A file is known by its digest, wherever it lies, and a receiver by its protocol.
    if (field.ends_with("_digest") || field == "address") continue;
    if (field != "command" && std::ranges::find(excused, field) != excused.end()) continue;
    const auto spelt = [&](const Figures& figures, const std::string& name) {
      return value_or<std::string>(figures.workload, name, "not given");
    };
    const std::string digest = field + "_digest";
    const bool by_digest = old_.workload.contains(digest) && now.workload.contains(digest);
    if (spelt(old_, by_digest ? digest : field) == spelt(now, by_digest ? digest : field)) continue;
    differences +=
        spelt(old_, field) == spelt(now, field)
            ? fmt::format("\n  {}: the contents of {} differ", field, spelt(now, field))
            : fmt::format("\n  {}: was {}, is {}", field, spelt(old_, field), spelt(now, field));
  }
  if (differences.empty()) return;
  throw io::usage_failure(fmt::format(
      "--compare: {} is of an unlike workload (--allow-unlike FIELD compares it anyway){}", path_,
      differences));
}

std::vector<Verdict> Baseline::compare(const Figures& now, double tolerance_percent) const {
  std::vector<Verdict> verdicts;
  for (const std::string& name : comparable_figures(old_)) {
    if (!now.numbers.contains(name)) {
      verdicts.push_back({false, fmt::format("{} is in {}, but was not measured", name, path_)});
      continue;
    }
    const double before = old_.numbers.at(name);
    const double after = now.numbers.at(name);
    const double loss = name == "max_rate" ? before - after : after - before;
    const double allowed = before * tolerance_percent / 100;
    const bool is_jitter = is_delay(name) && loss > allowed && loss <= kJitterNs;
    const std::string change =
        before > 0 ? fmt::format("{:+.1f}%, ", 100 * (after - before) / before) : "";
    verdicts.push_back(
        {loss <= allowed || is_jitter,
         fmt::format(
             "{} went from {} to {} ({}{})", name, spell_figure(name, before),
             spell_figure(name, after), change,
             is_jitter ? "within jitter" : fmt::format("tolerance {:g}%", tolerance_percent))});
  }
  return verdicts;
}

}  // namespace weir::load
