#include "io/state/overlap.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "io/failure.hpp"

namespace weir::io {
namespace {

RowPrint print_of(const PortRows& rows, std::size_t port, std::size_t row) {
  return {rows.times[row], rows.hash_row(row) + port};
}

/// A stored row as it was read, since a column that is not read has no cells.
PortRows as_row(Time time, std::span<const Value> values) {
  PortRows rows{.times = {time}};
  for (const Value& value : values) {
    ColumnRows& column = rows.columns.emplace_back();
    if (value.missing()) {
      column.set_missing(0);
    } else if (value.kind() == Kind::kText) {
      column.texts = {value.text()};
    } else if (value.kind() == Kind::kInt64) {
      column.integers = {value.int64()};
    } else {
      column.numbers = {value.number()};
    }
  }
  return rows;
}

/// The bytes are equal for equal keys, and for no others.
void add_to_key(std::string& key, const Value& value) {
  std::int64_t word = 0;
  if (value.kind() == Kind::kNumber) {
    word = std::isnan(value.number()) ? -1 : std::bit_cast<std::int64_t>(value.number() + 0.0);
  } else {
    word = value.kind() == Kind::kText ? std::ssize(value.text()) : value.int64();
  }
  key.append(reinterpret_cast<const char*>(&word), sizeof word);
  if (value.kind() == Kind::kText) key += value.text();
}

Time earlier_by(Time time, Time ticks) {
  return time < INT64_MIN + ticks ? INT64_MIN : time - ticks;
}

}  // namespace

// `since` follows the earlier of each two rows, so that one wild time does not move it.
Time RecentRowTracker::add(const RowBlock& block) {
  Time highest = INT64_MIN;
  Time borne_out = INT64_MIN;
  for (const auto [port, first, count] : block.stretches) {
    for (const Time time : std::span(block.ports[port].times).subspan(first, count)) {
      highest = std::max(highest, time);
      borne_out = std::max(borne_out, std::min(time, std::exchange(previous_, time)));
    }
  }
  recent_.since = std::max(recent_.since, borne_out);
  for (const auto [port, first, count] : block.stretches) {
    const PortRows& rows = block.ports[port];
    for (std::size_t row = first; row < first + count; ++row) {
      if (rows.times[row] >= recent_.since) recent_.rows.push_back(print_of(rows, port, row));
    }
  }
  if (recent_.rows.size() > 2 * last_size_) last_size_ = recent().rows.size();
  return highest;
}

const RecentRows& RecentRowTracker::recent() {
  std::erase_if(recent_.rows, [&](const RowPrint& row) { return row.time < recent_.since; });
  return recent_;
}

/// The last time of each key in one version, or of each port where the program orders that. The
/// keys are read only once a row needs them.
class OverlapScreen::StoredTimes {
 public:
  StoredTimes(StoredState stored, PlanSummary plan, const KeyAliases* aliases, bool is_ahead)
      : stored_(std::move(stored)), plan_(std::move(plan)), aliases_(aliases), is_ahead_(is_ahead) {
    // Only a final version is sure to outlast this run's own snapshots.
    if (!stored_.summary().is_final) load();
  }

  /// Whether the state may have seen a row that is not among the recent ones.
  [[nodiscard]] bool cover(const PortRows& rows, std::size_t port, std::size_t row, Time since) {
    const Time time = rows.times[row];
    if (!plan_.keeps_state) return time < since;
    const auto is_covered = [&](Time last) { return time < last || (time == last && !is_ahead_); };
    for (const auto& [checked, last] : port_times_) {
      if (checked == port && is_covered(last)) return true;
    }
    if (!is_loaded_) load();
    const std::optional<std::string> key = stored_key(rows, port, row);
    bool is_known = false;
    for (const auto& [place, times] : keys_) {
      if (place.second != port) continue;
      if (key_names_[place.first].size() != plan_.key_columns[port].size()) {
        if (is_covered(times.highest)) return true;  // A computed key cannot be looked up.
      } else if (const auto found = key ? times.by_key.find(*key) : times.by_key.end();
                 found != times.by_key.end()) {
        if (is_covered(found->second)) return true;
        is_known = true;
      }
    }
    // A key that has expired had all its rows a ttl before the clock.
    return !is_known && plan_.shortest_ttl &&
           time < earlier_by(stored_.clock(), *plan_.shortest_ttl);
  }

  /// Whether the state has had a row of its key, at its time or later, on a port that looks it up.
  [[nodiscard]] bool have_passed(const PortRows& rows, std::size_t port, std::size_t row) {
    const auto looks_up = [&](std::size_t other) {
      return other < plan_.rank.size() && plan_.rank[other] > plan_.rank[port];
    };
    if (plan_.rank[port] == std::ranges::max(plan_.rank)) return false;
    const auto is_passed = [&](Time last) { return rows.times[row] <= last; };
    for (const auto& [other, last] : port_times_) {
      if (looks_up(other) && is_passed(last)) return true;
    }
    if (!is_loaded_) load();
    const std::optional<std::string> key = stored_key(rows, port, row);
    return key && std::ranges::any_of(keys_, [&](const auto& entry) {
             const auto found = entry.second.by_key.find(*key);
             return looks_up(entry.first.second) && found != entry.second.by_key.end() &&
                    is_passed(found->second);
           });
  }

 private:
  /// The last times that one KeyedPipeline's keys had on one port.
  struct KeyTimes {
    std::unordered_map<std::string, Time> by_key;
    Time highest = INT64_MIN;
  };

