#include "io/read/repeated_hour.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace weir::io {

std::optional<std::size_t> RepeatedHour::settle(Block& block) {
  // A step back of up to this is disorder, and not the turn.
  constexpr auto kJitter = std::chrono::minutes(2);

  const Binding& binding = *block.binding;
  const std::chrono::nanoseconds tick = binding.layout.time.tick;
  if (block.stretches.empty()) return std::nullopt;
  const Stretch& tail = block.stretches.back();
  const Time last = block.ports[tail.port].times[tail.first + tail.count - 1];
  const bool is_near = !block.repeated.empty() ||
                       binding.options.zone.changes_near(last / (std::chrono::seconds(1) / tick));

  std::vector<Row> rows;
  for (const Stretch& stretch : block.stretches) {
    const std::vector<ColumnLayout>& columns = binding.layout.ports[stretch.port].columns;
    std::vector<std::size_t> key;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].use.key) key.push_back(i);
    }
    PortRows& port = block.ports[stretch.port];
    for (std::size_t row = stretch.first; row < stretch.first + stretch.count; ++row) {
      if (is_near) {
        rows.push_back({&port.times[row], 0, port.hash_key(row, key) + stretch.port});
      } else {
        step_to(port.times[row]);
      }
    }
  }
  for (const auto& [row, repeat] : block.repeated) rows[row].repeat = repeat;

  std::size_t unproven = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].repeat == 0) {
      if (must_turn_) return unproven;
      step_to(*rows[i].time);
      count_from(*rows[i].time);
      ++counts_[rows[i].key];
      continue;
    }
    if (!must_turn_) unproven = i;
    if (!place(std::span(rows).subspan(i), kJitter / tick)) return unproven;
  }
  return must_turn_ ? std::optional(unproven) : std::nullopt;
}

void RepeatedHour::step_to(Time time) {
  if (last_ && *last_ != time) trend_ += *last_ < time ? 1 : -1;
  last_ = time;
}

void RepeatedHour::count_from(Time time) {
  if (counted_time_ == time) return;
  counts_before_ = std::exchange(counts_, {});
  counted_time_ = time;
}

bool RepeatedHour::place(std::span<const Row> rows, Time jitter) {
  const Row& row = rows[0];
  const Time first = *row.time;
  const auto pass_of = [&](bool far) { return far == (trend_ > 0) ? first + row.repeat : first; };
  const auto is_behind = [&](Time time) {
    return trend_ > 0 ? time < *last_ - jitter : time > *last_ + jitter;
  };
  if (trend_ == 0 && last_) trend_ = *last_ < first ? 1 : -1;

  const bool is_new_time = counted_time_ != first;
  count_from(first);
  if (!last_ || is_behind(pass_of(true))) {
    if (must_turn_) return false;
    begin_within(rows);
    last_ = pass_of(false);
  } else if (is_new_time) {
    is_hourly_ = *last_ % row.repeat == first % row.repeat && !is_behind(pass_of(false));
  }

  const std::size_t usual = std::max<std::size_t>(counts_before_[row.key], 1);
  const std::size_t earlier = counts_[row.key]++;
  if (is_hourly_ && earlier >= 2 * usual) return false;
  const bool is_far = is_hourly_ ? earlier >= usual : is_behind(pass_of(false));
  must_turn_ = must_turn_ && !is_far;
  last_ = *row.time = pass_of(is_far);
  return true;
}

void RepeatedHour::begin_within(std::span<const Row> rows) {
  const Time first = *rows[0].time;
  const auto after = std::ranges::find(rows, 0, &Row::repeat);
  if (trend_ == 0) trend_ = after != rows.end() && *after->time < first ? -1 : 1;
  is_hourly_ = after != rows.end() && *after->time % rows[0].repeat == first % rows[0].repeat &&
               std::all_of(rows.begin(), after, [&](const Row& row) { return *row.time == first; });
  counts_before_.clear();
  must_turn_ = true;
}

}  // namespace weir::io
