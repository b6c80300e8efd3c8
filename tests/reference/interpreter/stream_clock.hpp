#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "tests/reference/trace.hpp"

namespace reference {

/// The stream's clock of docs/streams.md, worked out from a list of all the rows so far.
class StreamClock {
 public:
  explicit StreamClock(Time reach) : reach_(reach) {}

  std::optional<Time> now() const { return now_; }
  void move_to(Time time) { now_ = std::max(time, now_.value_or(time)); }

  void see(Time time, const Cells& key) {
    if (!rows_.empty() && (rows_.back().key != key || is_alone(key))) {
      move_to(std::min(time, rows_.back().time));
      if (is_near(rows_.back().time)) move_to(rows_.back().time);
    }
    if (is_near(time)) move_to(time);
    rows_.push_back({time, key});
  }

 private:
  struct Row {
    Time time;
    Cells key;
  };

  bool is_near(Time time) const { return now_ && time - *now_ <= reach_; }
  bool is_alone(const Cells& key) const {
    const auto recent = std::min<std::ptrdiff_t>(16, std::ssize(rows_));
    return std::all_of(rows_.end() - recent, rows_.end(),
                       [&](const Row& row) { return row.key == key; });
  }

  Time reach_;
  std::optional<Time> now_;
  std::vector<Row> rows_;
};

}  // namespace reference
