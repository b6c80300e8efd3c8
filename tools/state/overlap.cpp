#include "tools/state/overlap.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>

#include "operators/state/key_word.hpp"
#include "runtime/snapshot/stored_snapshot.hpp"
#include "tools/text/names.hpp"

namespace weir::tools {
namespace {

/// The last times that one KeyedPipeline's keys had on one port.
struct KeyTimes {
  std::vector<std::size_t> columns;  ///< Empty if the key is not simply some of the port's.
  std::unordered_map<std::string, Time> by_key;
  Time highest = INT64_MIN;
};

std::vector<std::size_t> key_columns(const Part& part, const PortLayout& port) {
  std::vector<std::size_t> columns;
  for (const Field& field : part.key) {
    const auto found = std::ranges::find_if(port.columns, [&](const ColumnLayout& column) {
      return column.use.key && same_name(column.name, field.name);
    });
    if (found == port.columns.end()) return {};
    columns.push_back(static_cast<std::size_t>(found - port.columns.begin()));
  }
  return columns;
}

/// As a record has it. Nothing if a cell of the last row is missing.
std::optional<std::string> stored_key(const PortRows& rows, std::span<const std::size_t> columns) {
  RecordWriter key;
  for (const std::size_t index : columns) {
    const ColumnRows& column = rows.columns[index];
    if (column.present.size() > rows.times.size()) return std::nullopt;
    if (!column.texts.empty()) key.text(column.texts.back());
    if (!column.integers.empty()) key.integer(column.integers.back());
    if (!column.numbers.empty()) key.cell(to_cell(number_word(column.numbers.back())));
  }
  return std::string(key.view());
}

Time highest_of(std::span<const Delivery> deliveries) {
  if (deliveries.empty()) return INT64_MAX;  // Another program wrote the state.
  return std::ranges::max(deliveries, {}, &Delivery::highest).highest;
}

bool forgets_keys(const std::shared_ptr<Part>& part) {
  return !part->key.empty() && std::ranges::count(part->fields, "last row", &Field::name) > 0;
}

}  // namespace

class StoredTimes {
 public:
  StoredTimes(StoredSnapshot stored, Layout layout)
      : stored_(std::move(stored)), layout_(std::move(layout)) {
    if (std::ranges::any_of(stored_.manifest.layout.parts, forgets_keys)) {
      for (const StoredInlet& inlet : stored_.manifest.inlets)
        forgotten_before_ = std::max(forgotten_before_, inlet.times.highest);
    }
    // Only a final version is sure to outlast this run's own snapshots.
    if (stored_.version.info().note != kFinalNote) load_once();
  }

  /// Whether the last of `rows` is before the stored time. For rows that `may_repeat` earlier ones,
  /// also whether it is at that time, or is of a key that may have expired.
  [[nodiscard]] bool cover(Time time, std::size_t port, const PortRows& rows,
                           bool may_repeat) const {
    const auto is_covered = [&](Time last) { return time < last || (time == last && may_repeat); };
    for (const StoredInlet& inlet : stored_.manifest.inlets) {
      if (port < inlet.times.last.size() && is_covered(inlet.times.last[port])) return true;
    }
    load_once();
    bool is_known = false;
    for (const auto& [place, times] : keys_) {
      if (place.second != port) continue;
      if (times.columns.empty()) {  // A computed key cannot be looked up.
        if (is_covered(times.highest)) return true;
        continue;
      }
      const std::optional<std::string> key = stored_key(rows, times.columns);
      if (!key) return false;
      const auto found = times.by_key.find(*key);
      if (found == times.by_key.end()) continue;
      if (is_covered(found->second)) return true;
      is_known = true;
    }
    return may_repeat && !is_known && time < forgotten_before_;
  }

 private:
  void load_once() const {
    const std::scoped_lock lock(mutex_);
    if (loaded_) return;
    for (const ChunkInfo& info : stored_.manifest.chunks) {
      const KeyChunk chunk = stored_.read(info);
      for (RecordReader records(chunk.records); !records.done();) {
        const std::string key(records.block());
        add_record(info.part, key, RecordReader(records.block()));
      }
    }
    loaded_ = true;
  }

  void add_record(std::size_t part, const std::string& key, RecordReader fields) const {
    if (fields.done()) {  // The key has expired.
      for (auto& [place, times] : keys_) {
        if (place.first == part) times.by_key.erase(key);
      }
      return;
    }
    for (std::size_t left = fields.length(); left > 0; --left) {
      const auto port = static_cast<std::size_t>(fields.integer()) - 1;
      const Time last = fields.integer();
      if (port >= layout_.ports.size()) continue;
      const auto [entry, is_new] = keys_.try_emplace({part, port});
      if (is_new) {
        entry->second.columns =
            key_columns(*stored_.manifest.layout.parts[part], layout_.ports[port]);
      }
      entry->second.by_key[key] = last;
      entry->second.highest = std::max(entry->second.highest, last);
    }
  }

