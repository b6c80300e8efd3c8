#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "operators/kernels/vector_math.hpp"
#include "operators/statistics/statistics.hpp"
#include "weir/duration.hpp"

namespace weir {

/// One step of a formula. Its operands are earlier terms.
struct Term {
  enum class Form : std::uint8_t { kNumber, kName, kMath, kIf, kAggregate, kEma, kDiff, kPrevious };

  Form form;
  std::size_t position;  ///< In the text, in bytes.
  std::vector<std::size_t> operands;
  Math math = Math::kCopy;
  Statistic statistic;
  double number = 0;  ///< A constant, an alpha, or a window's rows; 0 if it has none.
  std::optional<Duration> duration;
  std::string name;

  [[nodiscard]] bool has_state() const noexcept { return form >= Form::kAggregate; }
};

struct ParsedFormula {
  std::string text;
  std::string name;
  std::vector<Term> terms;  ///< The last is the result.

  /// Two more lines for a message: the text, and a caret under `position`.
  [[nodiscard]] std::string point_at(std::size_t position) const;
};

struct FormulaError {
  std::string message;  ///< With the text and the caret.
};

/// One spelling for all the ways of writing a term that is not a name. Snapshots store it.
std::string spell_term(const Term& term, const std::vector<std::string>& operands);

/// If `named`, the text may begin with `NAME =`. Throws FormulaError.
ParsedFormula parse_formula(std::string_view text, bool named, std::size_t most_nesting);

}  // namespace weir
