#include "tests/reference/library.hpp"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "weir/engine.hpp"
#include "weir/runtime.hpp"

namespace reference {
namespace {

weir::Order convert(Order order) {
  if (order == Order::kPerKey) return weir::Order::kPerKey;
  return order == Order::kStrict ? weir::Order::kStrict : weir::Order::kArrival;
}

weir::Value convert(const Cell& cell) {
  if (const auto* number = std::get_if<double>(&cell)) return *number;
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return *integer;
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  return std::nullopt;
}

std::string describe(weir::SkipReason reason) {
  if (reason == weir::SkipReason::kLate) return "late";
  return reason == weir::SkipReason::kMissingKey ? "missing key" : "malformed";
}

Cell read_cell(const weir::Results::Row& row, std::size_t column, weir::Kind kind) {
  if (!row.has(column)) return Missing();
  if (kind == weir::Kind::kText) return std::string(row.text(column));
  if (kind == weir::Kind::kInt64) return row.int64(column);
  return row.number(column);
}

void record(const weir::Results& results, std::span<const weir::Output> outputs, Trace& trace) {
  for (const weir::Results::Row row : results) {
    const weir::Output& output = outputs[row.output()];
    Cells cells;
    for (const weir::Column& column : output.columns) {
      cells.push_back(read_cell(row, cells.size(), column.kind));
    }
    trace.outputs.push_back({port_name(output.operator_id, output.port), row.time(), cells});
  }
  for (const weir::Skip& skip : results.skipped()) {
    trace.skipped.push_back({skip.row, describe(skip.reason)});
  }
}

/// One column of some rows, as an array.
class ColumnCopy {
 public:
  ColumnCopy(std::span<const InputRow> rows, std::size_t column, weir::Kind kind) : kind_(kind) {
    for (const InputRow& row : rows) {
      const weir::Value value = convert(row.cells[column]);
      const bool has = !value.missing();
      present_.push_back(has ? 1 : 0);
      complete_ = complete_ && has;
      // Where a value is missing, the array holds one that would be noticed.
      if (kind == weir::Kind::kNumber) numbers_.push_back(has ? value.number() : 777);
      if (kind == weir::Kind::kInt64) integers_.push_back(has ? value.int64() : 777);
      if (kind == weir::Kind::kText) texts_.push_back(has ? value.text() : "777");
    }
  }

  weir::ColumnView view() const {
    const auto present = complete_ ? weir::ColumnView::Present() : present_;
    if (kind_ == weir::Kind::kNumber) return {numbers_, present};
    if (kind_ == weir::Kind::kInt64) return {integers_, present};
    return {texts_, present};
  }

 private:
  weir::Kind kind_;
  std::vector<double> numbers_;
  std::vector<std::int64_t> integers_;
  std::vector<std::string_view> texts_;
  std::vector<std::uint8_t> present_;
  bool complete_ = true;
};

/// Calls `push` with the arguments of Engine::push and Inlet::push, and `other` with each advance
/// or finish. Each push gets a copy of its rows that is gone afterwards, so a sanitizer sees any
/// view that the library keeps.
template <class Push, class Other>
void feed(const weir::Schema& schema, std::span<const InputRow> rows, std::size_t batch, Push push,
          Other other) {
  for (auto next = rows.begin(); next != rows.end();) {
    if (next->call != Call::kPush) {
      other(*next++);
      continue;
    }
    std::vector<InputRow> part{*next++};
    const std::size_t index = part[0].port;
    const auto port = static_cast<weir::Port>(index);
    while (part.size() < batch && next != rows.end() && next->port == index &&
           next->call == Call::kPush) {
      part.push_back(*next++);
    }
    if (batch == 0) {
      std::vector<weir::Value> values;
      for (const Cell& cell : part[0].cells) values.push_back(convert(cell));
      push(port, part[0].time, std::span<const weir::Value>(values));
      continue;
    }
    std::vector<Time> times;
    std::vector<ColumnCopy> columns;
    std::vector<weir::ColumnView> views;
    times.reserve(part.size());
    for (const InputRow& row : part) times.push_back(row.time);
    columns.reserve(schema.ports[index].size());
    for (const weir::Column& column : schema.ports[index]) {
      views.push_back(columns.emplace_back(part, views.size(), column.kind).view());
    }
    push(weir::Batch(times, views, port));
  }
}

void check_accounts(const weir::Counters& counters, std::span<const InputRow> calls,
                    const Trace& trace) {
  const auto rows =
      static_cast<std::uint64_t>(std::ranges::count(calls, Call::kPush, &InputRow::call));
  const std::uint64_t skipped = counters.late + counters.missing_key + counters.malformed;
  if (counters.offered != rows || skipped != trace.skipped.size() ||
      counters.processed != rows - skipped || counters.results != trace.outputs.size()) {
    throw std::runtime_error("the counters disagree with the rows and their results");
  }
}

}  // namespace

std::string Driver::name() const {
  return (workers ? "Runtime with " + std::to_string(*workers) + " workers" : "Engine") +
         (batch == 0 ? ", row by row" : ", batches of " + std::to_string(batch));
}

Trace run_library(const weir::Program& program, const weir::Schema& schema, Order order,
                  std::span<const InputRow> rows, const Driver& driver,
                  std::optional<Time> lateness) {
  Trace trace;
  if (!driver.workers) {
    weir::Engine engine(program, schema, {.order = convert(order), .lateness = lateness});
    feed(
        schema, rows, driver.batch,
        [&](const auto&... pushed) { record(engine.push(pushed...), engine.outputs(), trace); },
        [&](const InputRow& row) {
          record(row.call == Call::kFinish ? engine.finish() : engine.advance(row.time),
                 engine.outputs(), trace);
        });
    check_accounts(engine.counters(), rows, trace);
    return trace;
  }
  std::span<const weir::Output> outputs;
  // Short lanes, so that even a few rows make them wrap and fill.
  weir::Runtime runtime(program, schema,
                        {.workers = *driver.workers,
                         .lane_batches = 4,
                         .order = convert(order),
                         .lateness = lateness},
                        [&](const weir::Results& results) { record(results, outputs, trace); });
  outputs = runtime.outputs();
  weir::Inlet inlet = runtime.inlet();
  feed(
      schema, rows, driver.batch, [&](const auto&... pushed) { inlet.push(pushed...); },
      [&](const InputRow& row) {
        row.call == Call::kFinish ? inlet.finish() : inlet.advance(row.time);
      });
  runtime.stop();
  check_accounts(runtime.counters(), rows, trace);
  return trace;
}

}  // namespace reference
