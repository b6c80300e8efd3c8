// The stored form: what earlier releases wrote still opens, and what is damaged does not.
//
// tests/fixtures/format-N.weir must never change. For a new format, add one: with WEIR_NEW_FIXTURE
// set to its path, the first test writes it. WEIR_SEEDS=N tries N mutations.

#include <doctest/doctest.h>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <random>
#include <set>

#include "runtime/snapshot/stored_snapshot.hpp"
#include "tests/effort.hpp"
#include "tests/fixtures/every_state.hpp"
#include "tests/runtime/streams.hpp"
#include "tests/scratch.hpp"
#include "weir/stored_state.hpp"

namespace weir::test {
namespace {

constexpr Time kRowsStored = 60;
constexpr Time kRowsInAll = 120;

const Program& every_state() {
  static const Program program = [] {
    register_fixture_operator();
    return Program::load(kEveryStatePath, {.messages_per_row = 1000});
  }();
  return program;
}

struct Observed {
  std::vector<std::string> words;
  std::vector<double> numbers;
  std::set<std::size_t> outputs_seen;

  void add(const Results& results, std::span<const Output> outputs) {
    for (const Results::Row row : results) {
      outputs_seen.insert(row.output());
      const Output& output = outputs[row.output()];
      std::string line = output.operator_id + '@' + std::to_string(row.time());
      for (std::size_t i = 0; i < output.columns.size(); ++i) {
        const Kind kind = output.columns[i].kind;
        if (row.has(i) && kind == Kind::kNumber) numbers.push_back(row.number(i));
        line += ' ';
        if (row.has(i))
          line += kind == Kind::kText    ? std::string(row.text(i))
                  : kind == Kind::kInt64 ? std::to_string(row.int64(i))
                                         : "#";
      }
      words.push_back(line);
    }
  }
};

/// From format 2 on, a fixture has rows that wait.
std::optional<Time> lateness_of(int format) {
  return format == 1 ? std::nullopt : std::optional<Time>(8);
}

Observed run_on_catalog(const std::string& catalog, int format, Time from, Time to,
                        std::size_t workers) {
  Observed seen;
  std::span<const Output> outputs;
  Runtime runtime(
      every_state(), trades_and_quotes(),
      {.workers = workers, .lateness = lateness_of(format), .state = StateOptions{catalog}},
      [&](const Results& results) { seen.add(results, outputs); });
  outputs = runtime.outputs();
  Inlet inlet = runtime.inlet("feed");
  REQUIRE(std::cmp_equal(inlet.position().mark, from));
  fixture_rows(from, to, [&](Port port, Time time, const auto& row) {
    inlet.push(port, time, row, time + 1);
  });
  runtime.stop();
  return seen;
}

Engine engine_at_the_cut(int format = 1) {
  Engine engine(every_state(), trades_and_quotes(), {.lateness = lateness_of(format)});
  fixture_rows(0, kRowsStored,
               [&](Port port, Time time, const auto& row) { engine.push(port, time, row); });
  return engine;
}

const char* environment(const char* name) {
  return std::getenv(name);  // NOLINT(concurrency-mt-unsafe): no other thread runs.
}

std::string copy_of_fixture(const Scratch& scratch, const std::string& name) {
  std::ifstream file(WEIR_SOURCE_DIR "/tests/fixtures/" + name, std::ios::binary);
  REQUIRE(file.is_open());
  return scratch.write(name, std::string(std::istreambuf_iterator<char>(file), {}));
}

void check_fixture(int format) {
  Engine engine = engine_at_the_cut(format);
  Observed expected;
  fixture_rows(kRowsStored, kRowsInAll, [&](Port port, Time time, const auto& row) {
    expected.add(engine.push(port, time, row), engine.outputs());
  });
  CHECK(expected.outputs_seen.size() == engine.outputs().size());

  for (const std::size_t workers : {0, 3}) {
    const Scratch scratch;
    const Observed actual =
        run_on_catalog(copy_of_fixture(scratch, "format-" + std::to_string(format) + ".weir"),
                       format, kRowsStored, kRowsInAll, workers);
    CHECK(actual.words == expected.words);
    // Across releases, the last bits of a window may differ.
    CHECK(std::ranges::equal(actual.numbers, expected.numbers, [](double a, double b) {
      return a == b || std::abs(a - b) <= 1e-9 * std::abs(b) || (a != a && b != b);
    }));
  }
}

TEST_CASE(
    "a catalog of each format, with every kind of state, goes on as if it had never stopped") {
  constexpr int kNewest = kSnapshotFormat;
  if (const char* path = environment("WEIR_NEW_FIXTURE")) {
    // The second run changes one key, so that its version builds on the first.
    run_on_catalog(path, kNewest, 0, kRowsStored - 1, 2);
    run_on_catalog(path, kNewest, kRowsStored - 1, kRowsStored, 1);
  }
  for (int format = 1; format <= kNewest; ++format) {
    CAPTURE(format);
    check_fixture(format);
  }
}

TEST_CASE("stored state can be read without its program") {
  const Scratch scratch;
  const std::string catalog = copy_of_fixture(scratch, "format-1.weir");
  CHECK(StoredState::find(Catalog(catalog))->describe() ==
        Containing{"operator 'top': KeyedPipeline key=symbol, of symbol; 3 keys\n"});
  const std::string key =
      StoredState::find(Catalog(catalog))->describe(std::vector<std::string>{"A"});
  CHECK(key == Containing{"operator 'rows/s6': MovingAverage window_size=3, of price\n"});
  CHECK(key == Containing{"values: [0.8, 7.2, 2.4]\n"});
  CHECK(key == Containing{"venue: \"a venue with a long name\"\n"});
  CHECK(StoredState::find(Catalog(catalog))->describe(std::vector<std::string>{"B"}) == "");
  CHECK(StoredState::find(Catalog(copy_of_fixture(scratch, "format-2.weir")))->describe() ==
        Containing{"rows that wait for the lateness: "});
}

TEST_CASE("a snapshot that is cut short or has a bit changed is refused") {
  Engine engine = engine_at_the_cut();
  const std::string sound = engine.collect();
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    std::string altered = sound;
    char& byte = altered[round < 20 ? round : random() % sound.size()];
    byte = static_cast<char>(byte ^ (1 << random() % 8));
    for (const std::string& bytes :
         {altered, sound.substr(0, random() % sound.size()), sound + '\0'}) {
      CHECK(is_error(error_of([&] { engine.restore(bytes); }), ErrorCode::kDamaged, "snapshot"));
    }
  }
  CHECK(engine.collect() == sound);
}

/// Changes some bytes of the state, and makes the checksums fit.
std::string forged(std::string_view sound, std::mt19937& random) {
  RecordReader in(sound);
  Manifest manifest = Manifest::read(in);
  std::string records(in.rest());
  for (std::size_t left = 1 + random() % 3; left > 0; --left) {
    constexpr unsigned char kEdges[] = {0, 1, 2, 0x7F, 0x80, 0xF8, 0xFF};
    const auto byte =
        static_cast<char>(random() % 2 == 0 ? kEdges[random() % std::size(kEdges)] : random());
    const std::size_t at = random() % records.size();
    std::fill_n(&records[at], std::min<std::size_t>(random() % 4 == 0 ? 8 : 1, records.size() - at),
                byte);
  }
  std::string_view rest = records;
  for (ChunkInfo& chunk : manifest.chunks) {
    chunk = ChunkInfo::of({chunk.part, rest.substr(0, chunk.bytes)}, chunk.id, chunk.run);
    rest.remove_prefix(chunk.bytes);
  }
  RecordWriter out;
  manifest.write(out);
  return std::string(out.view()) + records;
}

TEST_CASE("a forged snapshot is refused whole, or is safe to run") {
  const std::string sound = engine_at_the_cut().collect();
  const int seeds =
      environment("WEIR_SEEDS") != nullptr ? std::stoi(environment("WEIR_SEEDS")) : effort(150, 20);
  int refused = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Engine engine(every_state(), trades_and_quotes());
    const std::string empty = engine.collect();
    if (const auto error = error_of([&] { engine.restore(forged(sound, random)); })) {
      CHECK(error->code() == ErrorCode::kDamaged);
      CHECK(engine.collect() == empty);
      ++refused;
      continue;
    }
    const auto error = error_of([&] {
      fixture_rows(kRowsStored, kRowsStored + 20,
                   [&](Port port, Time time, const auto& row) { engine.push(port, time, row); });
      engine.finish();
    });
    CHECK((!error || error->code() == ErrorCode::kLimit));
  }
  CHECK(refused > seeds / 10);
  CHECK(refused < seeds * 9 / 10);
}

}  // namespace
}  // namespace weir::test
