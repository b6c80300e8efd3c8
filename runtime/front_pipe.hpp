#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <list>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_map>
#include <vector>

#include "runtime/held_row.hpp"
#include "runtime/hub.hpp"
#include "scheduler/core/scheduler.hpp"

namespace weir {

class Producer;

/// A pipe between an Inlet and its Producer. The Inlet's thread leaves copies of its rows here, and
/// a thread of the pipe's own pushes each when the Scheduler says, and watches for its answer.
///
/// 1. Of one strand's rows, only the oldest that is not yet dispatched is in the Scheduler.
/// 2. Dispatches are numbered, and are pushed in that order. So the Producer's count of the rows
/// that
///    it has accepted says exactly which are still to come, and a snapshot stores those.
/// 3. `mutex_` guards the rows and the Scheduler. It is never held while the Producer is used,
///    since a cut takes it from inside a push.
class FrontPipe {
 public:
  using Mark = std::optional<std::uint64_t>;

  /// Throws an Error (kUsage) if the program or the options cannot have a pipe.
  explicit FrontPipe(Hub& hub);
  FrontPipe(const FrontPipe&) = delete;
  FrontPipe& operator=(const FrontPipe&) = delete;
  ~FrontPipe() { stop(); }

  /// Before start(). Throws an Error (kDamaged).
  void restore(const StoredInlet& inlet);
  void start(Producer& producer);

  // The Inlet's thread.
  Offer push(const Batch& rows, Mark mark, bool may_wait);
  Offer push(const SingleRow& row, Mark mark, bool may_wait);
  void advance(std::optional<Time> time);

  // The Inlet's thread; see PipeGate.
  void overfill(const Batch& rows);
  bool wait_until_below(std::size_t rows, Nanos patience);
  void hold();
  void resume();

  // Any thread.
  [[nodiscard]] Position position() const;
  /// Returns whether the rows accepted so far are all done, as they are unless the run has ended.
  bool flush();
  /// Accepts no more, and ends the thread. Rows that wait are kept if there is a catalog, and
  /// otherwise run at once.
  void stop() noexcept;
  /// At a cut, when the Producer has accepted `pushed` rows.
  void store(StoredInlet& inlet, std::uint64_t pushed) const;
  void add_to(RuntimeCounters& counters) const;

 private:
  static constexpr std::uint64_t kWaiting = UINT64_MAX;

  struct Row;
  using RowList = std::list<Row>;

  struct Row {
    HeldRow held;
    std::uint64_t number;   // As the user counts it.
    std::uint64_t arrival;  // Rises through rows_.
    std::uint64_t strand;
    std::uint64_t dispatch = kWaiting;
    scheduling::Envelope* envelope = nullptr;
    std::unique_ptr<scheduling::Envelope> withheld;  // Owns it until the Scheduler does.
    Row* next_in_strand = nullptr;
    RowList::iterator place;
    /// Once pushed: the lanes that it went to, each with its count of parcels then.
    std::vector<std::pair<const ParcelLane*, std::uint64_t>> sent;
  };

  enum class WhenFull : std::uint8_t { kWait, kRefuse, kOverfill };

  template <class RowAt>
  Offer offer(std::size_t rows, Mark mark, WhenFull when_full, RowAt row_at);
  Offer offer(const Batch& rows, Mark mark, WhenFull when_full);
  void throw_if_failed() const;
  void add(HeldRow held, std::uint64_t number);
  void let_in();
  void release(Row& row);

  void run() noexcept;
  /// Returns whether there was anything to do.
  bool step();
  [[nodiscard]] bool is_finished(const Row& row) const noexcept;
  bool retire_finished();
  void choose();
  void mark_dispatched(Row& row);
  void push_chosen();

  Hub& hub_;
  const RowTranslator translator_;
  const bool keeps_rows_;
  Producer* producer_ = nullptr;

  mutable std::mutex mutex_;
  std::condition_variable rows_left_;
  scheduling::Scheduler scheduler_;
  RowList rows_;              // Until they are done, oldest first.
  std::deque<Row*> outside_;  // Those that are beyond the Capacity.
  std::unordered_map<std::uint64_t, Row*> last_in_strand_;
  Position position_;
  std::uint64_t accepted_ = 0;
  std::uint64_t arrivals_ = 0;
  std::uint64_t dispatches_ = 0;
  std::uint64_t retired_ = 0;
  bool held_ = false;
  bool stopping_ = false;
  bool ended_ = false;
  std::exception_ptr failure_;
  Counter offered_, refused_, abandoned_;

  // The thread's own.
  std::vector<Row*> chosen_;
  std::vector<Row*> flying_;
  Nanos wake_at_ = kNever;
  bool has_seen_stop_ = false;

  std::mutex joining_;
  std::thread thread_;
};

}  // namespace weir
