#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "io/read/block.hpp"

namespace weir::io {

/// Tells the two passes of the hour that the clocks repeat apart, by the order of one input's rows.
///
/// Rows run one way: oldest first, or newest first. They stay in the pass that this way meets first
/// (the near one) until their local time turns back, and are then in the far one. Rows that are
/// whole hours apart never turn back, so there a key's row is in the far pass once the key has had
/// as many as it had the hour before. Rows that begin within the hour must show the turn.
class RepeatedHour {
 public:
  /// Gives Block::repeated their times. Returns the first of them that stays in doubt, if one does.
  [[nodiscard]] std::optional<std::size_t> settle(Block& block);

 private:
  struct Row {
    Time* time;
    Time repeat;        ///< 0 unless the local time happened twice.
    std::uint64_t key;  ///< Its hash.
  };
  using Counts = std::map<std::uint64_t, std::size_t>;  // Of rows, by key.

  void step_to(Time time);
  /// Of these rows the first is repeated. False if it can be in neither pass.
  bool place(std::span<const Row> rows, Time jitter);
  void begin_within(std::span<const Row> rows);
  void count_from(Time time);

  std::optional<Time> last_;
  std::int64_t trend_ = 0;  // Steps forward, less steps back.
  bool must_turn_ = false;
  bool is_hourly_ = false;

  std::optional<Time> counted_time_;  // As it was parsed, in the first pass.
  Counts counts_;
  Counts counts_before_;
};

}  // namespace weir::io
