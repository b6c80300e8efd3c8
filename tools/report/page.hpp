#pragma once

#include <span>
#include <string>

#include "tools/report/checks.hpp"
#include "tools/report/findings.hpp"
#include "weir/program.hpp"

namespace weir::tools {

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

}  // namespace weir::tools
