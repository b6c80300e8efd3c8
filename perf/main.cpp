// Prints weir's figures beside their yardsticks. It takes Google Benchmark's options, such as
// --benchmark_filter=REGEX, --benchmark_list_tests and --benchmark_out=FILE.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include "perf/measure.hpp"

namespace weir::perf {
namespace {

void run(benchmark::State& state, const Measure& measure) {
  const Sides sides = measure.prepare();
  double weir = INFINITY;
  double beside = INFINITY;
  while (state.KeepRunning()) {
    weir = std::min(weir, sides.weir());
    if (sides.beside) beside = std::min(beside, sides.beside());
  }
  state.counters["weir"] = weir;
  if (sides.beside) {
    state.counters["beside"] = beside;
    state.counters["ratio"] = weir / beside;
  }
  if (measure.goal.floor != 0) state.counters["floor"] = measure.goal.floor;
  if (measure.goal.target != 0) state.counters["target"] = measure.goal.target;
  state.SetLabel(sides.beside ? measure.unit + "; " + measure.beside : measure.unit);
}

class Table : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override {
    PrintBasicContext(&GetErrorStream(), context);
    fmt::print(kLine, "measure", "weir", "beside", "ratio", "floor", "target", "meets",
               "unit; beside");
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration) continue;
      fmt::print(kLine, run.run_name.function_name, cell(run, "weir"), cell(run, "beside"),
                 cell(run, "ratio"), cell(run, "floor"), cell(run, "target"), verdict(run),
                 run.report_label);
    }
    std::fflush(stdout);
  }

 private:
  static constexpr const char* kLine = "{:<38}{:>9}{:>9}{:>7}{:>8}{:>8}  {:<8}{}\n";

  static std::string cell(const Run& run, const std::string& name) {
    const auto found = run.counters.find(name);
    if (found == run.counters.end()) return "";
    return fmt::format("{:.{}f}", found->second.value, found->second.value < 0.1 ? 3 : 2);
  }

  static const char* verdict(const Run& run) {
    const benchmark::UserCounters& counters = run.counters;
    if (!counters.contains("floor")) return "";
    const double figure = counters.at(counters.contains("ratio") ? "ratio" : "weir");
    if (counters.contains("target") && figure <= counters.at("target")) return "target";
    return figure <= counters.at("floor") ? "floor" : "NEITHER";
  }
};

}  // namespace

void add(const Measure& measure) {
  benchmark::RegisterBenchmark(measure.name.c_str(), run, measure)->Iterations(measure.passes);
}

}  // namespace weir::perf

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  weir::perf::add_throughput_measures();
  weir::perf::add_latency_measures();
  weir::perf::add_footprint_measures();
  weir::perf::add_catalog_measures();
  weir::perf::add_snapshot_measures();
  weir::perf::add_pipe_measures();
  weir::perf::add_scaling_measures();
  weir::perf::Table table;
  const std::size_t measures = benchmark::RunSpecifiedBenchmarks(&table);
  benchmark::Shutdown();
  return measures == 0 ? 2 : 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "weir-perf: {}\n", error.what());
  return 1;
}
