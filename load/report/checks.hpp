#pragma once

// --require and --compare. Both judge the JSON of --stats, so they see what the user sees.

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir::load {

/// The members of a --stats object, by paths such as "latency_ns.p99" and "sweep.0.batch".
struct Figures {
  /// Throws an Error if it is not JSON.
  [[nodiscard]] static Figures parse(std::string_view json);

  std::map<std::string, double> numbers;
  std::map<std::string, std::string> workload;  ///< Each as JSON.
  std::string machine;
  bool complete = true;
};

struct Verdict {
  bool held;
  std::string text;
};

/// "latency_ns.p99<=5ms".
class Requirement {
 public:
  /// Throws a Failure that says what can be required.
  explicit Requirement(const std::string& text);

  [[nodiscard]] const std::string& figure() const noexcept { return figure_; }
  [[nodiscard]] Verdict check(const Figures& figures) const;

 private:
  std::string text_;
  std::string figure_;
  bool below_ = false;  // Which of the three ways the figure may lie.
  bool equal_ = false;
  bool above_ = false;
  double bound_ = 0;
};

/// The statistics of an earlier run.
class Baseline {
 public:
  /// Throws a Failure if the file holds none, or those of a run that ended early.
  explicit Baseline(std::string path);

  /// Throws a Failure that names each difference of the workloads, but for the fields `excused`.
  void require_alike(const Figures& now, std::span<const std::string> excused) const;
  [[nodiscard]] bool is_same_machine(const Figures& now) const {
    return now.machine == old_.machine;
  }

  /// Whether each figure of speed or size is no more than `tolerance_percent` worse.
  [[nodiscard]] std::vector<Verdict> compare(const Figures& now, double tolerance_percent) const;

 private:
  std::string path_;
  Figures old_;
};

}  // namespace weir::load
