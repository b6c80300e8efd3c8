#include "tests/reference/library.hpp"

#include <algorithm>
#include <stdexcept>
#include <tuple>
#include <vector>

#include "tests/scratch.hpp"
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

std::uint64_t pushes_among(std::span<const InputRow> calls) {
  return std::ranges::count(calls, Call::kPush, &InputRow::call);
}

/// One run of several, each of which goes on from the state of the one before.
struct Leg {
  Trace trace;
  weir::Counters counters;
};

void check_accounts(const Leg& leg, std::uint64_t rows) {
  const weir::Counters& counters = leg.counters;
  const std::uint64_t skipped = counters.late + counters.missing_key + counters.malformed;
  if (counters.offered != rows || skipped != leg.trace.skipped.size() ||
      counters.processed + counters.waiting != rows - skipped ||
      counters.results != leg.trace.outputs.size()) {
    throw std::runtime_error("the counters disagree with the rows and their results");
  }
}

Leg run_engine(weir::Engine& engine, const weir::Schema& schema, std::span<const InputRow> calls,
               std::size_t batch) {
  Trace trace;
  feed(
      schema, calls, batch,
      [&](const auto&... pushed) { record(engine.push(pushed...), engine.outputs(), trace); },
      [&](const InputRow& row) {
        record(row.call == Call::kFinish ? engine.finish() : engine.advance(row.time),
               engine.outputs(), trace);
      });
  return {trace, engine.counters()};
}

/// With a catalog, it asks for a snapshot now and then, and does not wait.
Leg run_runtime(const weir::Program& program, const weir::Schema& schema,
                const weir::RuntimeOptions& options, std::span<const InputRow> calls,
                std::size_t batch) {
  Trace trace;
  std::span<const weir::Output> outputs;
  weir::Runtime runtime(program, schema, options,
                        [&](const weir::Results& results) { record(results, outputs, trace); });
  outputs = runtime.outputs();
  weir::Inlet inlet = runtime.inlet();
  std::size_t pushes = 0;
  feed(
      schema, calls, batch,
      [&](const auto&... pushed) {
        inlet.push(pushed...);
        if (options.state && ++pushes % 8 == 0) runtime.snapshot();
      },
      [&](const InputRow& row) {
        row.call == Call::kFinish ? inlet.finish() : inlet.advance(row.time);
      });
  // Without a catalog, stop() would run the rows that wait.
  options.lateness && !options.state ? runtime.flush() : runtime.stop();
  return {trace, runtime.counters()};
}

/// The numbers of the `count` rows that wait after these calls, in the order that they will run in:
/// the latest of those that were not skipped.
std::vector<std::size_t> waiting_rows(const weir::Program& program, const weir::Schema& schema,
                                      std::span<const InputRow> calls, const Trace& trace,
                                      std::size_t count) {
  if (count == 0) return {};
  const std::vector<std::size_t> ranks = ranks_of(program, schema);
  std::vector<std::tuple<Time, std::size_t, std::size_t>> rows;
  std::size_t next = 0;
  for (const InputRow& row : calls) {
    if (row.call != Call::kPush) continue;
    const std::size_t number = next++;
    const weir::PortType type = program.inputs()[row.port];
    const bool scalar = type == weir::PortType::kNumber || type == weir::PortType::kBoolean;
    const bool sent = !scalar || !is_missing(row.cells[0]);
    if (sent && std::ranges::count(trace.skipped, number, &SkippedRow::row) == 0)
      rows.emplace_back(row.time, ranks.at(row.port), number);
  }
  std::ranges::sort(rows);
  std::vector<std::size_t> numbers;
  for (const auto& row : std::span(rows).last(count)) numbers.push_back(std::get<2>(row));
  return numbers;
}

/// Each run counts its rows from 0, and those that were `restored` apart.
void append(Trace& whole, const Trace& part, std::uint64_t rows_before,
            const std::vector<std::size_t>& restored) {
  constexpr std::uint64_t kRestored = weir::Skip::kFirstRestoredRow;
  whole.outputs.insert(whole.outputs.end(), part.outputs.begin(), part.outputs.end());
  for (const auto& [row, reason] : part.skipped) {
    whole.skipped.push_back(
        {row < kRestored ? rows_before + row : restored.at(row - kRestored), reason});
  }
}

}  // namespace

std::string Driver::name() const {
  return (workers ? "Runtime with " + std::to_string(*workers) + " workers" : "Engine") +
         (batch == 0 ? ", row by row" : ", batches of " + std::to_string(batch)) +
         (calls_per_restore == 0
              ? ""
              : ", restored every " + std::to_string(calls_per_restore) + " calls");
}

std::vector<std::size_t> ranks_of(const weir::Program& program, const weir::Schema& schema) {
  const weir::Engine engine(program, schema);
  std::vector<std::size_t> ranks;
  for (std::uint32_t port = 0; port < program.inputs().size(); ++port)
    ranks.push_back(engine.rank(weir::Port{port}));
  return ranks;
}

std::vector<std::vector<std::size_t>> keys_of(const weir::Program& program,
                                              const weir::Schema& schema) {
  const weir::Engine engine(program, schema);
  std::vector<std::vector<std::size_t>> keys(schema.ports.size());
  for (std::uint32_t port = 0; port < keys.size(); ++port) {
    for (std::size_t column = 0; column < schema.ports[port].size(); ++column) {
      if (engine.is_key(column, weir::Port{port})) keys[port].push_back(column);
    }
  }
  return keys;
}

Trace run_library(const weir::Program& program, const weir::Schema& schema, Order order,
                  std::span<const InputRow> rows, const Driver& driver,
                  std::optional<Time> lateness) {
  // Short lanes, so that even a few rows make them wrap and fill.
  weir::RuntimeOptions options{.workers = driver.workers.value_or(0),
                               .lane_batches = 4,
                               .order = convert(order),
                               .lateness = lateness};
  std::optional<weir::test::Scratch> folder;
  if (driver.workers && driver.calls_per_restore != 0)
    options.state = {folder.emplace(weir::test::Scratch::Place::kMemory).path("state")};
  const std::size_t most = driver.calls_per_restore == 0 ? rows.size() : driver.calls_per_restore;

  Trace trace;
  std::string state;
  std::vector<std::size_t> restored;
  std::size_t done = 0;
  do {
    const auto calls = rows.subspan(done, std::min(rows.size() - done, most));
    const std::uint64_t rows_before = pushes_among(rows.first(done));
    done += calls.size();
    Leg leg;
    if (driver.workers) {
      leg = run_runtime(program, schema, options, calls, driver.batch);
      options.workers = (options.workers + 3) % 4;
    } else {
      weir::Engine engine(program, schema, {.order = convert(order), .lateness = lateness});
      if (!state.empty()) engine.restore(state);
      leg = run_engine(engine, schema, calls, driver.batch);
      if (done < rows.size()) state = engine.collect();
    }
    check_accounts(leg, pushes_among(calls) + restored.size());
    append(trace, leg.trace, rows_before, restored);
    restored = waiting_rows(program, schema, rows.first(done), trace, leg.counters.waiting);
  } while (done < rows.size());
  return trace;
}

}  // namespace reference
