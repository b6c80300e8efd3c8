// Any shuffle of a table that keeps equal times in order gives each key the sorted table's results.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <map>
#include <random>
#include <sstream>
#include <thread>

#include "tests/effort.hpp"
#include "tests/tools/command/process.hpp"

namespace weir::test {
namespace {

struct TableRow {
  std::int64_t time;
  unsigned key;
  unsigned value;
};
using Table = std::vector<TableRow>;

constexpr std::int64_t kJitter = 40;

enum class Shuffle : std::uint8_t { kJittered, kNewestFirst, kByKey, kAtRandom };

std::string csv_of(const Table& table, const char* value) {
  std::string text = fmt::format("time,id,{}\n", value);
  for (const auto [time, key, number] : table)
    text += fmt::format("{},k{},{}\n", time, key, number);
  return text;
}

/// Each key's lines, in their order.
std::map<std::string, std::string> lines_by_key(const std::string& results,
                                                bool with_times = true) {
  std::map<std::string, std::string> keys;
  std::istringstream lines(results);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t key = line.find(',') + 1;
    keys[line.substr(key, line.find(',', key) - key)] += line.substr(with_times ? 0 : key) + '\n';
  }
  return keys;
}

class Shuffles : public Workspace {
 public:
  static constexpr std::array<const char*, 3> kJobs{
      "--key id --select m=mean(price,5) --select s=sum(price,9ms) --select d=diff(price) {}",
      "bars.json {}", "join.json --input i1={} --input i2=quotes.csv"};

  Shuffles() {
    write("bars.json", R"({"operators": [
      {"id": "in", "type": "Input", "portTypes": ["vector_number"]},
      {"id": "out", "type": "KeyedPipeline", "key": "id", "prototype": {
        "operators": [{"id": "price", "type": "VectorExtract", "index": 1},
                      {"id": "bar", "type": "Bars", "interval": 50}],
        "connections": [{"from": "price", "to": "bar"}],
        "entry": {"operator": "price"}, "output": {"operator": "bar"}}}],
      "connections": [{"from": "in", "to": "out"}], "entryOperator": "in", "output": {"out": ["o1"]}})");
    write("join.json", R"({"operators": [
      {"id": "in", "type": "Input", "portTypes": ["vector_number", "vector_number"]},
      {"id": "out", "type": "KeyedPipeline", "inputs": [{"key": "id"}, {"key": "id"}], "prototype": {
        "operators": [{"id": "both", "type": "Latest"},
                      {"id": "pick", "type": "Expression", "select": ["price", "bid"]}],
        "connections": [{"from": "both", "to": "pick"}],
        "entry": {"operator": "both"}, "output": {"operator": "pick"}}}],
      "connections": [{"from": "in", "to": "out"},
                      {"from": "in", "fromPort": "o2", "to": "out", "toPort": "i2"}],
      "entryOperator": "in", "output": {"out": ["o1"]}})");
  }

  unsigned below(std::size_t end) { return static_cast<unsigned>(random_() % end); }

  /// In time order, with many ties.
  Table random_table(std::size_t rows) {
    Table table;
    const unsigned keys = 1 + below(12);
    for (std::int64_t time = 1000; table.size() < rows; time += below(3)) {
      table.push_back({time, below(keys), below(100)});
    }
    return table;
  }

  Table shuffled(Table table, Shuffle how) {
    std::map<std::int64_t, std::int64_t> places;  // Equal times share one, and so keep their order.
    for (const TableRow& row : table) {
      places.try_emplace(row.time, how == Shuffle::kJittered      ? row.time + below(kJitter)
                                   : how == Shuffle::kNewestFirst ? -row.time
                                                                  : below(1'000'000));
    }
    std::multimap<std::int64_t, TableRow> placed;
    for (const TableRow& row : table) {
      placed.emplace(how == Shuffle::kByKey ? row.key : places[row.time], row);
    }
    std::ranges::transform(placed, table.begin(), [](const auto& entry) { return entry.second; });
    return table;
  }

  /// Writes new tables, and returns the results of the sorted ones. The files are left shuffled.
  std::string prepare(const char* job, std::size_t rows, Shuffle how) {
    const Table trades = random_table(rows);
    const Table quotes = random_table(rows);
    write("trades.csv", csv_of(trades, "price"));
    write("quotes.csv", csv_of(quotes, "bid"));
    const Exit sorted = weir(command(job, "trades.csv"));
    REQUIRE(sorted.status == 0);
    REQUIRE(sorted.out.size() > rows / 10);
    write("trades.csv", csv_of(shuffled(trades, how), "price"));
    write("quotes.csv", csv_of(shuffled(quotes, how), "bid"));
    for (const auto& entry : std::filesystem::directory_iterator(folder())) {
      const std::string name = entry.path().filename();
      if (name.starts_with("s.db") || name.starts_with("out.csv")) std::filesystem::remove(entry);
    }
    return sorted.out;
  }

  /// With any workers and batch.
  std::string command(const char* job, const char* input) {
    return fmt::format("run {} --time-unit ms --workers {} --batch {}",
                       fmt::format(fmt::runtime(job), input), below(4), 1 + below(2000));
  }

 private:
  std::mt19937 random_{7};
};

