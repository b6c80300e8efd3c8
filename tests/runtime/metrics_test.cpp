#include "weir/metrics.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <cmath>
#include <thread>

#include "weir/error.hpp"

namespace weir {
namespace {

Program count_by(const std::string& key) {
  return Program::parse(R"({"operators": [{"id": "each", "type": "KeyedPipeline", "key": )" + key +
                        R"(, "prototype": {
      "operators": [{"id": "x", "type": "VectorExtract", "index": 0}], "connections": [],
      "entry": {"operator": "x"}, "output": {"operator": "x"}}}],
    "connections": [], "entryOperator": "each", "output": {"each": ["o1"]}})");
}

bool has_line(const std::string& text, const std::string& line) {
  return ('\n' + text).find('\n' + line + '\n') != std::string::npos;
}

TEST_CASE("the hottest keys are found among keys that come in turn, and follow a change") {
  const Schema schema{number("id"), text("name")};
  for (const std::size_t workers : {0, 3}) {
    Runtime runtime(count_by(R"(["id", "name"])"), schema,
                    {.workers = workers, .sample_keys = true}, [](const Results&) {});
    Inlet inlet = runtime.inlet();
    // Of every four rows, two have the first key, one the second, and one any of 256 others.
    const auto push = [&](double first, double second, int batches) {
      const std::vector<Time> times(1024);
      const std::vector<std::string_view> names(times.size(), "a long name");
      std::vector<double> ids;
      for (int i = 0; ids.size() < times.size(); ++i)
        ids.insert(ids.end(), {first, second, first, 100.0 + i});
      const std::array<ColumnView, 2> columns{ids, names};
      for (int i = 0; i < batches; ++i) inlet.push(Batch(times, columns));
      runtime.flush();
    };
    push(7, 8, 20);
    CHECK(runtime.hot_keys(1).at(0).key == "7,a long name");

    std::atomic<bool> done{false};
    std::thread scraper([&] {
      for (; !done; std::this_thread::yield()) Metrics().add(runtime.hot_keys());
    });
    push(1e6, 0.5, 1100);
    done = true;
    scraper.join();

    const std::vector<HotKey> keys = runtime.hot_keys(3);
    REQUIRE(keys.size() == 3);
    CHECK(keys[0].operator_id == "each");
    CHECK(keys[0].key == "1000000,a long name");
    CHECK(std::abs(keys[0].share - 0.5) < 0.04);
    CHECK(keys[1].key == "0.5,a long name");
    CHECK(std::abs(keys[1].share - 0.25) < 0.04);
    CHECK(keys[2].share < 0.01);
  }
  CHECK_THROWS_AS(static_cast<void>(Runtime(count_by(R"(["id"])"), schema).hot_keys()), Error);
}

TEST_CASE("a runtime's counters become Prometheus text") {
  Runtime runtime(count_by(R"(["id"])"), {number("id")}, {.workers = 1}, [](const Results&) {});
  Inlet inlet = runtime.inlet("feed");
  inlet.push(1, 5.0);
  inlet.push(2, std::nullopt);
  runtime.flush();

  Metrics metrics;
  metrics.add(runtime.counters(), {{"job", "a"}});
  metrics.add(Counters{.offered = 12'345'678'901}, {{"job", "b"}});
  const std::string text = metrics.text();
  CHECK(has_line(text,
                 "# TYPE weir_rows_offered_total counter\nweir_rows_offered_total{job=\"a\"} 2\n"
                 "weir_rows_offered_total{job=\"b\"} 12345678901"));
  CHECK(has_line(text, R"(weir_rows_skipped_total{job="a",reason="missing_key"} 1)"));
  CHECK(has_line(text, "# TYPE weir_lane_depth gauge"));
  CHECK(has_line(text, R"(weir_lane_depth{job="a",inlet="feed",worker="0"} 0)"));
  CHECK(text.find("snapshot") == std::string::npos);
}

TEST_CASE("snapshots and pipes have their metrics") {
  Metrics metrics;
  metrics.add(RuntimeCounters{
      .snapshots = {.committed = 4, .age = std::chrono::milliseconds(1500), .enabled = true}});
  metrics.add(std::vector<RulesetCounters>{{.name = "bulk", .in_flight = 2, .waiting = 9}});
  for (const char* line :
       {"weir_snapshots_total 4", "weir_snapshot_age_seconds 1.5",
        R"(weir_pipe_in_flight{ruleset="bulk"} 2)", R"(weir_pipe_waiting{ruleset="bulk"} 9)"}) {
    CHECK_MESSAGE(has_line(metrics.text(), line), line);
  }
}

TEST_CASE("any text stays one label's value, and no series is repeated") {
  Metrics metrics;
  metrics.add(std::vector<HotKey>{{"k", "a\"} 1\nweir_keys\\ é😀", 0.5},
                                  {"k", "\xFF", 0.125},
                                  {"k", "\r", 0.125},
                                  {"k", "\xED\xA0\x80\xE2\x82", 0.125}});
  const std::string text = metrics.text();
  CHECK(text.substr(text.find("gauge\n") + 6) ==
        R"(weir_hot_key_share{operator="k",key="a\"} 1\nweir_keys\\ é😀"} 0.5
weir_hot_key_share{operator="k",key="�"} 0.25
weir_hot_key_share{operator="k",key="�����"} 0.125
)");
  for (const char* name : {"", "9a", "a b", "__name__", "reason"}) {
    CHECK_THROWS_AS(metrics.add(Counters{}, {{name, "x"}}), Error);
  }
}

}  // namespace
}  // namespace weir
