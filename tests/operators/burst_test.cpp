#include "tests/operators/harness.hpp"

namespace weir::test {
namespace {

constexpr Time kBurstRows = 50'000;
constexpr std::uint64_t kBurstBytes = 16 * kBurstRows;

TEST_CASE("a time window gives back a burst's memory, unless bursts are its habit") {
  Engine engine(Program::parse(json(single("'type':'TimeWindow','aggregate':'sum','duration':10"))),
                {number("x")});
  const auto bytes = [&] { return engine.counters().state_bytes; };
  Time time = 0;
  for (int burst = 0; burst < 10; ++burst) {
    time += 100;
    engine.push(time, 1.0);
    if (burst > 0) CHECK(bytes() > kBurstBytes);
    for (Time row = 1; row < kBurstRows; ++row) engine.push(time, 1.0);
  }
  const std::uint64_t most = bytes();

  time += 100;
  for (int row = 1; row <= 30; ++row)
    CHECK(engine.push(++time, 2.0)[0].number(0) == 2 * std::min(row, 10));
  CHECK(bytes() < most - kBurstBytes);
}

TEST_CASE("a join's queue gives back a burst's memory") {
  Schema schema;
  schema.ports = {{number("a")}, {number("b")}};
  Engine engine(Program::parse(json(graph("number number", "{'id':'op','type':'Addition'}",
                                          "in.o1>op.i1 in.o2>op.i2", "op"))),
                schema);
  const auto push = [&](std::size_t port, Time time) -> const Results& {
    return engine.push(static_cast<Port>(port), time, std::array{Value(static_cast<double>(time))});
  };
  for (const std::size_t port : {0, 1}) {
    for (Time time = 0; time < kBurstRows; ++time) push(port, time);
  }
  const std::uint64_t most = engine.counters().state_bytes;

  // One input stays three rows ahead.
  for (Time time = kBurstRows; time < kBurstRows + 30; ++time) {
    push(0, time);
    if (time >= kBurstRows + 3) CHECK(push(1, time - 3)[0].number(0) == 2 * (time - 3));
  }
  CHECK(engine.counters().state_bytes < most - kBurstBytes);
}

}  // namespace
}  // namespace weir::test
