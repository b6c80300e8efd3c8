#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/read/settle.hpp"
#include "io/read/time_column.hpp"

namespace weir::io {

/// What the start of one table shows, and which of its fields a run takes.
struct TableSurvey {
  std::vector<std::string> names;  ///< Those of its Syntax, then JSON fields that come later.
  std::optional<TimeColumn> time;
  std::vector<std::size_t> fields;       ///< Those that are a row's values.
  std::vector<ColumnEvidence> evidence;  ///< By field.
  TimeEvidence times;
  TimeReview review_time;
};

/// `paths` are as for settle().
[[nodiscard]] TableSurvey survey_table(Input& input, std::span<const std::string> paths,
                                       const ReadOptions& options, const Consumer& consumer);

/// For the time column, `integer` means ticks and `number` means seconds.
void state_time_type(ColumnType type, TimeEvidence& times);

}  // namespace weir::io