  StoredSnapshot stored_;
  Layout layout_;
  Time forgotten_before_ = INT64_MIN;  // All rows of the keys that have expired are earlier.

  mutable std::mutex mutex_;  // For the two below, until they are loaded.
  mutable bool loaded_ = false;
  mutable std::map<std::pair<std::size_t, std::size_t>, KeyTimes> keys_;  // By part and port.
};

namespace {

class StoredOverlap final : public Overlap {
 public:
  StoredOverlap(std::shared_ptr<const StoredTimes> times, std::vector<Delivery> deliveries,
                bool skips, const InputRead* original)
      : Overlap(end_of(deliveries, original != nullptr && !skips), skips),
        times_(std::move(times)),
        deliveries_(std::move(deliveries)) {
    if (original != nullptr) original_ = *original;
  }

  [[nodiscard]] std::string explain(Time time) const override {
    const auto first = std::ranges::find_if(deliveries_, [&](const Delivery& delivery) {
      return delivery.highest > time || (original_ && delivery.base == original_->delivery);
    });
    std::string way_back = "--from-version V goes back to an earlier state";
    if (first != deliveries_.end() && first->base) {
      way_back = fmt::format("--from-version {} goes back to the state before {}", *first->base,
                             first->first_input);
    } else if (first != deliveries_.end()) {
      way_back = fmt::format("start a new catalog, as --from-version has no state before {}",
                             first->first_input);
    }
    const std::string cause =
        original_ && time == highest_of(deliveries_)
            ? fmt::format("this input begins at the time that {} did", original_->name)
            : "this row is from before the time that the stored state has reached";
    return fmt::format(
        "{}, so rows would be counted twice. To replace them, {}; to keep them, --overlap skip "
        "reads only what is new; if these are other rows, --overlap allow takes them",
        cause, way_back);
  }

 private:
  static Time end_of(std::span<const Delivery> deliveries, bool with_highest) {
    const Time highest = highest_of(deliveries);
    return with_highest && highest < INT64_MAX ? highest + 1 : highest;
  }

  [[nodiscard]] bool look_up(Time time, std::size_t port, const PortRows& rows) const override {
    return times_->cover(time, port, rows, skips() || original_.has_value());
  }

  std::shared_ptr<const StoredTimes> times_;
  std::vector<Delivery> deliveries_;
  std::optional<InputRead> original_;
};

}  // namespace

std::shared_ptr<const StoredTimes> find_times(const std::string& catalog, std::uint64_t base,
                                              std::uint64_t restored, const Layout& layout) {
  const Catalog opened(catalog);
  const bool has_base = opened.find(static_cast<VersionNumber>(base)).has_value();
  auto stored = StoredSnapshot::find(opened, has_base ? base : restored);
  if (!stored || stored->manifest.layout.tick_ns != layout.time.tick.count()) return nullptr;
  return std::make_shared<StoredTimes>(std::move(*stored), layout);
}

FirstTimes first_times(const Input& input, const Binding& binding) {
  Block block;
  block.binding = std::make_shared<const Binding>(binding);
  block.text.append(input.sample());
  parse(block);
  FirstTimes times;
  if (block.stretches.empty()) return times;
  times.first = block.ports[block.stretches.front().port].times.front();
  for (const PortRows& rows : block.ports) {
    for (const Time time : rows.times) times.highest = std::max(times.highest, time);
  }
  return times;
}

bool goes_on_from_latest(FirstTimes times, const Diary& diary) {
  return times.first == highest_of(diary.deliveries) && times.highest > times.first;
}

const InputRead* find_original(const InputRead& input, const Diary& diary) {
  if (input.first_time == INT64_MIN) return nullptr;
  const auto found = std::ranges::find_if(diary.inputs, [&](const InputRead& earlier) {
    return earlier.first_time == input.first_time && earlier.port == input.port &&
           earlier.delivery != input.delivery;
  });
  return found != diary.inputs.end() ? &*found : nullptr;
}

std::shared_ptr<const Overlap> make_overlap(std::shared_ptr<const StoredTimes> times,
                                            const Diary& diary, bool skips,
                                            const InputRead* original) {
  return std::make_shared<StoredOverlap>(std::move(times), diary.deliveries, skips, original);
}

}  // namespace weir::tools
