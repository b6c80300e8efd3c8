#include "io/read/sequencer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "io/files/output_file.hpp"
#include "io/read/fields.hpp"
#include "io/read/time_column.hpp"
#include "io/text/names.hpp"

namespace weir::io {
namespace {

/// Makes the run stop after so many of the block's rows.
void stop_after(Block& block, std::size_t rows, std::string fault) {
  block.end_after(rows);
  block.fault = std::move(fault);
  std::erase_if(block.repeated, [&](const RepeatedTime& time) { return time.row >= rows; });
}

void reject_timeless(Block& block, const TimelessLine& line) {
  const auto later =
      std::ranges::upper_bound(block.rejected, line.record.offset, {},
                               [](const Rejected& row) { return row.record.offset; });
  const Reject reason = line.lacks_time ? Reject::kMissingTime : Reject::kMalformed;
  if (reason == Reject::kMalformed &&
      std::ranges::count(block.rejected.begin(), later, reason, &Rejected::reason) == 0) {
    block.first_malformed = block.place(line.record) + line.cause;
  }
  block.rejected.insert(later, {line.record, reason});
}

void check_midnight(Block& block, MidnightCheck& midnight) {
  const Binding& binding = *block.binding;
  const std::vector<std::string> name{binding.layout.time_name};
  if (binding.options.depth != Depth::kValues ||
      stated_type(binding.options, name, 0) == ColumnType::kTime)
    return;
  const Time half_day = std::chrono::hours(12) / binding.layout.time.tick;
  std::size_t rows_before = 0;
  for (const Stretch& stretch : block.stretches) {
    const PortRows& rows = block.ports[stretch.port];
    for (std::size_t row = stretch.first; row < stretch.first + stretch.count;
         ++row, ++rows_before) {
      if (!midnight.crosses(rows.times[row], half_day)) continue;
      return stop_after(
          block, rows_before,
          fmt::format(
              "{}: the time of day goes back, and leaps by more than twelve hours as if past "
              "midnight; "
              "add a column of dates, or give --time none to take the rows in the order read, or "
              "--types {} if they are all of one day",
              block.place(rows.records[row]), shown(name[0] + "=time")));
    }
  }
}

}  // namespace

void Sequencer::take(Block& block, MidnightCheck& midnight) {
  const Binding& binding = *block.binding;
  if (binding.marks_may_change) follow_marks(block);
  pass_asides(block);
  if (binding.layout.time_is_guess) check_guess(block);
  if (binding.layout.time.form == TimeForm::kClock) check_midnight(block, midnight);
  if (binding.layout.review_time && binding.layout.reviewed_input == binding.name)
    review_time(block);
  if (binding.layout.time.form != TimeForm::kDate || binding.options.zone.is_utc()) return;
  if (const std::optional<std::size_t> row = repeated_hour_.settle(block)) {
    const Extent record = block.record_of(*block.find_row(*row));
    stop_after(block, *row,
               fmt::format("{}: this row's time {}", block.place(record), kRepeatedHour));
  }
}

void Sequencer::follow_marks(Block& block) {
  if (!marks_) marks_.emplace(*block.binding);
  std::string fault = marks_->learn(block);
  if (!fault.empty()) {
    block.timeless.clear();
    return stop_after(block, 0, std::move(fault));
  }
  if (!marks_->would_read_otherwise(block.text.view())) return;
  block.binding = &marks_->binding();
  parse(block);
}

void Sequencer::pass_asides(Block& block) {
  const ReadOptions& options = block.binding->options;
  std::vector<std::string> notes;
  std::size_t rows_seen = 0;
  // Returns whether the rows up to there leave the lines that were passed by at an edge.
  const auto reach = [&](std::size_t rows) {
    if (rows == rows_seen) return true;
    is_above_ = false;
    asides_ = 0;
    if (fault_if_rows_follow_.empty()) rows_seen = rows;
    return fault_if_rows_follow_.empty();
  };

  for (const TimelessLine& line : block.timeless) {
    if (!reach(line.rows_before)) break;
    if (line.places.anywhere) {
      if (!std::exchange(has_repeated_header_, true)) {
        notes.push_back(block.place(line.record) +
                        ": the header is passed by wherever it comes again");
      }
      is_above_ = true;
      asides_ = 0;
      fault_if_rows_follow_.clear();
      continue;
    }
    const bool is_few = ++asides_ <= kMostAsides;
    if (!(is_above_ && line.places.above && is_few)) {
      if (options.skip_bad_rows || (options.keeps_rejects && line.lacks_time)) {
        reject_timeless(block, line);
        continue;
      }
      if (fault_if_rows_follow_.empty()) {
        fault_if_rows_follow_ = block.place(line.record) + line.cause + kSkipAdvice;
      }
      if (!line.places.below || !is_few) return stop_after(block, rows_seen, fault_if_rows_follow_);
    }
    notes.push_back(fmt::format("{}: {} has no time, and is passed by as no row",
                                block.place(line.record), shown(block.text_of(line.record))));
  }
  if (!reach(block.size())) return stop_after(block, rows_seen, fault_if_rows_follow_);
  std::ranges::for_each(notes, options.notes);
}

void Sequencer::review_time(Block& block) {
  if (!block.fault.empty() || first_row_count_ >= kRowsToJudgeBy ||
      first_rows_.size() >= kSampleBytes)
    return;
  first_rows_.append(block.text.view());
  first_row_count_ += block.size();
  std::string fault = block.binding->layout.review_time(first_rows_.view());
  if (!fault.empty()) stop_after(block, 0, std::move(fault));
}

void Sequencer::check_guess(Block& block) {
  const PortRows& rows = block.ports[block.binding->options.port.value_or(0)];
  for (std::size_t row = 0, count = block.size(); row < count; ++row) {
    if (std::exchange(last_time_, rows.times[row]) <= rows.times[row]) continue;
    return stop_after(
        block, row,
        fmt::format("{0}: {1} was taken for the time because it did not go back, and here it does; "
                    "give --time {1} if it is the time, or else --time none",
                    block.place(rows.records[row]), shown(block.binding->layout.time_name)));
  }
}

}  // namespace weir::io
