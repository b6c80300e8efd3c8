#include "weir/stored_state.hpp"

#include "operators/stored/describe.hpp"
#include "operators/stored/stored_rows.hpp"
#include "runtime/snapshot/stored_snapshot.hpp"

#include <algorithm>

namespace weir {
namespace {

/// Empty if the key is not there.
std::string newest_fields(const StoredSnapshot& stored, const Part& part, std::string_view key) {
  const std::vector<ChunkInfo>& chunks = stored.manifest.chunks;
  for (std::size_t i = chunks.size(); i-- > 0;) {
    if (chunks[i].part != part.index) continue;
    const KeyChunk chunk = stored.read(chunks[i]);
    for (RecordReader in(chunk.records); !in.done();) {
      const bool found = in.block() == key;
      const std::string_view fields = in.block();
      if (found) return std::string(fields);
    }
  }
  return "";
}

}  // namespace

std::optional<StoredState> StoredState::find(const Catalog& catalog,
                                             std::optional<std::uint64_t> version) {
  std::optional<StoredSnapshot> stored = StoredSnapshot::find(catalog, version);
  if (!stored) return std::nullopt;
  StoredState state;
  state.stored_ = std::make_shared<const StoredSnapshot>(std::move(*stored));
  return state;
}

Snapshot StoredState::summary() const { return stored_->summary(); }

std::chrono::nanoseconds StoredState::tick() const noexcept {
  return std::chrono::nanoseconds(stored_->manifest.layout.tick_ns);
}

Time StoredState::clock() const noexcept {
  Time clock = kEarliest;
  for (const StoredInlet& inlet : stored_->manifest.inlets) {
    clock = std::max(clock, inlet.times.expiry);
  }
  return clock;
}

std::vector<StoredState::LastTime> StoredState::last_times() const {
  std::vector<LastTime> times;
  for (const StoredInlet& inlet : stored_->manifest.inlets) {
    for (std::size_t port = 0; port < inlet.times.last.size(); ++port) {
      if (inlet.times.last[port] != kEarliest) times.emplace_back(port, inlet.times.last[port]);
    }
  }
  return times;
}

std::vector<std::vector<std::string>> StoredState::key_names() const {
  std::vector<std::vector<std::string>> names;
  for (const auto& part : stored_->manifest.layout.parts) {
    names.emplace_back();
    for (const Field& field : part->key) names.back().push_back(field.name);
  }
  return names;
}

void StoredState::visit_keys(const KeyVisitor& visit) const {
  std::vector<Value> values;
  std::vector<LastTime> times;
  for (const ChunkInfo& info : stored_->manifest.chunks) {
    const KeyChunk chunk = stored_->read(info);
    for (RecordReader records(chunk.records); !records.done(); values.clear(), times.clear()) {
      RecordReader key(records.block());
      for (const Field& field : stored_->manifest.layout.parts[info.part]->key) {
        values.push_back(read_value(key, field.type));
      }
      RecordReader fields(records.block());
      const bool has_gone = fields.done();
      for (std::size_t left = has_gone ? 0 : fields.length(); left > 0; --left) {
        const auto port = static_cast<std::size_t>(fields.integer()) - 1;
        times.emplace_back(port, fields.integer());
      }
      visit({info.part, values, times, has_gone});
    }
  }
}

void StoredState::visit_waiting(const RowVisitor& visit) const {
  for (const StoredInlet& inlet : stored_->manifest.inlets) {
    if (inlet.times.waiting.empty()) continue;
    for (const StoredRows::Row& row : StoredRows::read(inlet.times.waiting).rows) {
      visit(row.port, row.time, row.values);
    }
  }
}

std::string StoredState::describe() const { return describe_manifest(stored_->manifest); }

std::string StoredState::describe(std::span<const std::string> key) const {
  const StoredSnapshot& stored = *stored_;
  std::string text;
  for (const auto& part : stored.manifest.layout.parts) {
    const std::optional<std::string> bytes = encode_key(*part, key);
    const std::string fields = bytes ? newest_fields(stored, *part, *bytes) : "";
    if (!fields.empty()) text += describe_record(*part, fields);
  }
  return text;
}

}  // namespace weir
