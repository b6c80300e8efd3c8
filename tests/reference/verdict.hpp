#pragma once

#include <string>

#include "tests/reference/generator/scenario.hpp"

namespace reference {

/// How the library fails a scenario. Both are empty if it does not.
struct Verdict {
  std::string kind;
  std::string detail;
};

/// Holds an Engine against the interpreter, and every other way of running the library against
/// that Engine. Rows from the first for which the specification promises nothing are left out.
Verdict judge(const Scenario& scenario);

/// Takes rows and operators away for as long as the scenario fails in the same way.
Scenario shrink(Scenario scenario);

/// The program, its columns and its rows.
std::string describe(const Scenario& scenario);

}  // namespace reference
