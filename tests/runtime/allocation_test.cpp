// Once warm, the data path asks for no memory: neither from operator new nor from the system.

#include <doctest/doctest.h>

#include <algorithm>
#include <array>

#include "support/pages.hpp"
#include "tests/runtime/counting_new.hpp"
#include "tests/runtime/streams.hpp"

namespace weir::test {
namespace {

constexpr std::size_t kBatchRows = 500;
constexpr std::size_t kWarmBatches = 100;
constexpr std::size_t kBatches = 200;
constexpr std::size_t kFewKeys = 100;
/// Enough for every row to bring a new key.
constexpr std::size_t kManyKeys = (kWarmBatches + kBatches) * kBatchRows;

/// Batches of rising times whose keys go round in turn, made without allocating.
class Feed {
 public:
  Feed(Kind key_kind, std::size_t keys) : key_kind_(key_kind), keys_(keys) {
    names_.fill(std::string(60, 'k'));
    std::ranges::copy(names_, texts_.begin());
    columns_ = {key_kind == Kind::kText ? ColumnView(texts_) : ColumnView(numbers_), values_};
  }

  [[nodiscard]] Schema schema() const { return {{"key", key_kind_}, number("value")}; }

  template <class Target>
  void push_batch(Target& target) {
    fill();
    target.push(Batch(times_, columns_));
  }

  template <class Target>
  void push_rows(Target& target) {
    fill();
    for (std::size_t i = 0; i < kBatchRows; ++i) {
      target.push(times_[i], key_kind_ == Kind::kText ? Value(texts_[i]) : Value(numbers_[i]),
                  values_[i]);
    }
  }

 private:
  void fill() {
    for (std::size_t i = 0; i < kBatchRows; ++i, ++row_) {
      std::size_t key = row_ % keys_;
      times_[i] = static_cast<Time>(row_);
      numbers_[i] = static_cast<double>(key);
      values_[i] = static_cast<double>(100 + row_ * row_ % 17);
      for (std::size_t digit = 0; digit < 6; ++digit, key /= 10)
        names_[i][digit] = "0123456789"[key % 10];
    }
  }

  Kind key_kind_;
  std::size_t keys_;
  std::size_t row_ = 0;
  std::array<Time, kBatchRows> times_{};
  std::array<double, kBatchRows> numbers_{};
  std::array<double, kBatchRows> values_{};
  std::array<std::string, kBatchRows> names_;
  std::array<std::string_view, kBatchRows> texts_;
  std::array<ColumnView, 2> columns_;
};

/// Windows of several kinds, a vector function and a join, with a result for every warm row.
Program windows() {
  return keyed(value()
                   .then("log", "Log")
                   .then("mean", "MovingAverage", {{"window_size", 20}})
                   .then("peak", "WindowMinMax", {{"window_size", 10}, {"mode", "max"}})
                   .add("spread", "StandardDeviation", {{"window_size", 20}})
                   .connect("value", "spread")
                   .add("row", "VectorCompose", {{"numPorts", 2}})
                   .connect("peak", "row", "i1")
                   .connect("spread", "row", "i2"))
      .build();
}

/// `step` pushes one batch's rows and waits for their results.
template <class Target>
void check_allocates_nothing(const Target& target, std::size_t keys,
                             const std::function<void()>& step) {
  for (std::size_t i = 0; i < kWarmBatches; ++i) step();
  const Counters warm = target.counters();
  const std::uint64_t before = allocations();
  for (std::size_t i = 0; i < kBatches; ++i) step();
  const std::uint64_t made = allocations() - before;

  const Counters after = target.counters();
  CHECK(made == 0);
  // New keys fill memory that was reserved for them.
  if (after.keys == warm.keys) CHECK(after.state_bytes == warm.state_bytes);
  CHECK(after.results - warm.results == kBatches * kBatchRows);
  CHECK(after.keys == keys);
}

void check_every_path(const Program& program, Kind key_kind, std::size_t keys,
                      std::size_t reserve_keys) {
  for (const bool single_rows : {false, true}) {
    CAPTURE(single_rows);
    Feed feed(key_kind, keys);
    Engine engine(program, feed.schema(), {.reserve_keys = reserve_keys});
    check_allocates_nothing(
        engine, keys, [&] { single_rows ? feed.push_rows(engine) : feed.push_batch(engine); });
  }
  for (const std::size_t workers : {0, 1, 3}) {
    for (const std::string_view output : {"ordered sink", "unordered sink", "poll"}) {
      CAPTURE(workers);
      CAPTURE(output);
      Feed feed(key_kind, keys);
      const bool polled = output == "poll";
      Runtime runtime(
          program, feed.schema(),
          {.workers = workers, .ordered = output != "unordered sink", .reserve_keys = reserve_keys},
          polled ? Sink() : Sink([](const Results&) {}));
      Inlet inlet = runtime.inlet();
      check_allocates_nothing(runtime, keys, [&] {
        feed.push_batch(inlet);
        runtime.flush();
        while (polled && runtime.poll() != nullptr) {
        }
      });
    }
  }
}

TEST_CASE("allocations and growing state are seen") {
  const std::uint64_t before_pages = allocations();
  unmap_pages(map_pages(4096), 4096);
  CHECK(allocations() == before_pages + 1);

  const std::uint64_t before = allocations();
  Feed feed(Kind::kNumber, kManyKeys);
  Engine engine(keyed_sum(), feed.schema());
  CHECK(allocations() > before);

  feed.push_batch(engine);
  const std::uint64_t bytes = engine.counters().state_bytes;
  for (std::size_t i = 0; i < kBatches; ++i) feed.push_batch(engine);
  CHECK(engine.counters().state_bytes > bytes);
}

TEST_CASE("known number keys allocate nothing") {
  check_every_path(windows(), Kind::kNumber, kFewKeys, 0);
}

TEST_CASE("known long text keys allocate nothing") {
  check_every_path(windows(), Kind::kText, kFewKeys, 0);
}

TEST_CASE("rows that wait for a lateness allocate nothing") {
  Feed feed(Kind::kText, kFewKeys);
  Engine engine(windows(), feed.schema(), {.lateness = 1000});
  check_allocates_nothing(engine, kFewKeys, [&] { feed.push_batch(engine); });
  CHECK(engine.counters().waiting == 1000);

  Runtime runtime(windows(), feed.schema(), {.workers = 3, .lateness = 1000},
                  [](const Results&) {});
  Inlet inlet = runtime.inlet();
  check_allocates_nothing(runtime, kFewKeys, [&] {
    feed.push_batch(inlet);
    runtime.flush();
  });
}

TEST_CASE("new keys allocate nothing up to reserve_keys") {
  check_every_path(keyed_sum(), Kind::kNumber, kManyKeys, kManyKeys);
}

}  // namespace
}  // namespace weir::test
