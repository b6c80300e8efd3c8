#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "load/replay/socket.hpp"
#include "tools/command/reporting.hpp"

namespace weir::tools {

struct ReplayOptions {
  Workload workload;
  Execution execution;
  ReportOptions reporting;

  double speed = 1;
  std::optional<Nanos> max_gap;
  std::optional<double> rate;
  std::optional<double> ramp_to;
  bool poisson = false;
  std::uint64_t seed = 1;
  bool loop = false;
  std::uint64_t laps = 1;
  std::optional<Nanos> duration;

  std::optional<load::Address> address;
  bool header = false;
  bool retime = false;
  bool replies = false;
  Nanos timeout = std::chrono::seconds(10);
  std::optional<std::string> output;
  std::optional<io::Format> output_format;

  [[nodiscard]] bool has_program() const {
    return workload.program || !workload.formulas.select.empty();
  }
  [[nodiscard]] bool to_standard_output() const { return !has_program() && !address; }
};

void add_replay_options(Command& command, ReplayOptions& options);

/// For Stats::settings.
[[nodiscard]] load::JsonObject replay_settings(const ReplayOptions& options);

}  // namespace weir::tools
