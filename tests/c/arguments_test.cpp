#include <thread>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tests/c/trades.hpp"

namespace weir::test {
namespace {

/// Calls `function` with each pointer argument null in turn. Those that are null already may be.
template <class... Parameters>
void check_each_null(const char* name, weir_status (*function)(Parameters...),
                     std::type_identity_t<Parameters>... valid) {
  const auto check = [&]<std::size_t kIndex>(std::integral_constant<std::size_t, kIndex>) {
    std::tuple arguments{valid...};
    auto& argument = std::get<kIndex>(arguments);
    if constexpr (std::is_pointer_v<std::remove_reference_t<decltype(argument)>>) {
      if (std::exchange(argument, nullptr) == nullptr) return;
      INFO(name, ", argument ", kIndex);
      FAILS(std::apply(function, arguments), WEIR_ERROR_USAGE, " is NULL");
      CHECK(std::string(weir_error_message()).starts_with(name));
    }
  };
  [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    (check(std::integral_constant<std::size_t, kIndex>()), ...);
  }(std::index_sequence_for<Parameters...>());
}
#define EACH_NULL(function, ...) check_each_null(#function, function, __VA_ARGS__)

TEST_CASE("every pointer that is needed is checked") {
  const auto owned_program = means();
  const auto owned_engine = new_engine(owned_program);
  weir_program *program = owned_program.get(), *no_program = nullptr;
  weir_engine *engine = owned_engine.get(), *no_engine = nullptr;
  weir_runtime *runtime = nullptr, *no_runtime = nullptr;
  weir_inlet *inlet = nullptr, *no_inlet = nullptr;
  OK(weir_runtime_new(program, &kTradeSchema, nullptr, &runtime));
  const Owned<weir_runtime> owned_runtime(runtime);
  OK(weir_runtime_inlet(runtime, "main", &inlet));

  const char* const select[] = {"price", nullptr};
  const weir_formulas formulas{sizeof formulas, nullptr, select};
  const weir_batch batch{};
  const weir_text item{"x", 1};
  const weir_group_of group_of = [](void*, const weir_array*, std::size_t) { return size_t{0}; };
  const weir_results* results = nullptr;
  const weir_output* outputs = nullptr;
  const std::size_t* columns = nullptr;
  weir_list* list = nullptr;
  weir_counters counters{sizeof counters};
  std::size_t count = 0;
  std::uint64_t number = 0;
  int descriptor = 0;

  EACH_NULL(weir_program_parse, "{}", 2, nullptr, &no_program);
  EACH_NULL(weir_program_load, "bands.json", nullptr, &no_program);
  EACH_NULL(weir_program_from_formulas, &formulas, nullptr, &no_program);
  EACH_NULL(weir_program_warnings, program, &list);
  EACH_NULL(weir_engine_new, program, &kTradeSchema, nullptr, &no_engine);
  EACH_NULL(weir_engine_push, engine, &batch, &results);
  EACH_NULL(weir_engine_advance, engine, 0, &results);
  EACH_NULL(weir_engine_finish, engine, &results);
  EACH_NULL(weir_engine_outputs, engine, &outputs, &count);
  EACH_NULL(weir_engine_counters, engine, &counters);
  EACH_NULL(weir_engine_collect, engine, &list);
  EACH_NULL(weir_engine_key_columns, engine, 0, &columns, &count);
  EACH_NULL(weir_engine_collect_groups, engine, 1, group_of, nullptr, &list);
  EACH_NULL(weir_engine_restore, engine, &item, 1, WEIR_REFUSE, nullptr);
  EACH_NULL(weir_runtime_new, program, &kTradeSchema, nullptr, &no_runtime);
  EACH_NULL(weir_runtime_inlet, runtime, "other", &no_inlet);
  EACH_NULL(weir_inlet_push, inlet, &batch, nullptr, nullptr);
  EACH_NULL(weir_inlet_try_push, inlet, &batch, nullptr, &count);
  EACH_NULL(weir_inlet_advance, inlet, 0);
  EACH_NULL(weir_inlet_finish, inlet);
  EACH_NULL(weir_inlet_position, inlet, &number, &number);
  EACH_NULL(weir_inlet_index, inlet, &count);
  EACH_NULL(weir_runtime_poll, runtime, &results);
  EACH_NULL(weir_runtime_descriptor, runtime, &descriptor);
  EACH_NULL(weir_runtime_flush, runtime);
  EACH_NULL(weir_runtime_snapshot, runtime, nullptr);
  EACH_NULL(weir_runtime_stop, runtime);
  EACH_NULL(weir_runtime_outputs, runtime, &outputs, &count);
  EACH_NULL(weir_runtime_counters, runtime, &counters);
  EACH_NULL(weir_runtime_started_afresh, runtime, &list);

  weir_list_free(nullptr);
  weir_program_free(nullptr);
  weir_engine_free(nullptr);
  weir_runtime_free(nullptr);
}

TEST_CASE("a batch that cannot be read is refused, and the run goes on") {
  const auto engine = new_engine(means());
  const std::int64_t time = 0;
  const weir_text no_data{nullptr, 3}, negative{"x", SIZE_MAX};
  const weir_array arrays[] = {{4, &time}, {WEIR_TEXT, &no_data}, {WEIR_TEXT, &negative}};
  const std::pair<weir_batch, const char*> cases[] = {
      {{nullptr, 1}, "batch->times is NULL"},
      {{&time, SIZE_MAX}, "batch->times cannot have"},
      {{&time, 1, nullptr, 4}, "batch->columns is NULL"},
      {{&time, 1, arrays, SIZE_MAX}, "batch->columns cannot have"},
      {{&time, 1, arrays, 1}, "kind cannot be 4"},
      {{&time, 1, arrays + 1, 1}, "text is NULL"},
      {{&time, 1, arrays + 2, 1}, "text cannot have"}};
  for (const auto& [batch, message] : cases) {
    const weir_results stale{}, *results = &stale;
    FAILS(weir_engine_push(engine.get(), &batch, &results), WEIR_ERROR_USAGE, message);
    CHECK(results == nullptr);
  }
  Trades trades(100);
  CHECK(pushed(engine, trades.batch()) == trades.expected());
}

TEST_CASE("schemas and options out of range are refused") {
  const auto program = means();
  const auto start = [&](const weir_schema& schema, weir_runtime_options options) {
    options.size = sizeof options;
    weir_runtime* runtime = nullptr;
    const weir_status status = weir_runtime_new(program.get(), &schema, &options, &runtime);
    weir_runtime_free(runtime);
    return status;
  };
  const weir_column columns[] = {{nullptr}, {"x", -1}, {"x", WEIR_NUMBER, UINT32_MAX}, {"x"}};
  FAILS(start({columns, 1}, {}), WEIR_ERROR_USAGE, "name is NULL");
  FAILS(start({columns + 1, 1}, {}), WEIR_ERROR_USAGE, "kind cannot be -1");
  FAILS(start({columns + 2, 1}, {}), WEIR_ERROR_SCHEMA, "input i4294967296");
  FAILS(start({columns + 3, 1}, {}), WEIR_ERROR_SCHEMA, "symbol");
  FAILS(start({kTradeColumns, 4, -1}, {}), WEIR_ERROR_USAGE, "tick_nanoseconds is negative");

  const Scratch scratch;
  const std::string catalog = scratch.path("state.weir");
  const std::int64_t negative = -1;
  const std::pair<weir_runtime_options, const char*> cases[] = {
      {{.workers = SIZE_MAX}, "the most is 256"},
      {{.order = 3}, "order cannot be 3"},
      {{.lateness = &negative}, "negative"},
      {{.keep = 2}, "no catalog"},
      {{.catalog = ""}, "catalog is empty"},
      {{.catalog = catalog.c_str(), .on_change = 2}, "on_change cannot be 2"},
      {{.catalog = catalog.c_str(), .snapshot_every_nanoseconds = -1}, "is negative"}};
  for (const auto& [options, message] : cases)
    FAILS(start(kTradeSchema, options), WEIR_ERROR_USAGE, message);

  for (const std::size_t keys : {SIZE_MAX, SIZE_MAX / 4 + 1, SIZE_MAX / 16 + 2}) {
    const weir_engine_options options{.size = sizeof options, .reserve_keys = keys};
    weir_engine* engine = nullptr;
    FAILS(weir_engine_new(program.get(), &kTradeSchema, &options, &engine), WEIR_ERROR_LIMIT,
          "keys");
    FAILS(start(kTradeSchema, {.workers = 2, .reserve_keys = keys}), WEIR_ERROR_LIMIT, "keys");
  }

  const auto engine = new_engine(program);
  const weir_group_of group_of = [](void*, const weir_array*, std::size_t) { return size_t{0}; };
  weir_list* list = nullptr;
  for (const std::size_t groups : {0, 65'537}) {
    FAILS(weir_engine_collect_groups(engine.get(), groups, group_of, nullptr, &list),
          WEIR_ERROR_USAGE, "from 1 to 65536");
  }
}

TEST_CASE("structs of older and newer releases are read and written within their size") {
  const auto engine = new_engine(means());
  Trades trades(10);
  pushed(engine, trades.batch());

  weir_counters older{.size = offsetof(weir_counters, processed), .processed = 77};
  OK(weir_engine_counters(engine.get(), &older));
  CHECK((older.offered == 10 && older.processed == 77));
  struct {
    weir_counters known{sizeof known + sizeof(std::uint64_t)};
    std::uint64_t added = 77;
  } newer;
  OK(weir_engine_counters(engine.get(), &newer.known));
  CHECK((newer.known.offered == 10 && newer.added == 0));
  for (const std::size_t size : {std::size_t{0}, std::size_t{9}, std::size_t{1} << 40}) {
    older.size = size;
    FAILS(weir_engine_counters(engine.get(), &older), WEIR_ERROR_USAGE, "sizeof");
  }

  struct {
    weir_limits known{.size = offsetof(weir_limits, window), .window = 2};
    std::size_t added = 0;
  } limits;
  means(3, &limits.known);
  limits.known.size = sizeof limits;
  weir_program* program = nullptr;
  limits.known.program_bytes = 1;
  CHECK(weir_program_parse("{}", 2, &limits.known, &program) == WEIR_ERROR_LIMIT);
  limits.added = 1;
  FAILS(weir_program_parse("{}", 2, &limits.known, &program), WEIR_ERROR_USAGE, "does not have");
}

TEST_CASE("programs come from files and formulas, with their warnings and errors") {
  const Scratch scratch;
  const std::string path =
      scratch.write("p.json",
                    R"({"operators":[{"id":"in","type":"Input","portTypes":["number"],"colour":1}],
          "connections":[],"entryOperator":"in","output":{"in":["o1"]}})");
  weir_program* program = nullptr;
  OK(weir_program_load(path.c_str(), nullptr, &program));
  const Owned<weir_program> owned(program);
  weir_list* warnings = nullptr;
  OK(weir_program_warnings(program, &warnings));
  const Owned<weir_list> owned_warnings(warnings);
  REQUIRE(warnings->count == 1);
  CHECK(std::string(warnings->items[0].data) == Containing{"colour"});

  FAILS(weir_program_load(scratch.path("absent.json").c_str(), nullptr, &program),
        WEIR_ERROR_SYSTEM, "absent.json");
  CHECK(program == nullptr);
  CHECK(weir_program_parse(nullptr, 0, nullptr, &program) == WEIR_ERROR_PROGRAM);

  const char* const select[] = {"price", nullptr};
  weir_formulas formulas{sizeof formulas, nullptr, select, "price > 1", "5m"};
  FAILS(weir_program_from_formulas(&formulas, nullptr, &program), WEIR_ERROR_USAGE, "needs a key");
  formulas.ttl = nullptr;
  OK(weir_program_from_formulas(&formulas, nullptr, &program));
  const std::int64_t times[] = {1, 2};
  const double prices[] = {1, 2};
  const weir_array array{WEIR_NUMBER, prices};
  const auto engine = new_engine(Owned<weir_program>(program), {kTradeColumns + 2, 1});
  CHECK(pushed(engine, {times, 2, &array, 1}) == "2 2\n");
}

TEST_CASE("a long message is cut between two characters") {
  const auto program = means();
  for (std::string name : {"", "x"}) {
    for (int i = 0; i < 3000; ++i) name += "é";
    const weir_column column{name.c_str(), WEIR_NUMBER, 7};
    const weir_schema schema{&column, 1};
    weir_engine* engine = nullptr;
    CHECK(weir_engine_new(program.get(), &schema, nullptr, &engine) == WEIR_ERROR_SCHEMA);
    const std::string message = weir_error_message();
    CHECK((message.size() > 4090 && message.size() < 4096 && message.ends_with("é...")));
  }
}

TEST_CASE("each thread has its own message") {
  FAILS(weir_runtime_stop(nullptr), WEIR_ERROR_USAGE, "weir_runtime_stop: runtime is NULL");
  std::thread([] {
    CHECK(*weir_error_message() == '\0');
    weir_runtime_flush(nullptr);
  }).join();
  CHECK(std::string(weir_error_message()) == "weir_runtime_stop: runtime is NULL");
}

}  // namespace
}  // namespace weir::test
