#include "operators/engine/key_groups.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "operators/state/key_word.hpp"
#include "operators/stored/state_matcher.hpp"
#include "operators/stored/stored_rows.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

/// Empty if there is none.
std::string obstacle_to_split(const CompiledProgram& program) {
  const Part* keyed = nullptr;
  for (const auto& part : program.plan.parts) {
    if (part->role != Part::Role::kState) continue;
    const std::string name = name_of(part->owners.front());
    if (!part->is_detached()) return name + " has state that spans all keys";
    if (keyed != nullptr) {
      return fmt::format("{} and {} each have keys", name_of(keyed->owners.front()), name);
    }
    keyed = part.get();
  }
  if (keyed == nullptr) return "it has no KeyedPipeline";
  for (std::size_t i = 0; i < program.ports.size(); ++i) {
    const CompiledProgram::InputPort& port = program.ports[i];
    if (port.columns.empty()) continue;
    if (port.key_columns.empty()) {
      return fmt::format("the key of {} is not made of columns of input i{} as they come",
                         name_of(keyed->owners.front()), i + 1);
    }
    if (port.order != KeyOrder::kUnchecked) {
      return fmt::format("the order of input i{} is checked across all keys", i + 1);
    }
  }
  return "";
}

std::size_t checked_group(std::size_t group, std::size_t groups) {
  if (group < groups) return group;
  throw Error(ErrorCode::kUsage,
              fmt::format("a key was put in group {}, but there are {}", group, groups));
}

}  // namespace

void require_split_by_key(const CompiledProgram& program) {
  if (const std::string obstacle = obstacle_to_split(program); !obstacle.empty()) {
    throw Error(ErrorCode::kSchema, "the program cannot be split by key: " + obstacle);
  }
}

std::vector<Capture> split_by_group(const Capture& all, const Parts& parts, std::size_t groups,
                                    const Engine::GroupOf& group_of) {
  std::vector<Capture> split(groups, Capture{.values = all.values});
  std::vector<Value> key;
  for (const auto& [part, key_count] : all.keys) {
    std::vector<RecordWriter> records(groups);
    std::vector<std::uint64_t> counts(groups);
    for (const KeyChunk& chunk : all.chunks) {
      if (chunk.part != part) continue;
      for (RecordReader in(chunk.records); !in.done();) {
        const std::string_view from = in.rest();
        RecordReader key_bytes(in.block());
        key.clear();
        for (const Field& field : parts[part]->key)
          key.push_back(read_value(key_bytes, field.type));
        in.block();
        const std::size_t group = checked_group(group_of(key), groups);
        records[group].bytes(from.substr(0, from.size() - in.rest().size()));
        ++counts[group];
      }
    }
    for (std::size_t group = 0; group < groups; ++group) {
      if (counts[group] == 0) continue;
      split[group].keys.emplace_back(part, counts[group]);
      split[group].chunks.push_back(KeyChunk::of(part, std::move(records[group])));
    }
  }
  return split;
}

std::vector<std::string> split_waiting_rows(const CompiledProgram& program, std::string_view all,
                                            std::size_t groups, const Engine::GroupOf& group_of) {
  StoredRows stored = StoredRows::read(all);
  std::vector<std::vector<StoredRows::Row>> rows(groups);
  std::vector<Value> key;
  for (StoredRows::Row& row : stored.rows) {
    const CompiledProgram::InputPort& port = program.ports[row.port];
    key.clear();
    for (const std::size_t column : port.key_columns) {
      // A stored row has only the columns that are read.
      const Value& value = row.values[std::ranges::count(std::span(port.uses).first(column), true,
                                                         &ColumnUse::read)];
      const bool is_number = !value.missing() && value.kind() == Kind::kNumber;
      key.push_back(is_number ? Value(to_cell(number_word(value.number()))) : value);
    }
    rows[checked_group(group_of(key), groups)].push_back(std::move(row));
  }
  std::vector<std::string> split;
  split.reserve(groups);
  for (std::vector<StoredRows::Row>& group : rows) {
    stored.rows = std::move(group);
    split.push_back(stored.write());
  }
  return split;
}

InputTimes joined(InputTimes times, const InputTimes& other) {
  times.highest = std::max(times.highest, other.highest);
  times.floor = std::min(times.floor, other.floor);
  times.horizon = std::min(times.horizon, other.horizon);
  times.advances_due = std::max(times.advances_due, other.advances_due);
  times.far_advances_due = std::max(times.far_advances_due, other.far_advances_due);
  times.expiry = std::max(times.expiry, other.expiry);
  if (other.clock.now < times.clock.now) times.clock = other.clock;
  return times;
}

}  // namespace weir
