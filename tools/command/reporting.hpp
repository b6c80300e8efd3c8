#pragma once

// How `bench` and `replay` hand over what they measured, and judge it.

#include <optional>
#include <string>
#include <vector>

#include "load/report/checks.hpp"
#include "load/report/findings.hpp"
#include "tools/command/stats.hpp"

namespace weir::tools {

struct ReportOptions {
  std::optional<std::string> stats;
  std::optional<std::string> report;
  std::optional<std::string> hgrm;
  std::vector<load::Requirement> requirements;
  std::optional<std::string> compare;
  double tolerance_percent = 10;
  std::vector<std::string> unlike;

  [[nodiscard]] bool uses_standard_output() const;
  /// Refuses a --require of any figure that begins with one of `figures`, saying `why`.
  void rule_out(const std::vector<std::string>& figures, const std::string& why) const;
};

void add_reporting(Command& command, ReportOptions& options);

class Reporter {
 public:
  /// Opens the files and refuses an unlike --compare, before any time is spent. Only the workload
  /// of `planned` is used.
  Reporter(const ReportOptions& options, const Stats& planned, io::FilesInUse& files);

  /// Writes the files, and tells of the warnings and verdicts. `program` may be null.
  void publish(Stats stats, const load::Findings& findings, const Program* program,
               std::vector<std::string> warnings = {});

  /// Throws a Failure (kMissed) unless every verdict held.
  void enforce() const;

 private:
  void judge(const load::Figures& figures, const load::Findings& findings, bool complete);

  const ReportOptions& options_;
  std::optional<load::Baseline> baseline_;
  std::optional<io::OutputFile> stats_;
  std::optional<io::OutputFile> report_;
  std::optional<io::OutputFile> hgrm_;
  std::vector<load::Verdict> verdicts_;
};

}  // namespace weir::tools
