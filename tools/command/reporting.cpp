#include "tools/command/reporting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "io/failure.hpp"
#include "io/text/names.hpp"
#include "load/report/page.hpp"
#include "load/report/percentiles.hpp"
#include "tools/command/console.hpp"

namespace weir::tools {
namespace {

std::string file_name(const std::string& path) {
  return path == "-" ? "standard input" : path.substr(path.rfind('/') + 1);
}

std::string report_title(const Stats& stats) {
  const Workload& workload = stats.workload;
  const std::string program = workload.program ? file_name(*workload.program) : "formulas";
  if (stats.command == "bench") return "Benchmark of " + program;
  const std::string into =
      workload.program || !workload.formulas.select.empty() ? " into " + program : "";
  return "Replay of " + file_name(workload.inputs.front()) + into;
}

void write_whole(io::OutputFile& file, const std::string& text) {
  file.write(text);
  file.finish();
}

}  // namespace

bool ReportOptions::uses_standard_output() const {
  return std::ranges::any_of(std::array{stats, report, hgrm},
                             [](const auto& path) { return path == "-" || path == "/dev/stdout"; });
}

void ReportOptions::rule_out(const std::vector<std::string>& figures,
                             const std::string& why) const {
  for (const load::Requirement& requirement : requirements) {
    for (const std::string& figure : figures) {
      if (!requirement.figure().starts_with(figure)) continue;
      throw io::usage_failure(fmt::format("--require: {} {}", requirement.figure(), why));
    }
  }
}

void add_reporting(Command& command, ReportOptions& options) {
  command.section("Reporting");
  command.text("--stats", "FILE", "Write the figures as JSON", options.stats);
  command.text("--report", "FILE", "Write one HTML page with charts", options.report);
  command.text("--hgrm", "FILE", "Write latency percentiles for HdrHistogram's tools",
               options.hgrm);
  command.repeated("--require", "'FIGURE<=BOUND'", "Exit with 3 unless it holds; may be repeated",
                   [&](const std::string& text) { options.requirements.emplace_back(text); });
  const Option compare =
      command.text("--compare", "FILE", "Exit with 3 if worse than these --stats", options.compare);
  command
      .option("--tolerance", "PERCENT", "How much worse is allowed (default: 10)",
              [&](std::string text) {
                if (text.ends_with('%')) text.pop_back();
                options.tolerance_percent = Command::parse_real("--tolerance", text, 0, 1e9);
              })
      .needs(compare);
  command
      .repeated("--allow-unlike", "FIELD",
                "A field of the workload that may differ, such as program",
                [&](const std::string& field) { options.unlike.push_back(field); })
      .needs(compare);
}

Reporter::Reporter(const ReportOptions& options, const Stats& planned, io::FilesInUse& files)
    : options_(options) {
  if (options.compare) {
    baseline_.emplace(*options.compare);
    baseline_->require_alike(load::Figures::parse(planned.json()), options.unlike);
    files.add_input(*options.compare, "what --compare reads");
  }
  if (options.stats) stats_.emplace(*options.stats, files);
  if (options.report) report_.emplace(*options.report, files);
  if (options.hgrm) hgrm_.emplace(*options.hgrm, files);
}

void Reporter::publish(Stats stats, const load::Findings& findings, const Program* program,
                       std::vector<std::string> warnings) {
  stats.more = findings.json();
  const std::string json = stats.json();
  const load::Figures figures = load::Figures::parse(json);
  judge(figures, findings, stats.complete);
  if (!stats.complete) {
    for (load::Verdict& verdict : verdicts_)
      verdict = {false, verdict.text + "; the run ended early"};
  }

  for (std::string& warning : findings.warnings()) warnings.push_back(std::move(warning));
  if (baseline_ && !baseline_->is_same_machine(figures)) {
    warnings.push_back(*options_.compare + " was measured on another kind of machine");
  }
  for (const std::string& warning : warnings) tell(warning);
  for (const auto& [held, text] : verdicts_) tell((held ? "held: " : "MISSED: ") + text);

  if (stats_) write_whole(*stats_, json);
  if (hgrm_ && findings.paced) {
    const load::Meter& meter = *findings.paced;
    write_whole(*hgrm_,
                load::hgrm_text(findings.sees_completion ? meter.latency() : meter.send_lag()));
  }
  if (report_) {
    const load::ReportPage page{report_title(stats), findings, figures, program,
                                verdicts_,           warnings};
    write_whole(*report_, page.html());
  }
}

void Reporter::judge(const load::Figures& figures, const load::Findings& findings, bool complete) {
  const auto bounds = [&](std::string_view figure) {
    return std::ranges::any_of(options_.requirements, [&](const load::Requirement& requirement) {
      return requirement.figure().starts_with(figure);
    });
  };
  for (const load::Requirement& requirement : options_.requirements) {
    verdicts_.push_back(requirement.check(figures));
  }
  // Such rows may be lost, and a service could meet a bound on latency by dropping its slow ones.
  if (findings.rows_unanswered() > 0 && complete && !bounds("rows_unanswered")) {
    verdicts_.push_back(
        {false,
         "an answer to every row (--require 'rows_unanswered<=N' allows some to go without)"});
  }
  if (!baseline_) return;
  for (load::Verdict& verdict : baseline_->compare(figures, options_.tolerance_percent)) {
    verdicts_.push_back(std::move(verdict));
  }
}

void Reporter::enforce() const {
  const auto missed = std::ranges::count(verdicts_, false, &load::Verdict::held);
  if (missed == 0) return;
  throw io::Failure(io::ExitStatus::kMissed,
                    fmt::format("missed {} of {}", missed, io::counted(verdicts_.size(), "check")));
}

}  // namespace weir::tools
