#pragma once

// The open loop: rows go from a source to a target when they are due, whatever has become of the
// rows before them.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <variant>

#include "io/read/block.hpp"
#include "load/replay/meter.hpp"
#include "scheduler/pacer.hpp"

namespace weir::load {

class BlockSource {
 public:
  struct Supply {
    const io::RowBlock* block = nullptr;  ///< Null if there is none now. Valid until the next call.
    Time shift = 0;  ///< To be added to its times, so that they rise from lap to lap.
    bool ended = false;
  };

  virtual ~BlockSource() = default;

  /// Never waits for a silent input.
  [[nodiscard]] virtual Supply next() = 0;
  /// So many rows of the last block were sent.
  virtual void used(std::size_t /*rows*/) {}
};

/// Rows that follow one another in a block, and are due.
struct DueRows {
  const io::RowBlock& block;
  io::Stretch stretch;
  Time shift;
  std::span<const Nanos> due;
};

/// Where rows go. It tells the Meter when each is sent and, if it can see that, when it is done.
class Target {
 public:
  virtual ~Target() = default;

  /// Returns when all are on their way, or after a stop.
  virtual void send(const DueRows& rows) = 0;
  /// Watches for rows being done, for `patience` at most. It may return early.
  virtual void watch(Nanos patience) = 0;
  /// Waits for the rows that are not done yet.
  virtual void finish(bool input_ended) = 0;
};

/// Rows a second.
inline constexpr double kLeastRate = 1e-6;
inline constexpr double kMostRate = 1e10;

struct Schedule {
  std::variant<RatePacer, RecordedPacer> pacer;
  Nanos duration = kLastDue;  ///< Every row that is due before it is sent, however late.
  std::size_t batch = 1024;   ///< Of the rows that are due, the most that are sent at once.
  /// Waking from sleep takes tens of microseconds, so the end of each wait is spent spinning.
  Nanos spin = std::chrono::microseconds(150);
  io::StopToken stop{};
};

/// Starts the meter, and runs until the source or the duration ends, or a stop. `tick` is called
/// about ten times a second.
void drive(BlockSource& source, Schedule& schedule, Target& target, Meter& meter,
           const std::function<void()>& tick = {});

}  // namespace weir::load
