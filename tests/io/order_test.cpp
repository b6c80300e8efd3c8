// The sources that sort, look ahead and merge.

#include <doctest/doctest.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <random>

#include "io/sources/in_time_order.hpp"
#include "io/sources/merged.hpp"
#include "tests/io/listed_rows.hpp"
#include "tests/scratch.hpp"
#include "weir/error.hpp"

namespace weir::test {
namespace {

using Status = io::Source::Status;

const io::OrderRule kByKey{.keys = {{0}}};

/// With ties, missing values, rejected records, and keys of every length.
ListedRows random_rows(unsigned seed, std::size_t count) {
  std::mt19937 random(seed);
  ListedRows rows;
  while (rows.size() < count) {
    ListedRow& row = rows.emplace_back();
    row.key = std::string(random() % 200 == 0 ? 20'000 : random() % 12, 'k');
    if (random() % 50 == 0) continue;
    row.time = static_cast<Time>(random() % 300) - 150;
    if (random() % 5 != 0) row.value = random() % 1000;
  }
  return numbered(rows);
}

ListedRows rising_rows(Time count) {
  ListedRows rows;
  for (Time time = 0; time < count; ++time) rows.push_back({time, "a", 1});
  return numbered(rows);
}

TEST_CASE("a sort is stable, and keeps cells and lines, in memory or on disk") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const ListedRows rows = random_rows(seed, std::size_t{seed} * 250);
    for (const std::size_t memory : {1, 3000, 1 << 26}) {
      CHECK((drain(io::sorted(listed(rows), {.memory_bytes = memory})) == by_time(rows)));
    }
  }
}

TEST_CASE("a sort goes on from where it was stopped, but not with other rows") {
  ListedRows rows = random_rows(1, 9000);
  const io::SourcePtr first = io::sorted(listed(rows), {});
  io::RowBlock block;
  REQUIRE(first->next(block, io::kForever) == Status::kBlock);
  CHECK(block.positions.empty());
  ListedRows all;
  append_rows(block, all);
  REQUIRE(all.size() < rows.size());
  drain(*io::sorted(listed(rows), {.resume = block.sorted}), all);
  CHECK((all == by_time(rows)));

  rows.push_back({-200, "earlier", 1});
  CHECK_THROWS_WITH_AS(drain(io::sorted(listed(rows), {.resume = block.sorted})),
                       doctest::Contains("do not begin with those rows"), Error);
}

// NOLINTBEGIN(concurrency-mt-unsafe): this test program has one thread.
TEST_CASE("a sort's file has no name, and a full disk is an error that says where") {
  const Scratch folder;
  setenv("TMPDIR", folder.folder().c_str(), 1);
  const ListedRows rows = random_rows(2, 3000);
  const io::SourcePtr sort = io::sorted(listed(rows), {.memory_bytes = 3000});
  io::RowBlock block;
  CHECK(sort->next(block, io::kForever) == Status::kBlock);
  CHECK(std::filesystem::is_empty(folder.folder()));

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{10'000, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  std::string message;
  try {
    drain(io::sorted(listed(rows), {.memory_bytes = 3000}));
  } catch (const Error& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &usual);
  unsetenv("TMPDIR");
  CHECK(message == Containing{"cannot write a temporary file in " + folder.folder() + " (TMPDIR"});
}
// NOLINTEND(concurrency-mt-unsafe)

TEST_CASE("rows whose keys are each in order keep the input's order") {
  const ListedRows grouped = numbered({{5, "a", 1}, {9, "a", 2}, {1, "b", 3}, {5, "b", 4}});
  CHECK((drain(io::in_time_order(listed(grouped, {1}), kByKey, {})) == grouped));
  CHECK((drain(io::in_time_order(listed(grouped, {1}), {}, {})) == by_time(grouped)));
  CHECK((drain(io::in_time_order(listed(grouped, {1}), {.lateness = 8}, {})) == grouped));
  CHECK((drain(io::in_time_order(listed(grouped, {1}), {.lateness = 7}, {})) == by_time(grouped)));
}

TEST_CASE("rows are sorted if another key's times would make one expire too soon") {
  const io::OrderRule rule{.keys = {{0}}, .ttl = 10};
  const ListedRows ahead = numbered({{0, "a", 1}, {100, "b", 1}, {101, "c", 1}, {5, "a", 1}});
  CHECK((drain(io::in_time_order(listed(ahead), rule, {})) == by_time(ahead)));
  const ListedRows expired = numbered({{0, "a", 1}, {100, "b", 1}, {101, "c", 1}, {50, "a", 1}});
  CHECK((drain(io::in_time_order(listed(expired), rule, {})) == expired));
}

TEST_CASE("the look-ahead moves along, and finds disorder anywhere within its reach") {
  constexpr std::size_t kAhead = std::size_t{50} * 12;  // Fifty records.
  for (std::size_t late = 50; late < 400; late += 13) {
    ListedRows rows = rising_rows(400);
    rows[late].time = late - 45;
    CHECK((drain(io::in_time_order(listed(rows), kByKey, {}, kAhead)) == by_time(rows)));
  }
  ListedRows rows = rising_rows(400);
  rows[300].time = 3;
  const ListedRows given = drain(io::in_time_order(listed(rows), kByKey, {}, kAhead));
  CHECK(given.size() == 400);
  CHECK(!std::ranges::is_sorted(given, {}, &ListedRow::time));
}

TEST_CASE("live rows are not held, and the rows before an error come out") {
  const ListedRows rows = numbered({{3, "a", 1}, {2, "a", 1}});
  CHECK((drain(io::in_time_order(listed(rows, {.is_live = true}), kByKey, {})) == rows));
  ListedRows given;
  CHECK_THROWS(drain(*io::in_time_order(listed(rising_rows(20), {.fails = true}), {}, {}), given));
  CHECK(given.size() == 20);
  // Sorted without the rest, they would give wrong results.
  CHECK_THROWS(drain(*io::in_time_order(listed(rows, {.fails = true}), {}, {}), given));
  CHECK(given.size() == 20);
}

TEST_CASE("a merge takes the earliest row, and of equals that of the first source") {
  using AtEnd = io::MergeOptions::AtEnd;
  const auto merge = [](AtEnd at_end) {
    std::vector<io::SourcePtr> sources;
    sources.push_back(listed({{1, "a", 1}, {2, "b", 1}, {9, "c", 1}}, {2}));
    sources.push_back(listed({{0, "d", 1}, {2, "e", 1}}, {1}));
    std::string keys;
    for (const ListedRow& row : drain(io::merged(std::move(sources), {at_end}))) keys += row.key;
    return keys;
  };
  CHECK(merge(AtEnd::kGoOn) == "dabec");
  CHECK(merge(AtEnd::kEnd) == "dabe");
}

TEST_CASE("a live input's wild time holds none of its other rows back, wherever its block ends") {
  for (const std::size_t block_rows : {1, 2, 3, 9}) {
    std::vector<io::SourcePtr> sources;
    sources.push_back(
        listed({{10, "a", 1}, {9999, "z", 1}, {30, "c", 1}, {50, "e", 1}}, {block_rows, true}));
    sources.push_back(listed({{20, "b", 1}, {40, "d", 1}, {60, "f", 1}}));
    std::string keys;
    for (const ListedRow& row : drain(io::merged(std::move(sources), {.wild_gap = 5})))
      keys += row.key;
    CHECK(keys == "abzcdef");
  }
}

}  // namespace
}  // namespace weir::test
