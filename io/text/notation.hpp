#pragma once

// Numbers as people write them: 1.234,5 and 1,234.5 and 1 234,5 and 1'234.5.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace weir::io {

/// Whichever of the point and the comma is not the decimal mark may separate thousands.
enum class DecimalMark : std::uint8_t {
  kUnknown,  ///< As kPoint, but 1,234 is in doubt.
  kPoint,
  kComma,
};

/// Puts in `plain` the spelling that parse_number() reads. False if `text` is not a number under
/// that mark, with all its groups of digits whole.
[[nodiscard]] bool respell(std::string_view text, DecimalMark mark, std::string& plain);

/// The end of a sentence that says which option would read a cell that respell() refuses. Null if
/// none would, or none is needed.
[[nodiscard]] const char* notation_advice(std::string_view text, DecimalMark mark);

/// Takes a currency sign, such as $, R$ or €, from either end of an amount, and returns the sign.
/// If there is one, `amount` is the rest.
[[nodiscard]] std::string_view split_currency(std::string_view text, std::string& amount);

/// Without a percent sign at its end.
[[nodiscard]] std::string_view without_percent(std::string_view text);

/// Whether it is a number under either mark, perhaps with a currency or percent sign.
[[nodiscard]] bool is_written_number(std::string_view text);

/// Whether it is four groups such as 192.168.100.200.
[[nodiscard]] bool may_be_address(std::string_view text);

/// How many of some cells were of each notation.
struct NotationEvidence {
  std::size_t points = 0;        ///< 1.5, 1,234.5, 1,234,567
  std::size_t commas = 0;        ///< 1,5 and those below.
  std::size_t both_marks = 0;    ///< 1.234,5
  std::size_t point_groups = 0;  ///< 1.234, and 1.234.567, which a damaged decimal may be too.
  std::size_t comma_groups = 0;  ///< 1,234
  std::size_t numbers = 0;       ///< All these, and those that read the same either way.
  std::size_t others = 0;

  /// A currency or percent sign is passed over.
  void add(std::string_view text);
  void add(const NotationEvidence& more);
};

}  // namespace weir::io
