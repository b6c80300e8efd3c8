#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "scheduler/clock.hpp"
#include "support/histogram.hpp"

namespace weir::load {

/// What happened in each equal part of a run. The parts double in length as it goes on.
class Timeline {
 public:
  static constexpr std::size_t kMostBins = 256;

  struct Bin {
    std::uint64_t due = 0;
    std::uint64_t sent = 0;
    std::uint64_t done = 0;
    Nanos worst_lag{0};  ///< These two are of the rows that were due in it.
    Nanos worst_latency{0};
  };

  /// Valid until the next call.
  [[nodiscard]] Bin& at(Nanos time) {
    while (index_of(time) >= bins_.size()) grow();
    return bins_[index_of(time)];
  }

  /// Joins the bins in pairs.
  void coarsen();

  [[nodiscard]] std::span<const Bin> bins() const noexcept { return bins_; }
  [[nodiscard]] Nanos width() const noexcept { return Nanos(std::int64_t{1} << width_bits_); }

 private:
  [[nodiscard]] std::size_t index_of(Nanos time) const noexcept {
    return static_cast<std::size_t>(time.count()) >> width_bits_;
  }
  void grow();

  std::vector<Bin> bins_;
  int width_bits_ = 20;
};

/// Measures a paced run. All its times count from start(), and all its delays from when a row was
/// due, so that a stall counts against every row that it held up.
class Meter {
 public:
  /// A row that is sent later than this is behind.
  static constexpr Nanos kGrace = std::chrono::milliseconds(10);

  explicit Meter(const Clock& clock) : clock_(&clock) {}

  void start() noexcept { start_ = clock_->now(); }
  [[nodiscard]] Nanos now() const noexcept { return clock_->now() - start_; }

  /// Rows are known by when they were due.
  void sent(std::span<const Nanos> rows, Nanos time);
  void done(std::span<const Nanos> rows, Nanos time);
  void note_surplus(std::uint64_t answers) noexcept { surplus_answers_ += answers; }

  [[nodiscard]] const Histogram& send_lag() const noexcept { return send_lag_; }
  [[nodiscard]] const Histogram& latency() const noexcept { return latency_; }
  [[nodiscard]] const Timeline& timeline() const noexcept { return timeline_; }

  [[nodiscard]] std::uint64_t rows_sent() const noexcept { return send_lag_.count(); }
  [[nodiscard]] std::uint64_t rows_done() const noexcept { return latency_.count(); }
  [[nodiscard]] std::uint64_t rows_behind() const noexcept { return rows_behind_; }
  /// Those that came while none was awaited.
  [[nodiscard]] std::uint64_t surplus_answers() const noexcept { return surplus_answers_; }
  /// Whether no more than one row in a hundred was behind.
  [[nodiscard]] bool kept_up() const noexcept { return rows_behind_ <= rows_sent() / 100; }

  /// When the last row was due, and when it was sent.
  [[nodiscard]] double scheduled_seconds() const noexcept { return seconds_of(last_due_); }
  [[nodiscard]] double seconds() const noexcept { return seconds_of(last_sent_); }
  /// Rows a second from the first to the last; zero for a single row.
  [[nodiscard]] double rate() const noexcept;

  static double seconds_of(Nanos time) noexcept {
    return std::chrono::duration<double>(time).count();
  }

 private:
  const Clock* clock_;
  Nanos start_{0};
  Histogram send_lag_;
  Histogram latency_;
  Timeline timeline_;
  std::uint64_t rows_behind_ = 0;
  std::uint64_t surplus_answers_ = 0;
  Nanos last_due_{0};
  Nanos last_sent_{0};
};

}  // namespace weir::load
