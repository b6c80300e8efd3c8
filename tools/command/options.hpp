#pragma once

// What each command is told, and the function that carries it out. They throw Failure or Error.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/command/limits.hpp"
#include "tools/read/options.hpp"
#include "weir/engine.hpp"

namespace weir::tools {

/// A program and the rows for it.
struct Workload {
  std::string program;
  std::vector<std::string> inputs;
  ReadOptions read;
  Order order = Order::kPerKey;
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
