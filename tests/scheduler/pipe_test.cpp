#include "weir/pipe.hpp"

#include <doctest/doctest.h>

#include <array>
#include <atomic>
#include <ctime>
#include <memory>
#include <mutex>
#include <thread>

#include "tests/effort.hpp"
#include "tests/scheduler/rig.hpp"
#include "weir/error.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

PipeConfig keyed_node(const std::string& more = "", const std::string& node = "") {
  return pipe_node(node + "'Ruleset':[" + ruleset_named("a") + ",'KeyTemplate':'##K##'" + more +
                   "}]");
}

TEST_CASE("a ticket gives its feedback once, and a dropped one fails") {
  Pipe pipe(keyed_node());
  const auto payload = std::make_shared<int>(7);
  for (const char* body : {"1", "2", "3"}) {
    PipeMessage message = pipe_message(body, "a", "x");
    message.payload = payload;
    pipe.offer(std::move(message));
  }
  std::optional<Ticket> ticket = pipe.poll();
  REQUIRE(ticket);
  CHECK(ticket->ruleset() == "a");
  CHECK(ticket->key() == std::optional<std::string_view>("x"));
  CHECK(*std::any_cast<std::shared_ptr<int>>(ticket->payload()) == 7);
  CHECK_FALSE(pipe.poll());
  ticket->done();
  ticket->fail();
  CHECK(payload.use_count() == 3);
  CHECK(pipe.poll()->message().body == "2");
  CHECK(pipe.poll()->message().body == "3");
  CHECK(pipe.counters()[1].completed == 3);
  CHECK(pipe.counters()[1].failed == 2);
}

TEST_CASE("a route skips the patterns, and outlasts updates") {
  Pipe pipe(keyed_node(",'Threshold':9"));
  const RulesetId a = pipe.ruleset("a");
  PipeMessage message = pipe_message("key in the body");
  const Route by_body{a, message.body};
  pipe.offer(std::move(message), by_body);
  CHECK(pipe.poll()->key() == std::optional<std::string_view>("key in the body"));

  pipe.update(pipe_node("'Ruleset':[{'Name':'b'}]"));
  pipe.offer({}, {a});
  CHECK(pipe.poll()->ruleset() == "b");
  pipe.update(pipe_node("'Ruleset':[{'Name':'b'},{'Name':'a'}]"));
  pipe.offer({}, {a});
  CHECK(pipe.poll()->ruleset() == "a");
  CHECK(pipe.ruleset("a") == a);
  CHECK_THROWS_AS((void)pipe.ruleset("c"), Error);
  CHECK_THROWS_AS(pipe.offer({}, {RulesetId{9}}), Error);
}

TEST_CASE("at Capacity the producer waits, and stop() gives back what was not dispatched") {
  Pipe pipe(keyed_node(",'Threshold':2", "'Capacity':4,"));
  for (const char* body : {"1", "2", "3", "4"}) CHECK(pipe.try_offer(pipe_message(body, "a", "x")));
  PipeMessage fifth = pipe_message("5", "a", "y");
  CHECK_FALSE(pipe.try_offer(std::move(fifth)));
  const PipeMessage refused = fifth;  // NOLINT(bugprone-use-after-move): it must be intact.

  std::atomic<int> accepted = 0;
  std::thread producer([&] {
    while (pipe.offer(refused)) ++accepted;
  });
  pipe.poll()->done();
  while (accepted == 0) std::this_thread::yield();
  std::optional<Ticket> second = pipe.poll();
  std::string left;
  for (const PipeMessage& message : pipe.stop()) left += message.body;
  producer.join();
  CHECK(left == "345");
  CHECK(accepted == 1);
  CHECK(second->message().body == "2");
  CHECK(pipe.drained());
  CHECK_FALSE(pipe.wait());
}

TEST_CASE("a waiting consumer is woken by a Rate, a Timeout, an update and the end") {
  Pipe pipe(keyed_node(",'Rate':100,'Timeout':'30ms'"));
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < 5; ++i) pipe.offer(pipe_message("", "a"));
  pipe.wait()->done();
  const std::optional<Ticket> forgotten = pipe.wait();
  pipe.wait()->done();
  CHECK(std::chrono::steady_clock::now() - start >= 40ms);
  CHECK(pipe.counters()[1].timed_out >= 1);

  pipe.update(keyed_node(",'ActiveTime':[{'TimeWindow':[{'Interval':'0-86400','Threshold':0}]}]"));
  int taken = 0;
  std::thread consumer([&] {
    while (pipe.wait()) ++taken;
  });
  std::this_thread::sleep_for(10ms);
  pipe.update(keyed_node());
  while (pipe.counters()[1].completed < 5) std::this_thread::yield();
  pipe.close();
  consumer.join();
  CHECK(taken == 2);
}

