#include <algorithm>
#include <stdexcept>

#include "tests/c/trades.hpp"

namespace weir::test {
namespace {

constexpr weir_column kLoneNumber[] = {{"x", WEIR_NUMBER}};

Owned<weir_program> bars() {
  return parsed(
      "{'operators':[{'id':'in','type':'Input','portTypes':['number']},"
      "{'id':'bars','type':'Bars','interval':'1s'}],'connections':[{'from':'in','to':'bars'}],"
      "'entryOperator':'in','output':{'bars':['o1']}}");
}

Owned<weir_list> collected(const Owned<weir_engine>& engine) {
  weir_list* state = nullptr;
  OK(weir_engine_collect(engine.get(), &state));
  return Owned<weir_list>(state);
}

std::size_t group_of_trade(void* /*context*/, const weir_array* key, std::size_t column_count) {
  CHECK((column_count == 2 && key[0].kind == WEIR_TEXT && key[1].kind == WEIR_INT64));
  const auto venue = *static_cast<const std::int64_t*>(key[1].values);
  return static_cast<const weir_text*>(key[0].values)->size % 2 +
         2 * static_cast<std::size_t>(venue % 2);
}

TEST_CASE("an engine gives the C++ API's results, however the rows are cut") {
  Trades trades(1500);
  const std::string expected = trades.expected();
  REQUIRE(std::ranges::count(expected, '\n') > 1000);
  REQUIRE(expected == Containing{" - "});
  for (const std::size_t step : {1, 7, 300, 1500}) {
    const auto engine = new_engine(means());
    std::string lines;
    for (std::size_t row = 0; row < 1500; row += step)
      lines += pushed(engine, trades.batch(row, step));
    CHECK(lines == expected);
    CHECK(pushed(engine, {}).empty());
  }
}

TEST_CASE("results can be pushed into an engine whose schema is their output") {
  Trades trades(200);
  const auto first = new_engine(means());
  const weir_output* output = nullptr;
  std::size_t count = 0;
  OK(weir_engine_outputs(first.get(), &output, &count));
  REQUIRE((count == 1 && output->column_count == 4));
  CHECK(std::string(output->operator_id) == "out");
  CHECK(std::string(output->columns[3].name) == "m");

  const auto copy = parsed(
      "{'operators':[{'id':'in','type':'Input','portTypes':['vector_number']}],'connections':[],"
      "'entryOperator':'in','output':{'in':['o1']}}");
  const weir_batch batch = trades.batch();
  const weir_results* results = nullptr;
  OK(weir_engine_push(first.get(), &batch, &results));
  CHECK(pushed(new_engine(copy, {output->columns, 4}), results->batches[0]) == trades.expected());
}

TEST_CASE("several inputs and outputs each have their own batches") {
  const weir_column columns[] = {{"a", WEIR_NUMBER, 0}, {"b", WEIR_NUMBER, 1}};
  const auto engine =
      new_engine(parsed("{'operators':[{'id':'in','type':'Input','portTypes':['number','number']},"
                        "{'id':'sum','type':'CumulativeSum'}],"
                        "'connections':[{'from':'in','to':'sum','fromPort':'o2'}],"
                        "'entryOperator':'in','output':{'in':['o1','o2'],'sum':['o1']}}"),
                 {columns, 2});
  const std::int64_t times[] = {1, 2};
  const double values[] = {10, 20};
  const weir_array array{WEIR_NUMBER, values};
  CHECK(pushed(engine, {times, 2, &array, 1, 0}) == "1 10\n2 20\n");

  const weir_batch batch{times, 2, &array, 1, 1};
  const weir_results* results = nullptr;
  OK(weir_engine_push(engine.get(), &batch, &results));
  REQUIRE(results->batch_count == 3);
  CHECK(results->batches[0].row_count == 0);
  CHECK(static_cast<const double*>(results->batches[2].columns[0].values)[1] == 30);
  CHECK(shown(*results) == "1 10\n1 10\n2 20\n2 30\n");
}

TEST_CASE("outputs say which hold booleans, and outlast a restore") {
  const auto engine = new_engine(
      parsed("{'operators':[{'id':'in','type':'Input','portTypes':['number','boolean']}],"
             "'connections':[],'entryOperator':'in','output':{'in':['o1','o2']}}"),
      {kLoneNumber, 1});
  const weir_output* outputs = nullptr;
  std::size_t count = 0;
  OK(weir_engine_outputs(engine.get(), &outputs, &count));
  OK(weir_engine_restore(engine.get(), collected(engine)->items, 1, WEIR_REFUSE, nullptr));
  REQUIRE(count == 2);
  CHECK(std::string(outputs[0].columns[0].name) == "x");
  CHECK((outputs[0].port == 0 && !outputs[0].is_boolean));
  CHECK((outputs[1].port == 1 && outputs[1].is_boolean));
}

TEST_CASE("skipped rows are listed and counted") {
  const auto engine = new_engine(means());
  const std::int64_t times[] = {5, 4}, venues[] = {1, 1};
  const weir_text symbols[] = {{"A", 1}, {"A", 1}};
  const double prices[] = {1, 2};
  weir_array arrays[] = {
      {WEIR_TEXT, symbols}, {WEIR_INT64, venues}, {WEIR_NUMBER, prices}, {WEIR_TEXT, nullptr}};
  const auto only_skip = [&](const weir_batch& batch, std::uint64_t row) {
    const weir_results* results = nullptr;
    OK(weir_engine_push(engine.get(), &batch, &results));
    REQUIRE(results->skipped_count == 1);
    CHECK(results->skipped[0].row == row);
    return results->skipped[0].reason;
  };
  CHECK(only_skip({times, 2, arrays, 4}, 1) == WEIR_SKIP_LATE);
  CHECK(only_skip({times, 1, arrays, 3}, 2) == WEIR_SKIP_WRONG_WIDTH);
  CHECK(only_skip({times, 1, nullptr, 0}, 3) == WEIR_SKIP_WRONG_WIDTH);
  CHECK(only_skip({times, 1, arrays, 4, UINT32_MAX}, 4) == WEIR_SKIP_UNKNOWN_PORT);
  arrays[1].values = nullptr;
  CHECK(only_skip({times, 1, arrays, 4}, 5) == WEIR_SKIP_MISSING_KEY);
  arrays[1] = {WEIR_TEXT, symbols};
  CHECK(only_skip({times, 1, arrays, 4}, 6) == WEIR_SKIP_WRONG_KIND);

  weir_counters n{sizeof n};
  OK(weir_engine_counters(engine.get(), &n));
  CHECK(std::vector{n.offered, n.processed, n.refused, n.late, n.missing_key, n.malformed,
                    n.keys} == std::vector<std::uint64_t>{7, 1, 0, 1, 1, 4, 1});
}

TEST_CASE("advance and finish close bars") {
  const weir_schema milliseconds{kLoneNumber, 1, 1'000'000};
  const std::int64_t times[] = {100, 200, 1500};
  const double values[] = {1, 2, 7};
  const weir_array array{WEIR_NUMBER, values};

  const auto engine = new_engine(bars(), milliseconds);
  CHECK(pushed(engine, {times, 2, &array, 1}).empty());
  const weir_results* results = nullptr;
  OK(weir_engine_advance(engine.get(), 1200, &results));
  CHECK(shown(*results) == "1200 0 1 2 1 2 3 2\n");
  CHECK(results->batches[0].columns[0].kind == WEIR_TIME);
  CHECK(pushed(engine, {times + 2, 1, &array, 1}).empty());
  OK(weir_engine_finish(engine.get(), &results));
  CHECK(shown(*results) == "2000 1000 1 1 1 1 1 1\n");
}

TEST_CASE("the order and the lateness say which rows are late") {
  const std::int64_t times[] = {200, 160, 100}, venues[] = {1, 2, 3}, lateness = 50;
  const weir_text symbols[] = {{"A", 1}, {"A", 1}, {"A", 1}};
  const weir_array arrays[] = {{WEIR_TEXT, symbols}, {WEIR_INT64, venues}, {}, {}};
  const auto late_rows = [&](weir_engine_options options) {
    options.size = sizeof options;
    const auto engine = new_engine(means(), kTradeSchema, options);
    const weir_batch batch{times, 3, arrays, 4};
    const weir_results* results = nullptr;
    OK(weir_engine_push(engine.get(), &batch, &results));
    return results->skipped_count;
  };
  CHECK(late_rows({}) == 0);
  CHECK(late_rows({.lateness = &lateness}) == 1);
  CHECK(late_rows({.order = WEIR_ORDER_STRICT}) == 2);
}

TEST_CASE("rows wait for a lateness, and a late one can end the run") {
  const std::int64_t times[] = {200, 160, 100}, venues[] = {1, 2, 3}, lateness = 50;
  const weir_text symbols[] = {{"A", 1}, {"A", 1}, {"A", 1}};
  const weir_array arrays[] = {{WEIR_TEXT, symbols}, {WEIR_INT64, venues}, {}, {}};
  const auto engine = new_engine(
      means(), kTradeSchema,
      {.size = sizeof(weir_engine_options), .lateness = &lateness, .on_late = WEIR_LATE_STOP});
  const weir_results* results = nullptr;
  weir_counters counters{.size = sizeof counters};

  const weir_batch in_time{times, 2, arrays, 4};
  OK(weir_engine_push(engine.get(), &in_time, &results));
  OK(weir_engine_counters(engine.get(), &counters));
  CHECK(counters.waiting == 2);
  CHECK(counters.failed_row == WEIR_NO_ROW);
  std::uint64_t bars = 1;
  OK(weir_engine_open_bars(engine.get(), &bars));
  CHECK(bars == 0);

  const weir_batch late{times + 2, 1, arrays, 4};
  FAILS(weir_engine_push(engine.get(), &late, &results), WEIR_ERROR_LATE, "late");
  OK(weir_engine_counters(engine.get(), &counters));
  CHECK(counters.processed == 2);
  CHECK(counters.failed_row == 2);
}

TEST_CASE("an error that ends the run comes with the results before it, and is repeated") {
  Trades trades(300);
  const weir_limits limits{.size = sizeof limits, .keys = 10};
  const auto engine = new_engine(means(1, &limits));
  const weir_batch batch = trades.batch();
  const weir_results* results = nullptr;
  FAILS(weir_engine_push(engine.get(), &batch, &results), WEIR_ERROR_LIMIT, "keys");
  REQUIRE((results != nullptr && results->row_count > 0));
  CHECK(pushed(new_engine(means(1)), batch).starts_with(shown(*results)));
  FAILS(weir_engine_finish(engine.get(), &results), WEIR_ERROR_LIMIT, "keys");
  CHECK(results->row_count == 0);
  OK(weir_engine_restore(engine.get(), nullptr, 0, WEIR_REFUSE, nullptr));
  OK(weir_engine_finish(engine.get(), &results));
}

TEST_CASE("a whole state is restored, or nothing changes") {
  Trades trades(600);
  const auto before = new_engine(means());
  std::string lines = pushed(before, trades.batch(0, 200));
  const auto state = collected(before);
  REQUIRE(state->count == 1);

  const auto after = new_engine(means());
  OK(weir_engine_restore(after.get(), state->items, 1, WEIR_REFUSE, nullptr));
  lines += pushed(after, trades.batch(200, 200));
  const weir_text cut{state->items->data, state->items->size / 2};
  CHECK(weir_engine_restore(after.get(), &cut, 1, WEIR_REFUSE, nullptr) == WEIR_ERROR_DAMAGED);
  CHECK(lines + pushed(after, trades.batch(400)) == trades.expected());

  const auto other = new_engine(means(4));
  weir_list* afresh = nullptr;
  FAILS(weir_engine_restore(other.get(), state->items, 1, WEIR_REFUSE, &afresh), WEIR_ERROR_CHANGED,
        "mean");
  OK(weir_engine_restore(other.get(), state->items, 1, WEIR_START_AFRESH, &afresh));
  const Owned<weir_list> owned(afresh);
  REQUIRE(afresh->count > 0);
  CHECK(std::string(afresh->items[0].data) == Containing{"mean"});
}

TEST_CASE("state is collected by key group, and any of the groups restored") {
  Trades trades(600);
  const auto before = new_engine(means());
  const std::size_t* columns = nullptr;
  std::size_t count = 0;
  OK(weir_engine_key_columns(before.get(), 0, &columns, &count));
  CHECK(std::vector(columns, columns + count) == std::vector<std::size_t>{0, 1});

  const std::string lines = pushed(before, trades.batch(0, 300));
  weir_list* groups = nullptr;
  OK(weir_engine_collect_groups(before.get(), 4, group_of_trade, nullptr, &groups));
  const Owned<weir_list> owned(groups);
  REQUIRE(groups->count == 4);

  // Of the seven symbols, three have an even length; of the three venues, one is even.
  const auto after = new_engine(means());
  std::vector<std::uint64_t> keys;
  for (std::size_t group = 0; group < 4; ++group) {
    OK(weir_engine_restore(after.get(), groups->items + group, 1, WEIR_REFUSE, nullptr));
    weir_counters counters{sizeof counters};
    OK(weir_engine_counters(after.get(), &counters));
    keys.push_back(counters.keys);
  }
  CHECK(keys == std::vector<std::uint64_t>{3, 4, 6, 8});
  OK(weir_engine_restore(after.get(), groups->items, 4, WEIR_REFUSE, nullptr));
  CHECK(lines + pushed(after, trades.batch(300)) == trades.expected());

  FAILS(weir_engine_collect_groups(before.get(), 2, group_of_trade, nullptr, &groups),
        WEIR_ERROR_USAGE, "there are 2");
  CHECK(groups == nullptr);
  const weir_group_of throws = [](void*, const weir_array*, std::size_t) -> std::size_t {
    throw std::logic_error("the host's own");
  };
  FAILS(weir_engine_collect_groups(before.get(), 2, throws, nullptr, &groups), WEIR_ERROR_OTHER,
        "the host's own");
  FAILS(weir_engine_key_columns(new_engine(bars(), {kLoneNumber, 1, 1}).get(), 0, &columns, &count),
        WEIR_ERROR_SCHEMA, "cannot be split by key");
}

}  // namespace
}  // namespace weir::test
