#pragma once

// What each command is told, and the function that carries it out. They throw Failure or Error.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/command/formulas.hpp"
#include "tools/command/limits.hpp"
#include "tools/read/options.hpp"
#include "weir/engine.hpp"

namespace weir::tools {

/// A program and the rows for it.
struct Workload {
  std::optional<std::string> program;  ///< Its path; or else there are formulas.
  Formulas formulas;

  std::vector<std::string> inputs;                          ///< Read in turn,
  std::vector<std::pair<std::size_t, std::string>> merged;  ///< or side by side, each for a port.
  ReadOptions read;
  /// By port, in place of those in `read`.
  std::map<std::size_t, std::string> time_columns;
  std::map<std::size_t, std::vector<std::string>> columns;

  Order order = Order::kPerKey;
  std::optional<Duration> lateness;
  CommandLimits limits;
};

struct Execution {
  /// None by default: parsing and formatting cost several times what most programs do, and they
  /// already use every core.
  std::size_t workers = 0;
  std::size_t batch = 1024;
  std::optional<std::string> stats;
};

struct RunOptions {
  Workload workload;
  Execution execution;
  std::string output = "-";
  std::optional<Format> output_format;
  bool raw_text = false;
  std::optional<std::string> rejects;
};

struct CheckOptions {
  Workload workload;
  bool dot = false;
};

struct OperatorsOptions {
  std::optional<std::string> type;
  bool markdown = false;
};

struct GenerateOptions {
  std::uint64_t rows = 0;
  std::uint64_t keys = 1;
  double zipf = 0;
  std::uint64_t seed = 1;
};

struct BenchOptions {
  Workload workload;
  Execution execution{.batch = 256};
  std::uint64_t keys = 1000;
  std::uint64_t rows = std::uint64_t{1} << 22;
};

void run(const RunOptions& options);
void check(const CheckOptions& options);
void operators(const OperatorsOptions& options);
void generate(const GenerateOptions& options);
void bench(const BenchOptions& options);

}  // namespace weir::tools