constexpr std::array kShuffles{Shuffle::kJittered, Shuffle::kNewestFirst, Shuffle::kByKey,
                               Shuffle::kAtRandom};
constexpr const char* kKept = " --state s.db --snapshot-every 1ms --output out.csv";

TEST_CASE_FIXTURE(Shuffles, "a shuffled file gives each key the sorted file's results") {
  for (int round = 0; round < effort(4, 1); ++round) {
    for (const char* job : kJobs) {
      for (const Shuffle how : kShuffles) {
        const std::string expected = prepare(job, 20 + below(3000), how);
        const Exit got = weir(command(job, "trades.csv"));
        INFO(std::string(job), " shuffle ", static_cast<int>(how), ": ", got.err);
        CHECK((lines_by_key(got.out) == lines_by_key(expected)));
        CHECK((weir(command(job, "trades.csv")).out == got.out));
      }
    }
  }
}

TEST_CASE_FIXTURE(Shuffles, "so it does across kills") {
  using Clock = std::chrono::steady_clock;
  int kills = 0;
  for (const char* job : kJobs) {
    for (const Shuffle how : kShuffles) {
      const std::string expected = prepare(job, 40'000, how);
      const Clock::time_point start = Clock::now();
      const std::string undisturbed = weir(command(job, "trades.csv")).out;
      const Clock::duration run = Clock::now() - start;
      Exit exit{.status = -SIGKILL};
      for (int tries = 1; exit.status == -SIGKILL; ++tries) {
        Process process(*this, command(job, "trades.csv") + kKept + " --final");
        std::this_thread::sleep_for(run * (tries * 20 + below(30)) / 100);
        process.signal(SIGKILL);
        exit = process.wait();
        kills += exit.status == -SIGKILL ? 1 : 0;
      }
      INFO(std::string(job), " shuffle ", static_cast<int>(how), ": ", exit.err);
      CHECK(exit.status == 0);
      CHECK((read("out.csv") == undisturbed));
      CHECK((lines_by_key(undisturbed) == lines_by_key(expected)));
    }
  }
  CHECK(kills > 0);
}

TEST_CASE_FIXTURE(Shuffles, "so does a pipe whose disorder is within the lateness, across kills") {
  const std::string lateness = fmt::format(" --lateness {}", kJitter);
  for (int round = 0; round < effort(3, 1); ++round) {
    for (const char* job : kJobs) {
      const std::string expected = prepare(job, 100 + below(6000), Shuffle::kJittered);
      const std::string feed = read("trades.csv");
      const Exit whole = weir(command(job, "-") + lateness, feed);
      INFO(std::string(job), ": ", whole.err);
      CHECK(whole.err.empty());
      // A bar has its start in a column. Its time is when it came out, which a lateness brings on.
      const bool with_times = job != kJobs[1];
      CHECK((lines_by_key(whole.out, with_times) == lines_by_key(expected, with_times)));

      // The sender cannot know what had arrived, so it sends all again.
      const std::string kept = lateness + kKept + " --overlap skip";
      for (std::size_t sent = 0; (sent += below(feed.size() / 2)) < feed.size();) {
        Process process(*this, command(job, "-") + kept);
        process.send(std::string_view(feed).substr(0, sent));
        std::this_thread::sleep_for(std::chrono::milliseconds(below(120)));
        process.signal(SIGKILL);
        REQUIRE(process.wait().status == -SIGKILL);
      }
      const Exit last = weir(command(job, "-") + kept + " --final", feed);
      INFO(last.err);
      CHECK(last.status == 0);
      CHECK((read("out.csv") == whole.out));
    }
  }
}

}  // namespace
}  // namespace weir::test
