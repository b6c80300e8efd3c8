#include "weir/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "weir/error.hpp"

namespace weir {
namespace {

constexpr std::string_view kOfferedHelp = "Rows pushed, or skipped before that.";
constexpr std::string_view kSkippedHelp = "Rows turned away on entry.";

/// The length of the well-formed UTF-8 character that `text` begins with, or 0.
std::size_t character_bytes(std::string_view text) noexcept {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const std::size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < size) return 0;
  std::uint32_t code = lead & (0x7F >> size);
  for (std::size_t i = 1; i < size; ++i) {
    if ((text[i] & 0xC0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3F);
  }
  const bool overlong = (size == 3 && code < 0x800) || (size == 4 && code < 0x10000);
  return overlong || (code >= 0xD800 && code < 0xE000) || code > 0x10FFFF ? 0 : size;
}

/// One byte that is not UTF-8 would make Prometheus refuse the whole scrape.
std::string label_value(std::string_view text) {
  std::string value;
  while (!text.empty()) {
    const std::size_t size = character_bytes(text);
    const char c = text[0];
    if (c == '\\' || c == '"' || c == '\n') {
      value += {'\\', c == '\n' ? 'n' : c};
    } else {
      const bool unfit = size == 0 || static_cast<unsigned char>(c) < ' ';
      value += unfit ? "\uFFFD" : text.substr(0, size);
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return value;
}

bool is_label_name(std::string_view name) noexcept {
  const auto is_letter = [](char c) { return c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z'); };
  return !name.empty() && is_letter(name[0]) && !name.starts_with("__") &&
         std::ranges::all_of(name, [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); });
}

double in_seconds(std::chrono::nanoseconds time) noexcept {
  return std::chrono::duration<double>(time).count();
}

}  // namespace

/// Adds samples that share some labels.
class Metrics::Source {
 public:
  Source(Metrics& metrics, const Labels& labels) : metrics_(metrics) {
    for (const auto& [name, value] : labels) label(name, value);
  }

  [[nodiscard]] Source with(const std::string& name, std::string_view value) const {
    Source narrower = *this;
    narrower.label(name, value);
    return narrower;
  }

  /// A name that ends in _total is a counter, and any other a gauge. Both texts are literals.
  template <class Number>
  void add(std::string_view name, std::string_view help, Number value) const {
    Family& family = metrics_.families_[name];
    family.help = help;
    family.samples[written_] += static_cast<double>(value);
  }

 private:
  void label(const std::string& name, std::string_view value) {
    if (!is_label_name(name) || !names_.insert(name).second) {
      throw Error(ErrorCode::kUsage,
                  fmt::format("'{}' cannot be a label: it is no name, or it is in use", name));
    }
    written_ += fmt::format("{}{}=\"{}\"", written_.empty() ? "" : ",", name, label_value(value));
  }

  Metrics& metrics_;
  std::set<std::string> names_;
  std::string written_;
};

void Metrics::add(const Counters& engine, const Labels& labels) {
  const Source all(*this, labels);
  all.add("rows_offered_total", kOfferedHelp, engine.offered);
  all.add("rows_processed_total", "Rows that the program has run.", engine.processed);
  all.add("rows_refused_total", "Rows not accepted, or behind an error.", engine.refused);
  for (const auto& [reason, rows] :
       {std::pair{"late", engine.late}, std::pair{"missing_key", engine.missing_key},
        std::pair{"malformed", engine.malformed}}) {
    all.with("reason", reason).add("rows_skipped_total", kSkippedHelp, rows);
  }
  all.add("rows_waiting", "Rows that wait for the lateness to pass.", engine.waiting);
  all.add("results_total", "Rows of results.", engine.results);
  all.add("keys", "Keys that have state.", engine.keys);
  all.add("state_bytes", "Memory of all state.", engine.state_bytes);
}

void Metrics::add_skipped(std::string_view reason, std::uint64_t rows, const Labels& labels) {
  const Source all(*this, labels);
  all.with("reason", reason).add("rows_skipped_total", kSkippedHelp, rows);
  if (families_.contains("rows_offered_total")) all.add("rows_offered_total", kOfferedHelp, rows);
}

void Metrics::add(const RuntimeCounters& runtime, const Labels& labels) {
  add(static_cast<const Counters&>(runtime), labels);
  const Source all(*this, labels);
  for (std::size_t i = 0; i < runtime.workers.size(); ++i) {
    const WorkerCounters& worker = runtime.workers[i];
    const Source one = all.with("worker", std::to_string(i));
    one.add("worker_rows_total", "Rows that the worker has run.", worker.rows);
    one.add("worker_batches_total", "Batches that the worker has run.", worker.batches);
    one.add("worker_parks_total", "Times that the worker went to sleep.", worker.parks);
    one.add("worker_keys", "Keys that the worker owns.", worker.keys);
  }
  for (const LaneCounters& lane : runtime.lanes) {
    const Source one = all.with("inlet", lane.inlet).with("worker", std::to_string(lane.worker));
    one.add("lane_rows_total", "Rows sent from the inlet to the worker.", lane.rows);
    one.add("lane_depth", "Batches in flight between the inlet and the worker.", lane.depth);
    one.add("lane_full_total", "Times that a push found the lane full.", lane.full);
  }
  add(runtime.rulesets, labels);
  const SnapshotCounters& snapshots = runtime.snapshots;
  if (!snapshots.enabled) return;
  all.add("snapshots_total", "Snapshots committed.", snapshots.committed);
  all.add("snapshots_failed_total", "Snapshots that failed.", snapshots.failed);
  all.add("snapshot_age_seconds", "How long rows have gone without a snapshot; 0 if none has.",
          in_seconds(snapshots.age));
  all.add("snapshot_longest_pause_seconds", "The longest that a snapshot has held up a worker.",
          in_seconds(snapshots.longest_pause));
}

void Metrics::add(std::span<const HotKey> keys, const Labels& labels) {
  const Source all(*this, labels);
  for (const HotKey& hot : keys) {
    all.with("operator", hot.operator_id)
        .with("key", hot.key)
        .add("hot_key_share", "The key's part of the operator's recent rows.", hot.share);
  }
}

void Metrics::add(std::span<const RulesetCounters> pipe, const Labels& labels) {
  const Source all(*this, labels);
  for (const RulesetCounters& ruleset : pipe) {
    const Source one = all.with("ruleset", ruleset.name);
    one.add("pipe_waiting", "Messages accepted and not yet dispatched.", ruleset.waiting);
    one.add("pipe_in_flight", "Messages dispatched that await feedback.", ruleset.in_flight);
    one.add("pipe_completed_total", "Slots given back, for any reason.", ruleset.completed);
    one.add("pipe_failed_total", "Messages whose feedback was a failure.", ruleset.failed);
    one.add("pipe_timed_out_total", "Messages that outlasted the Timeout.", ruleset.timed_out);
    one.add("pipe_dropped_total", "Duplicates that were dropped.", ruleset.dropped);
  }
}

std::string Metrics::text() const {
  std::string text;
  for (const auto& [name, family] : families_) {
    text += fmt::format("# HELP weir_{0} {1}\n# TYPE weir_{0} {2}\n", name, family.help,
                        name.ends_with("_total") ? "counter" : "gauge");
    for (const auto& [labels, value] : family.samples) {
      text += fmt::format("weir_{}{} {}\n", name, labels.empty() ? "" : '{' + labels + '}', value);
    }
  }
  return text;
}

}  // namespace weir
