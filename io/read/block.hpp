#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "io/buffer.hpp"
#include "io/read/asides.hpp"
#include "io/read/layout.hpp"
#include "io/read/options.hpp"
#include "io/read/syntax.hpp"
#include "io/row_block.hpp"

namespace weir::io {

/// All that is needed to parse one input's blocks. It does not change, so threads share it.
struct Binding : Origin {
  Syntax syntax;
  Layout layout;
  ReadOptions options;
  /// Which of a Record's cells is the time, and which is each column of its port.
  std::size_t time_field = 0;
  std::vector<std::size_t> fields;
  std::optional<std::size_t> day_field;  ///< If the time's own cell has only the time of day.
  std::string first_time{};  ///< As it is written, or its date; empty if the first rows have none.
  std::vector<std::string> first_row{};  ///< The cells of the row that has it.
  bool marks_may_change = false;  ///< It is a pipe, whose first rows left some decimal marks open.
};

/// For a record of a block that a Reader gave.
[[nodiscard]] inline const Binding& binding_of(const RowBlock& block, Extent record) {
  return static_cast<const Binding&>(block.origin_of(record));
}

/// A record without a time, which may or may not be a row. The lines around it decide.
struct TimelessLine {
  Extent record;
  std::size_t rows_before = 0;
  AsidePlaces places;
  bool lacks_time = false;  ///< Its time is missing, and not just unreadable.
  std::string cause;        ///< Why it is a bad row if it is one, worded to follow its place.
};

/// A row whose local time happened twice. It has the first of them.
struct RepeatedTime {
  std::size_t row = 0;  ///< Among all of the block's.
  Time repeat = 0;      ///< From the first to the second.
};

inline constexpr const char* kSkipAdvice = " (--skip-bad-rows goes on past such rows)";

/// Some whole records of one input, on their way to being rows.
struct Block : RowBlock {
  const Binding* binding = nullptr;
  std::string fault;  ///< If not empty, why the run must stop after these rows.
  // What is left to the Sequencer.
  std::vector<TimelessLine> timeless;
  std::vector<RepeatedTime> repeated;
};

/// Turns the block's text into rows. Blocks may be parsed on several threads at once.
void parse(Block& block);

}  // namespace weir::io