TEST_CASE("an idle pipe sleeps") {
  Pipe pipe(keyed_node());
  const std::clock_t before = std::clock();
  CHECK_FALSE(pipe.wait(300ms));
  CHECK(std::clock() - before < CLOCKS_PER_SEC / 10);
}

TEST_CASE("DisplayMask reaches the callback") {
  std::string lines;
  Pipe pipe(keyed_node("", "'DisplayMask':1,"),
            {.on_display = [&](std::string_view line) { lines += line; }});
  pipe.offer(pipe_message("hello", "a"));
  pipe.poll()->done();
  CHECK(lines == "gate: a dispatched a message: body: hello");
}

template <class Work>
std::vector<std::thread> four_threads(Work work) {
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) threads.emplace_back(work, i);
  return threads;
}

TEST_CASE("four producers and four consumers lose nothing, and keep to every limit") {
  constexpr int kEach = effort(20'000, 5000);
  constexpr int kKeys = 5;
  const auto config = [](int priority) {
    return pipe_node(
        "'Capacity':16,'Ruleset':[" + ruleset_named("a") +
            ",'Threshold':2,'KeyTemplate':'##K##'}," + ruleset_named("b") +
            ",'Threshold':2,'KeyTemplate':'##K##','Priority':" + std::to_string(priority) + "}]",
        3);
  };
  Pipe pipe(config(1));
  // By ruleset, key and producer. Plain integers: only the pipe's exclusion by key guards them.
  std::array<std::array<std::array<int, 4>, kKeys>, 2> seen{};
  std::array<std::atomic<int>, 2> in_flight{};
  std::atomic<int> faults = 0;

  std::vector<std::thread> consumers = four_threads([&](int) {
    while (std::optional<Ticket> ticket = pipe.wait()) {
      const auto producer = std::any_cast<int>(ticket->payload());
      const auto number = static_cast<int>(ticket->message().time);
      if (in_flight[number % 2].fetch_add(1, std::memory_order_relaxed) >= 2) ++faults;
      if (number % 64 == 0) std::this_thread::yield();
      if (seen[number % 2][number % kKeys][producer]++ != number / (2 * kKeys)) ++faults;
      in_flight[number % 2].fetch_sub(1, std::memory_order_relaxed);
      if (number % 3 != 0) ticket->done();
    }
  });
  std::vector<std::thread> producers = four_threads([&](int producer) {
    for (int number = 0; number < kEach; ++number) {
      PipeMessage message =
          pipe_message("", number % 2 == 0 ? "a" : "b", std::to_string(number % kKeys));
      message.time = number;
      message.payload = producer;
      if (!pipe.offer(std::move(message))) ++faults;
      if (number % 1000 != producer) continue;
      pipe.update(config(number % 2000 < 1000 ? -1 : 1));
      if (pipe.pending().empty() || pipe.counters()[1].in_flight > 2) ++faults;
    }
  });
  for (std::thread& thread : producers) thread.join();
  pipe.close();
  for (std::thread& thread : consumers) thread.join();

  CHECK(faults == 0);
  CHECK(pipe.drained());
  CHECK(pipe.counters()[1].completed + pipe.counters()[2].completed == 4 * kEach);
  for (const auto& ruleset : seen) {
    for (const auto& key : ruleset) {
      for (const int count : key) CHECK(count == kEach / (2 * kKeys));
    }
  }
}

TEST_CASE("a key has nothing of a longer one that went before it") {
  Pipe pipe(pipe_node("'Ruleset':[{'Name':'a'}]"));
  const std::string long_key(100, 'k');
  for (const std::string_view key : {std::string_view(long_key), {"kk"}, {""}, {"x"}}) {
    pipe.offer({}, {pipe.ruleset("a"), key});
    CHECK(pipe.poll()->key() == std::optional(key));
  }
}

TEST_CASE("offers that follow one another keep their order across threads") {
  constexpr int kMessages = 40'000;
  Pipe pipe(pipe_node(""));
  std::mutex mutex;
  int next = 0;
  std::vector<std::thread> producers = four_threads([&](int) {
    for (int i = 0; i < kMessages / 4; ++i) {
      const std::scoped_lock lock(mutex);
      pipe.offer({.time = next++});
    }
  });
  int out_of_order = 0;
  for (int expected = 0; expected < kMessages; ++expected) {
    out_of_order += pipe.wait()->message().time != expected ? 1 : 0;
  }
  for (std::thread& thread : producers) thread.join();
  CHECK(out_of_order == 0);
}

}  // namespace
}  // namespace weir::test
