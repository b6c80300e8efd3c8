#pragma once

// Opens a run's inputs, and stacks the sources that put their rows in order.

#include "io/read/block.hpp"
#include "io/read/input_options.hpp"
#include "io/sources/sorted.hpp"
#include "weir/program.hpp"

namespace weir::io {

/// A run's inputs, open and as one stream.
struct Inputs {
  Layout layout;
  const Binding* first = nullptr;            ///< It lives as long as `rows`.
  std::optional<std::uint64_t> total_bytes;  ///< If all are regular files.
  SourcePtr rows;
};

/// What a kind of run asks of its inputs, besides what its user does.
struct InputNeeds {
  bool is_paced = false;    ///< The times set the pace, so all rows must be in order.
  bool finds_late = false;  ///< Late rows are dealt with here, and not left to the program.
  bool parses_ahead = false;
  bool will_grow = false;  ///< A later run will go on where a merge ends.
  SortOptions sort{};
};

/// Waits for the first row. Without a program, rows have only their times or records.
[[nodiscard]] Inputs open_inputs(const InputOptions& input, const Program* program,
                                 InputNeeds needs = {});

/// Why a run stops at a row that is so many ticks behind the highest time, and what to do.
[[nodiscard]] std::string explain_late(std::uint64_t behind, const InputOptions& input,
                                       std::chrono::nanoseconds tick);

}  // namespace weir::io
