#include "tests/runtime/drivers.hpp"

#include <doctest/doctest.h>

#include <string>

#include "tests/scratch.hpp"

namespace weir::test {
namespace {

void note_results(Outcome& outcome, const Results& results, std::uint64_t rows_before = 0) {
  append(outcome.results, results);
  for (const Skip& skip : results.skipped()) outcome.skipped.push_back(rows_before + skip.row);
}

void note_end(Outcome& outcome, const std::optional<Error>& error, const Counters& counters,
              std::uint64_t rows_before = 0) {
  CHECK(balances(counters));
  if (error) outcome.error = error->code();
  if (counters.failed_row) outcome.failed_row = rows_before + *counters.failed_row;
}

Outcome on_engine(const Program& program, const Batch& rows, const EngineOptions& options,
                  std::size_t batch, bool restores) {
  Outcome outcome;
  Engine engine(program, key_and_value(), options);
  std::size_t rows_before = 0;
  const auto error = error_of([&] {
    for (std::size_t at = 0; at < rows.size(); at += batch) {
      if (restores) engine.restore(engine.collect());
      if (restores) rows_before = at;
      note_results(outcome, engine.push(rows.slice(at, batch)), rows_before);
    }
    note_results(outcome, engine.finish(), rows_before);
  });
  if (error) note_results(outcome, engine.results(), rows_before);
  note_end(outcome, error, engine.counters(), rows_before);
  return outcome;
}

Outcome on_runtime(const Program& program, const Batch& rows, const EngineOptions& given,
                   RuntimeOptions options, std::size_t batch, bool polls) {
  options.lane_batches = 4;
  options.order = given.order;
  options.lateness = given.lateness;
  options.on_late = given.on_late;
  Outcome outcome;
  const Sink sink = [&](const Results& results) { note_results(outcome, results); };
  Runtime runtime(program, key_and_value(), options, polls ? Sink() : sink);
  Inlet inlet = runtime.inlet();
  error_of([&] {
    for (std::size_t at = 0; at < rows.size(); at += batch) {
      inlet.push(rows.slice(at, batch));
      if (options.state) runtime.snapshot();
    }
    inlet.finish();
  });
  const auto error = error_of([&] { runtime.stop(); });
  error_of([&] {
    while (const Results* results = polls ? runtime.poll() : nullptr) sink(*results);
  });
  note_end(outcome, error, runtime.counters());
  return outcome;
}

}  // namespace

Program expiring_sum(Time ttl, const Limits& limits) {
  return ProgramBuilder()
      .prototype("body", value().then("sum", "CumulativeSum"))
      .add("in", "Input", {{"portTypes", {"vector_number"}}})
      .then("per_key", "KeyedPipeline", {{"key_index", 0}, {"prototype", "body"}, {"ttl", ttl}})
      .build(limits);
}

Program keyed_bars(Time interval) {
  return keyed(value()
                   .then("bars", "Bars", {{"interval", interval}})
                   .then("sum", "VectorExtract", {{"index", 5}}))
      .build();
}

Outcome run_every_way(const Program& program, const Rows& rows, const EngineOptions& options) {
  const Table table(rows);
  const Batch all = table.batch();
  Outcome first = on_engine(program, all, options, 1, false);
  const auto check = [&](const std::string& way, const Outcome& other) {
    CAPTURE(way);
    CHECK(difference(other.results, first.results) == "");
    CHECK(other == first);
  };
  const std::size_t part = 1 + rows.size() / 12;
  check("batches", on_engine(program, all, options, 7, false));
  check("one batch", on_engine(program, all, options, rows.size(), false));
  // A row that fails or is skipped after it was restored has another number.
  if (options.order != Order::kStrict)
    check("restores", on_engine(program, all, options, part, true));
  check("no workers", on_runtime(program, all, options, {.workers = 0}, 7, false));
  check("no workers, polled", on_runtime(program, all, options, {.workers = 0}, 300, true));
  check("workers", on_runtime(program, all, options, {.workers = 3}, 300, false));
  check("workers, polled", on_runtime(program, all, options, {.workers = 2}, 7, true));
  const Scratch scratch(Scratch::Place::kMemory);
  check("snapshots",
        on_runtime(program, all, options,
                   {.workers = 2, .state = StateOptions{scratch.path("state")}}, part, false));
  return first;
}

}  // namespace weir::test
