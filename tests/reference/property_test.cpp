// Random programs on random rows. WEIR_SEEDS=N runs N seeds of each profile, and WEIR_FIRST_SEED
// says where they start.

#include <doctest/doctest.h>

#include <cstdlib>
#include <set>
#include <sstream>
#include <string>

#include "tests/effort.hpp"
#include "tests/reference/generator/scenario.hpp"
#include "tests/reference/interpreter/bytecode.hpp"
#include "tests/reference/interpreter/interpreter.hpp"
#include "tests/reference/verdict.hpp"

namespace reference {
namespace {

/// Enough for the generator to cover everything.
constexpr std::uint64_t kSeeds = 500;
constexpr auto kDefaultSeeds = weir::test::effort<std::uint64_t>(kSeeds, 15);
constexpr int kMostFailuresShown = 5;

constexpr const char* kOneClockTypes = R"(
  Input Output Add Scale Power Sin Cos Tan Exp Log Log10 Abs Floor Ceil Round Sign ConstantNumber
  ConstantBoolean ConstantNumberToBoolean ConstantBooleanToNumber BooleanToNumber GreaterThan
  LessThan EqualTo NotEqualTo CompareGT CompareGTE CompareLT CompareLTE CompareEQ CompareNEQ
  LessThanOrEqualToReplace Function VectorExtract VectorProject TimestampExtract Addition
  Multiplication Subtraction Division SyncGreaterThan SyncLessThan SyncEqual SyncNotEqual LogicalAnd
  LogicalOr LogicalXor LogicalImplication LogicalNand LogicalNor CompareSyncGT CompareSyncGTE
  CompareSyncLT CompareSyncLTE CompareSyncEQ CompareSyncNEQ Linear VectorCompose Join Demultiplexer
  Multiplexer CountNumber CumulativeSum MinTracker MaxTracker Difference MovingSum MovingAverage
  StandardDeviation WindowMinMax MovingKeyCount FiniteImpulseResponse InfiniteImpulseResponse
  Identity CountBoolean LogicalXnor RelativeStrengthIndex KeyedPipeline )";

constexpr const char* kOtherTypes = R"(
  TimeShift PeakDetector ResamplerConstant ResamplerHermite TopK Variable KeyedVariable Pipeline
  TriggerSet FusedExpression FusedExpressionVector BurstAggregate )";

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): no thread runs yet.
  return text != nullptr ? std::stoull(text) : otherwise;
}

void check_seeds(Profile profile) {
  const std::uint64_t first = setting("WEIR_FIRST_SEED", 0);
  const std::uint64_t end = first + setting("WEIR_SEEDS", kDefaultSeeds);
  int failures = 0;
  for (std::uint64_t seed = first; seed < end && failures < kMostFailuresShown; ++seed) {
    INFO("seed ", seed);  // Shown after a crash, too.
    Scenario scenario = make_scenario(profile, seed);
    Verdict verdict = judge(scenario);
    std::string report;
    if (!verdict.kind.empty()) {
      ++failures;
      scenario = shrink(scenario);
      report = judge(scenario).detail + "\n" + describe(scenario) +
               "\nbefore shrinking: " + verdict.detail;
    }
    CHECK_MESSAGE(verdict.kind == "", report);
  }
}

/// What the default seeds exercise. An operator counts only if it emitted.
struct Coverage {
  std::set<std::string> seen;
  std::set<Opcode> opcodes;
  std::uint64_t with_output = 0;
  std::uint64_t cut_short = 0;

  explicit Coverage(Profile profile) {
    for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
      const Scenario scenario = make_scenario(profile, seed);
      if (!scenario.errors_are_bounded) continue;
      Interpreter interpreter(scenario.program, scenario.order, scenario.lateness);
      if (scenario.order == Order::kArrival && interpreter.needs_ordered_time()) continue;
      try {
        for (const InputRow& row : scenario.rows) interpreter.push(row);
      } catch (const Unspecified&) {
        ++cut_short;
      }
      add(interpreter.graph(), "");
      add(interpreter.trace());
    }
  }

  void add(const Graph& graph, const std::string& around) {
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      const Node& node = graph.nodes[index];
      if (!node.has_emitted) continue;
      seen.insert({node.type, node.type + "-in-" + around});
      if (graph.downstream(index).contains(index)) seen.insert("cycle-in-" + around);
      for (const char* field : {"ttl", "key", "inputs", "half_life", "where"}) {
        if (node.fields.has(field)) seen.insert(field);
      }
      if (node.type == "KeyedPipeline" && node.outputs > 1) seen.insert("outputs");
      if (node.inner) add(*node.inner, node.type);
      const Machine machine(node.fields["bytecode"]);
      for (const Machine::Instruction& next : machine.code()) opcodes.insert(next.opcode);
    }
  }

  void add(const Trace& trace) {
    if (trace.outputs.size() >= 10) ++with_output;
    for (const SkippedRow& skip : trace.skipped) {
      seen.insert(skip.reason == "late" ? "late-row" : "missing-key");
    }
    constexpr const char* kCells[] = {"missing-cell", "number-cell", "int64-cell", "text-cell"};
    for (const OutputRow& row : trace.outputs) {
      for (const Cell& cell : row.cells) seen.insert(kCells[cell.index()]);
    }
  }

  /// Those of the words that were not seen.
  std::string lacks(const std::string& words) const {
    std::istringstream list(words);
    std::string lacking;
    for (std::string word; list >> word;) {
      if (!seen.contains(word)) lacking += word + " ";
    }
    return lacking;
  }
};

TEST_CASE("the generator covers every operator, and most of its programs give output" *
          doctest::skip(!weir::test::kFullEffort)) {
  for (const Profile profile : {Profile::kOneClock, Profile::kEverything}) {
    const Coverage coverage(profile);
    CHECK(coverage.lacks(kOneClockTypes) == "");
    CHECK(coverage.lacks("late-row missing-key missing-cell int64-cell text-cell") == "");
    CHECK(coverage.with_output > kSeeds * 2 / 3);
    CHECK(coverage.cut_short < kSeeds / 20);
    if (profile == Profile::kOneClock) continue;
    CHECK(coverage.lacks(kOtherTypes) == "");
    CHECK(coverage.lacks("cycle-in- cycle-in-KeyedPipeline cycle-in-Pipeline "
                         "KeyedPipeline-in-KeyedPipeline KeyedPipeline-in-Pipeline "
                         "Pipeline-in-KeyedPipeline TriggerSet-in-KeyedPipeline") == "");
    CHECK(coverage.opcodes.size() == static_cast<std::size_t>(Opcode::kGate) + 1);
  }
}

TEST_CASE("the generator covers what weir adds for streams" *
          doctest::skip(!weir::test::kFullEffort)) {
  const Coverage coverage(Profile::kStreams);
  CHECK(coverage.lacks("TimeWindow ExponentialMovingAverage half_life Expression where Latest "
                       "Bars-in- Bars-in-KeyedPipeline Bars-in-Pipeline Latest-in-KeyedPipeline "
                       "ttl key inputs outputs") == "");
  CHECK(coverage.with_output > kSeeds / 2);
  CHECK(coverage.cut_short < kSeeds / 4);
}

TEST_CASE("random programs on one clock match the interpreter, however they are run") {
  check_seeds(Profile::kOneClock);
}

TEST_CASE("random programs of every kind match the interpreter, however they are run") {
  check_seeds(Profile::kEverything);
}

TEST_CASE("random programs with bars, expiry, joins and formulas match the interpreter") {
  check_seeds(Profile::kStreams);
}

}  // namespace
}  // namespace reference
