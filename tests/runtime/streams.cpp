#include "tests/runtime/streams.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <map>
#include <random>

namespace weir::test {

ProgramBuilder keyed(const ProgramBuilder& per_key) {
  return ProgramBuilder()
      .prototype("body", per_key)
      .add("in", "Input", {{"portTypes", {"vector_number"}}})
      .then("per_key", "KeyedPipeline", {{"key_index", 0}, {"prototype", "body"}});
}

ProgramBuilder value() { return ProgramBuilder().add("value", "VectorExtract", {{"index", 1}}); }

Program keyed_sum(const Limits& limits) {
  return keyed(value().then("sum", "CumulativeSum")).build(limits);
}

Schema key_and_value() { return {number("key"), number("value")}; }

Rows random_rows(std::size_t count, std::size_t keys, std::size_t first_key) {
  std::minstd_rand random(first_key + 1);
  Rows rows(count);
  for (Time time = 0; Row & row : rows) {
    row = {time++, static_cast<double>(first_key + random() % keys),
           static_cast<double>(1 + random() % 100)};
  }
  return rows;
}

Rows totals(const Rows& rows) {
  std::map<double, double> sums;
  Rows results = rows;
  for (Row& row : results) row.value = sums[row.key] += row.value;
  return results;
}

Rows first(const Rows& rows, std::size_t count) {
  return {rows.data(), rows.data() + std::min(count, rows.size())};
}

Rows by_key(Rows rows) {
  std::ranges::stable_sort(rows, [](const Row& a, const Row& b) { return a.key < b.key; });
  return rows;
}

std::string difference(const Rows& actual, const Rows& expected) {
  const auto show = [](const Row& row) {
    return fmt::format("{}:[{},{}]", row.time, row.key, row.value);
  };
  for (std::size_t i = 0; i < std::min(actual.size(), expected.size()); ++i) {
    if (actual[i] != expected[i])
      return fmt::format("row {} is {}, not {}", i, show(actual[i]), show(expected[i]));
  }
  if (actual.size() == expected.size()) return "";
  return fmt::format("{} rows, not {}", actual.size(), expected.size());
}

Table::Table(const Rows& rows) {
  for (const Row& row : rows) {
    times_.push_back(row.time);
    cells_.push_back(row.key);
    cells_.push_back(row.value);
  }
}

Sink Collector::sink() {
  return [this](const Results& results) {
    const std::scoped_lock lock(mutex_);
    append(rows_, results);
  };
}

Rows Collector::rows() const {
  const std::scoped_lock lock(mutex_);
  return rows_;
}

void append(Rows& rows, const Results& results) {
  for (const Results::Row row : results) rows.push_back({row.time(), row.number(0), row.number(1)});
}

void drain(Runtime& runtime, Rows& rows) {
  while (const Results* results = runtime.poll()) append(rows, *results);
}

bool balances(const Counters& counters) {
  return counters.offered == counters.processed + counters.refused + counters.late +
                                 counters.missing_key + counters.malformed + counters.waiting;
}

std::optional<Error> error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

bool is_error(const std::optional<Error>& error, ErrorCode code, std::string_view part_of_message) {
  return error && error->code() == code &&
         std::string_view(error->what()).find(part_of_message) != std::string_view::npos;
}

std::vector<int> allowed_cpus() {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return cpus;
}

std::uint64_t times_full(const Runtime& runtime) {
  std::uint64_t times = 0;
  for (const LaneCounters& lane : runtime.counters().lanes) times += lane.full;
  return times;
}

}  // namespace weir::test
