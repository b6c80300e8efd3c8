#pragma once

#include <span>
#include <string>

#include "load/report/checks.hpp"
#include "load/report/findings.hpp"
#include "weir/program.hpp"

namespace weir::load {

struct ReportPage {
  std::string title;
  const Findings& findings;
  const Figures& figures;
  const Program* program;  ///< Null if rows went to none.
  std::span<const Verdict> verdicts;
  std::span<const std::string> warnings;

  /// One file that loads nothing and runs no script.
  [[nodiscard]] std::string html() const;
};

}  // namespace weir::load
