#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "io/read/block.hpp"
#include "io/text/numbers.hpp"

namespace weir::io {

/// Turns the cells of one column into its values, for one block.
class ColumnParser {
 public:
  ColumnParser(Block& block, std::size_t port, std::size_t column);

  /// Which of a Record's cells it takes.
  [[nodiscard]] std::size_t field() const noexcept { return field_; }

  /// Adds the value of that row. Returns null, or the end of a sentence that begins with the cell
  /// and says what is wrong.
  [[nodiscard, gnu::always_inline]] const char* add(const Cell& cell, std::size_t row) {
    if (double value = 0; takes_plain_numbers_ && parse_number(cell.text, value) &&
                          std::abs(value) < kExactIntegers) {
      rows_.numbers.push_back(value);
      return nullptr;
    }
    if (takes_plain_keys_ && cell.type == Cell::kPlain) {
      // Only a cell that ends in 0 after a point, a sign or another 0 may be spelt otherwise.
      const std::string_view text = cell.text;
      const bool is_plain = text.size() < 2 || std::max(text.back(), text.end()[-2]) > '0';
      is_plain ? add_text(text) : add_text(key_text(text));
      return nullptr;
    }
    return add_any(cell, row);
  }

 private:
  // GCC would otherwise make a call of emplace_back for each cell.
  [[gnu::always_inline, gnu::flatten]] void add_text(std::string_view text) {
    const bool lasts =
        !std::less()(text.data(), text_.data()) && std::less()(text.data(), &text_.back());
    if (!lasts) text = block_.keep(text);
    rows_.texts.emplace_back(text.data(), text.size());
  }

  const char* add_any(const Cell& cell, std::size_t row);
  const char* add_key(const Cell& cell);
  void add_copy(const Cell& cell, std::size_t row);
  [[nodiscard]] bool stands_for_nothing(std::string_view text) const;
  /// Whether the program would compute with the double nearest to an integer, unasked.
  [[nodiscard]] bool would_round(std::string_view text) const;
  const char* strip_units(std::string_view& text);
  const char* read_number(std::string_view text, double& value);
  const char* read_integer(std::string_view text, std::int64_t& value);
  const char* read_time(std::string_view text, Time& time);
  const char* why_no_number(std::string_view text);
  /// Words a cause that ends with the --types that would settle it.
  const char* advise(std::string_view cause, std::string_view type);

  Block& block_;
  const Binding& binding_;
  const ColumnLayout& column_;
  ColumnRows& rows_;
  std::string_view text_;  // The block's.
  std::size_t field_;
  DecimalMark mark_;
  bool takes_plain_numbers_;
  bool takes_plain_keys_;
  Zone zone_;

  std::string amount_;
  std::string plain_;
  std::string cause_;
};

}  // namespace weir::io
