#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "io/read/block.hpp"
#include "io/read/marks.hpp"
#include "io/read/midnight.hpp"
#include "io/read/repeated_hour.hpp"

namespace weir::io {

/// Settles what only the order of one input's rows can. It is shown each parsed block in turn, and
/// may change its times, or cut it short and give it a fault.
class Sequencer {
 public:
  void take(Block& block, MidnightCheck& midnight);

 private:
  void follow_marks(Block& block);
  void pass_asides(Block& block);
  void check_guess(Block& block);
  void review_time(Block& block);

  std::optional<LiveMarks> marks_;

  bool is_above_ = true;  // No row has come since the header.
  bool has_repeated_header_ = false;
  std::size_t asides_ = 0;            // Since the last row or header.
  std::string fault_if_rows_follow_;  // Of the first that was taken to be below the table.

  Buffer first_rows_;  // Of a pipe, for as long as they could change which column is its time.
  std::size_t first_row_count_ = 0;

  Time last_time_ = INT64_MIN;
  RepeatedHour repeated_hour_;
};

}  // namespace weir::io
