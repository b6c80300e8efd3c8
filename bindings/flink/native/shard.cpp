#include "bindings/flink/native/shard.hpp"

#include <utility>

#include "weir/error.hpp"

namespace weir::flink {
namespace {

/// Small enough to stay in the cache until Java has read it.
constexpr std::size_t kResultPageBytes = 32 << 10;

Program parse_with_one_input(std::string_view json) {
  Program program = Program::parse(json);
  if (const std::size_t inputs = program.inputs().size(); inputs != 1) {
    throw Error(ErrorCode::kSchema, "the program has " + std::to_string(inputs) +
                                        " inputs, and the Flink operator takes one");
  }
  return program;
}

const char* counter_of(SkipReason reason) noexcept {
  if (reason == SkipReason::kLate) return "late";
  return reason == SkipReason::kMissingKey ? "missing_key" : "malformed";
}

}  // namespace

Shard::Shard(std::string_view json, const Schema& schema)
    : engine_(parse_with_one_input(json), schema),
      columns_(schema.ports.front()),
      views_(columns_.size()),
      texts_(columns_.size()) {
  static_cast<void>(engine_.key_columns());  // Throws the reason, if there are none.
}

void Shard::push(const RowBatch& batch) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (!engine_.reads(i)) continue;
    const std::span cells(batch.cells + (i + 1) * batch.capacity, batch.rows);
    const std::span present(batch.present + i * batch.capacity, batch.rows);
    if (columns_[i].kind == Kind::kText) {
      texts_[i].clear();
      for (const std::int64_t cell : cells)
        texts_[i].emplace_back(batch.text + (cell >> 32), static_cast<std::uint32_t>(cell));
      views_[i] = {texts_[i], present};
    } else if (columns_[i].kind == Kind::kInt64) {
      views_[i] = {cells, present};
    } else {
      views_[i] = {std::span(reinterpret_cast<const double*>(cells.data()), batch.rows), present};
    }
  }
  batch_start_ = std::exchange(rows_pushed_, rows_pushed_ + batch.rows);
  engine_.push(Batch(std::span(batch.cells, batch.rows), views_));
}

void Shard::restore(OnChange on_change) {
  const std::vector<std::string> staged = std::exchange(staged_, {});
  const std::vector<std::string_view> groups(staged.begin(), staged.end());
  page_.clear();
  for (const std::string& change : engine_.restore(groups, on_change)) page_.add({change});
  rows_pushed_ = 0;
}

void Shard::list_results(std::size_t first) {
  const Results& results = engine_.results();
  const std::span<const Output> outputs = engine_.outputs();
  page_.clear();
  for (std::size_t r = first; r < results.size() && page_.size() < kResultPageBytes; ++r) {
    const Results::Row row = results[r];
    const std::vector<Column>& columns = outputs[row.output()].columns;
    row_.resize(columns.size(), std::nullopt);
    for (std::size_t i = 0; i < row_.size(); ++i) {
      if (!row.has(i)) {
        row_[i] = std::nullopt;
      } else if (columns[i].kind == Kind::kNumber) {
        row_[i] = row.number(i);
      } else {
        row_[i] = columns[i].kind == Kind::kInt64 ? Value(row.int64(i)) : Value(row.text(i));
      }
    }
    page_.add(row_, row.time(), row.output());
  }
}

void Shard::list_skipped() {
  page_.clear();
  for (const Skip& skip : engine_.results().skipped())
    page_.add({skip.row - batch_start_, counter_of(skip.reason)});
}

void Shard::list_counters() {
  const Counters counters = engine_.counters();
  page_.clear();
  page_.add({counters.keys, counters.state_bytes});
}

void Shard::describe() {
  page_.clear();
  const std::span<const std::size_t> key = engine_.key_columns();
  page_.add(std::vector<Value>(key.begin(), key.end()));

  row_.clear();
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (engine_.reads(i)) row_.emplace_back(i);
  }
  page_.add(row_);

  for (const Output& output : engine_.outputs()) {
    row_ = {output.operator_id, output.port,
            output.type == PortType::kBoolean || output.type == PortType::kVectorBoolean};
    for (const Column& column : output.columns)
      row_.insert(row_.end(), {column.name, static_cast<int>(column.kind), column.is_time});
    page_.add(row_);
  }
}

}  // namespace weir::flink
