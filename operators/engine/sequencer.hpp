#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <vector>

#include "operators/engine/input_chunk.hpp"
#include "operators/engine/input_frame.hpp"
#include "operators/engine/waiting_rows.hpp"
#include "support/counter.hpp"
#include "support/stream_clock.hpp"

namespace weir {

/// Decides by their times when one producer's rows run, which are late, and when bars close.
///
/// With a lateness a row does not run as it comes, but waits. Rows that have waited long enough are
/// due, and after them any advance that closes bars. All that is due must be loaded and run before
/// more rows are admitted, so the sequence is the same however the rows are cut into batches.
class Sequencer {
 public:
  Sequencer(const CompiledProgram& program, InputFrame& input, std::optional<Time> lateness,
            OnLate on_late);

  /// If not, only the rows of a port whose order is checked need admit().
  [[nodiscard]] bool watches_time() const noexcept { return watches_time_; }
  /// The clock by which keys expire, as of the rows loaded so far.
  [[nodiscard]] Time expiry() const noexcept { return expiry_; }

  /// Judges a chunk that has just been loaded, and returns how many of its first rows it took.
  /// Afterwards `chunk.rows` is that many, or 0 if there is nothing to run because they wait.
  std::size_t admit(std::size_t port, InputChunk& chunk);

  // Each of these three may make work due.
  void advance(Time time);
  void finish();
  void release_all() { waiting_.release_all(); }

  [[nodiscard]] bool work_is_due() const noexcept {
    return waiting_.due() + advances_due_ + far_advances_due_ != 0;
  }
  /// Loads up to `most_rows` due rows, of any ports, or else an advance.
  void load_due(InputChunk& chunk, std::size_t most_rows);

  [[nodiscard]] InputTimes times() const;
  /// These two come before any rows. There may be several sets of rows, which come first.
  void restore_rows(const StoredRows& rows);
  void restore(const InputTimes& times);

  /// From any thread. Rows that wait when the run has `failed` never will run.
  void add_to(Counters& counters, bool failed) const noexcept;

 private:
  bool admit_at_once(std::size_t port, std::size_t rows) noexcept;
  void check_times(std::size_t port, InputChunk& chunk);
  std::size_t hold(std::size_t port, InputChunk& chunk);
  std::size_t turn_away(std::size_t port, InputChunk& chunk);
  [[nodiscard]] bool may_wait(const InputFrame::Port& port, const InputChunk& chunk,
                              std::size_t row) const noexcept;
  [[nodiscard]] bool keeps_port_order(std::size_t port, Time time) noexcept;
  /// Returns whether the run goes on.
  bool refuse_late(InputChunk& chunk, std::size_t row);
  void keep_first(InputChunk& chunk, std::size_t rows) noexcept;
  void see(const InputFrame::Port& port, std::size_t row) noexcept;
  void set_expiry(std::size_t row, Time believed) noexcept;
  void raise_floor(Time time);
  [[nodiscard]] Time end_of_bars(Time time) const;
  [[nodiscard]] std::size_t closing_advances() const noexcept;
  void load_rows(InputChunk& chunk, std::size_t rows);
  void load_advance();
  void count_waiting() noexcept { waiting_rows_ += waiting_.size() - waiting_rows_.get(); }

  const CompiledProgram& program_;
  InputFrame& input_;
  std::optional<Time> lateness_;
  OnLate on_late_;
  bool watches_time_;

  StreamClock clock_;
  std::vector<Time> last_times_;  // By port.
  Time highest_ = kEarliest;
  Time expiry_ = kEarliest;
  Time floor_ = kEarliest;          // Earlier rows are late.
  Time next_boundary_ = kEarliest;  // No bar ends between the floor and this.
  Time horizon_ = kEarliest;
  std::size_t advances_due_ = 0;
  std::size_t far_advances_due_ = 0;

  WaitingRows waiting_;
  std::array<std::uint64_t, kFrameRows> numbers_{};  // Of the due rows that were loaded last.
  std::exception_ptr ending_;  // The next row's error. The rows that came before it run first.
  Counter waiting_rows_;
  Counter restored_rows_;
};

}  // namespace weir