  /// Nothing if a cell is missing.
  [[nodiscard]] std::optional<std::string> stored_key(const PortRows& rows, std::size_t port,
                                                      std::size_t row) const {
    std::string key;
    for (const std::size_t index : plan_.key_columns[port]) {
      const ColumnRows& column = rows.columns[index];
      if (!column.has(row)) return std::nullopt;
      if (!column.integers.empty()) add_to_key(key, column.integers[row]);
      if (!column.numbers.empty()) add_to_key(key, column.numbers[row]);
      if (column.texts.empty()) continue;
      const std::string_view text = column.texts[row];
      aliases_ != nullptr ? add_to_key(key, aliases_->stored(port, index, text))
                          : add_to_key(key, text);
    }
    return key;
  }

  void load() {
    stored_.visit_keys([this](const StoredState::Key& stored) {
      std::string key;
      for (const Value& value : stored.values) add_to_key(key, value);
      for (auto& [place, times] : keys_) {
        if (stored.has_gone && place.first == stored.pipeline) times.by_key.erase(key);
      }
      for (const auto& [port, last] : stored.last_times) {
        KeyTimes& times = keys_[{stored.pipeline, port}];
        times.by_key[key] = last;
        times.highest = std::max(times.highest, last);
      }
    });
    is_loaded_ = true;
  }

  StoredState stored_;
  std::vector<StoredState::LastTime> port_times_ = stored_.last_times();
  std::vector<std::vector<std::string>> key_names_ = stored_.key_names();
  PlanSummary plan_;
  const KeyAliases* aliases_;
  bool is_ahead_;  // It has some of this input's own rows, and was perhaps cut between equal times.
  bool is_loaded_ = false;
  std::map<std::pair<std::size_t, std::size_t>, KeyTimes> keys_;  // By part and port.
};

OverlapScreen::OverlapScreen(Options options, const Layout& layout, PlanSummary plan,
                             std::vector<Delivery> deliveries, const RecentRows& recent)
    : options_(std::move(options)),
      deliveries_(std::move(deliveries)),
      // With no deliveries, another program wrote the state.
      latest_(deliveries_.empty() ? INT64_MAX
                                  : std::ranges::max(deliveries_, {}, &Delivery::highest).highest),
      since_(recent.since) {
  for (const RowPrint& row : recent.rows) ++recent_[row];
  const Catalog catalog(options_.catalog);
  const bool has_base = catalog.find(static_cast<VersionNumber>(options_.base)).has_value();
  auto stored = StoredState::find(catalog, has_base ? options_.base : options_.restored);
  if (!stored || stored->tick() != layout.time.tick) return;
  stored->visit_waiting([this](std::size_t port, Time time, std::span<const Value> values) {
    if (!options_.resumes && time < since_) ++recent_[print_of(as_row(time, values), port, 0)];
  });
  times_ = std::make_unique<StoredTimes>(std::move(*stored), std::move(plan), options_.aliases,
                                         !has_base);
}

OverlapScreen::~OverlapScreen() = default;

std::size_t OverlapScreen::admit(const RowBlock& block, const Stretch& rows) {
  const PortRows& port = block.ports[rows.port];
  for (std::size_t i = 0; i < rows.count && times_; ++i) {
    const std::size_t row = rows.first + i;
    if (port.times[row] > latest_) continue;
    is_late_ = false;
    if (options_.applies_to(block.origin_of(port.records[row])) && overlaps(port, rows.port, row))
      return i;
    is_late_ = times_->have_passed(port, rows.port, row);
    if (is_late_) return i;
  }
  return rows.count;
}

bool OverlapScreen::overlaps(const PortRows& rows, std::size_t port, std::size_t row) {
  const Time time = rows.times[row];
  if (const auto seen = recent_.find(print_of(rows, port, row)); seen != recent_.end()) {
    if (--seen->second == 0) recent_.erase(seen);
    return true;
  }
  if (time >= since_ && time == latest_) return false;
  return times_->cover(rows, port, row, since_);
}

Reject OverlapScreen::refuse(const RowBlock& block, const Stretch& row) {
  if (is_late_ && options_.on_late == OnLate::kSkip) return Reject::kLate;
  if (is_late_) {
    throw run_failure(block.place(block.record_of(row)) +
                      ": this row is late: an earlier run has joined a row that should have seen "
                      "it. With --growing "
                      "a merge waits for all its files; --from-version goes back, and --late skip "
                      "leaves late rows out");
  }
  if (options_.skips) return Reject::kOverlap;
  const Time time = block.ports[row.port].times[row.first];
  const auto first = std::ranges::find_if(
      deliveries_, [&](const Delivery& delivery) { return delivery.highest >= time; });
  std::string way_back = "--from-version V goes back to an earlier state";
  if (first != deliveries_.end() && first->base) {
    way_back = fmt::format("--from-version {} goes back to the state before {}", *first->base,
                           first->first_input);
  } else if (first != deliveries_.end()) {
    way_back = fmt::format("start a new catalog, as --from-version has no state before {}",
                           first->first_input);
  }
  throw run_failure(fmt::format(
      "{}: this row is from a time that the stored state already covers, so rows would be counted "
      "twice. To replace them, {}; to keep them, --overlap skip reads only what follows them; if "
      "these "
      "are other rows, --overlap allow takes them",
      block.place(block.record_of(row)), way_back));
}

RecentRows OverlapScreen::unmatched() const {
  RecentRows rest{since_};
  for (const auto& [row, count] : recent_) rest.rows.insert(rest.rows.end(), count, row);
  return rest;
}

}  // namespace weir::io
