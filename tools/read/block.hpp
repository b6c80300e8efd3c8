#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "io/row_block.hpp"
#include "tools/io/buffer.hpp"
#include "tools/read/layout.hpp"
#include "tools/read/options.hpp"
#include "tools/read/syntax.hpp"

namespace weir::tools {

using io::ColumnRows;
using io::Extent;
using io::kRejectKinds;
using io::PortRows;
using io::Reject;
using io::Rejected;
using io::RowBlock;
using io::Stretch;

/// All that is needed to parse one input's blocks. It does not change, so threads share it.
struct Binding : io::Origin {
  Syntax syntax;
  Layout layout;
  ReadOptions options;
  /// Which of a Record's cells is the time, and which is each column of its port.
  std::size_t time_field = 0;
  std::vector<std::size_t> fields;
  std::optional<std::size_t> day_field;  ///< If the time's own cell has only the time of day.
};

/// For a record of a block that a Reader gave.
[[nodiscard]] inline const Binding& binding_of(const RowBlock& block, Extent record) {
  return static_cast<const Binding&>(block.origin_of(record));
}

/// Some whole records of one input, on their way to being rows.
struct Block : RowBlock {
  const Binding* binding = nullptr;
  std::string fault;  ///< If not empty, why the run must stop after these rows.
};

/// Turns the text of a block that has no rows yet into rows. Blocks may be parsed on several
/// threads at once.
void parse(Block& block);

}  // namespace weir::tools
