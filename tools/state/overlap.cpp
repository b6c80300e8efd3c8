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

class StoredOverlap final : public Overlap {
 public:
  StoredOverlap(StoredSnapshot stored, bool skips, Layout layout, std::vector<Delivery> deliveries)
      : Overlap(highest_of(deliveries), skips),
        stored_(std::move(stored)),
        layout_(std::move(layout)),
        deliveries_(std::move(deliveries)) {
    // Only a final version is sure to outlast this run's own snapshots.
    if (stored_.version.info().note != kFinalNote) load_once();
  }

  [[nodiscard]] std::string explain(Time time) const override {
    const auto first = std::ranges::find_if(
        deliveries_, [time](const Delivery& delivery) { return delivery.highest > time; });
    std::string way_back = "--from-version V goes back to an earlier state";
    if (first != deliveries_.end() && first->base) {
      way_back = fmt::format("--from-version {} goes back to the state before {}", *first->base,
                             first->first_input);
    } else if (first != deliveries_.end()) {
      way_back = fmt::format("start a new catalog, as --from-version has no state before {}",
                             first->first_input);
    }
    return "this row is from before the time that the stored state has reached, so rows would be "
           "counted twice. To replace them, " +
           way_back + "; to keep them, --overlap skip reads only what is new";
  }

 private:
  [[nodiscard]] bool look_up(Time time, std::size_t port, const PortRows& rows) const override {
    const auto is_covered = [&](Time last) { return time < last || (time == last && skips()); };
    for (const StoredInlet& inlet : stored_.manifest.inlets) {
      if (port < inlet.times.last.size() && is_covered(inlet.times.last[port])) return true;
    }
    load_once();
    for (const auto& [place, times] : keys_) {
      if (place.second != port) continue;
      // A computed key cannot be looked up. Skipping is then left to the rule for late rows.
      if (times.columns.empty()) return !skips();
      const std::optional<std::string> key = stored_key(rows, times.columns);
      const auto found = key ? times.by_key.find(*key) : times.by_key.end();
      if (found != times.by_key.end() && is_covered(found->second)) return true;
    }
    return false;
  }

  void load_once() const {
    const std::lock_guard lock(mutex_);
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
    }
  }

  StoredSnapshot stored_;
  Layout layout_;
  std::vector<Delivery> deliveries_;

  mutable std::mutex mutex_;  // For the two below, until they are loaded.
  mutable bool loaded_ = false;
  mutable std::map<std::pair<std::size_t, std::size_t>, KeyTimes> keys_;  // By part and port.
};

}  // namespace

std::shared_ptr<const Overlap> find_overlap(const OverlapOptions& options, const Layout& layout,
                                            const Diary& diary) {
  const Catalog catalog(options.catalog);
  const bool has_base = catalog.find(static_cast<VersionNumber>(options.base)).has_value();
  auto stored = StoredSnapshot::find(catalog, has_base ? options.base : options.restored);
  if (!stored || stored->manifest.layout.tick_ns != layout.time.tick.count()) return nullptr;
  return std::make_shared<StoredOverlap>(std::move(*stored), options.skips, layout,
                                         diary.deliveries);
}

}  // namespace weir::tools
