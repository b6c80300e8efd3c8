#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/batch.hpp"
#include "weir/engine.hpp"
#include "weir/pipe.hpp"
#include "weir/program.hpp"
#include "weir/results.hpp"
#include "weir/schema.hpp"
#include "weir/snapshot.hpp"

namespace weir {

class FrontPipe;
class Producer;

/// What a thread does when it has nothing to do.
enum class Idle : std::uint8_t {
  kPark,  ///< Spins for some microseconds, then sleeps until woken.
  kSpin,  ///< Never sleeps: the lowest latency, for a core each.
};

/// A pipe between the Inlet, of which there is then one, and the workers; see docs/pipe.md.
///
/// A row's columns are its properties, and its feedback comes when its worker has finished it. A
/// row also waits until its key's earlier rows are dispatched, so each key's results are those of a
/// run without the pipe. A push waits at Capacity; flush(), advance() and finish() wait for the
/// rows in the pipe. A snapshot stores them. stop() leaves them to its snapshot or, if there is no
/// catalog, runs them at once.
///
/// The Runtime's constructor throws an Error (kUsage) unless the program's order is checked per
/// key, or for a ttl, a lateness or `"Duplicates": "drop"`.
struct PipeInFront {
  /// Rows that a snapshot restores to the pipe are numbered from here, also in a Skip.
  static constexpr std::uint64_t kFirstRestoredRow = Skip::kFirstRestoredRow;

  PipeConfig config;
  PipeOptions options{};
  /// Told each row's number, as in Skip, once its results have reached the sink or are ready for
  /// poll(). It is called on the pipe's own thread, and is bound as the sink is.
  std::function<void(std::uint64_t)> on_done{};
};

struct RuntimeOptions {
  /// Threads that share the keys, up to 256. With 0, push() does all the work and there is one
  /// Inlet at most.
  std::size_t workers = 1;
  /// Whether each Inlet's results keep the order of its rows. If not, only each key's do, and the
  /// sink is called on all workers at once. State after the shards needs the order, and keeps it.
  bool ordered = true;
  Idle idle = Idle::kPark;
  /// Worker i is pinned to `cpus[i % cpus.size()]`; if empty, none is.
  std::vector<int> cpus{};
  /// Batches of up to 256 rows in flight between one Inlet and one worker; rounded up to a power
  /// of two, from 4 to 65,536.
  std::size_t lane_batches = 64;

  /// These four are as in EngineOptions. on_new_key is called on the worker that owns the key, so
  /// on several at once; for a KeyedPipeline that is not sharded, wherever the merge runs.
  Order order = Order::kPerKey;
  std::optional<Time> lateness{};
  std::size_t reserve_keys = 0;
  std::function<void(const NewKey&)> on_new_key{};

  /// If set, the run starts from a catalog's last snapshot and adds its own.
  std::optional<StateOptions> state{};
  /// For Runtime::hot_keys(). It takes half a megabyte, and a look at one row in 256.
  bool sample_keys = false;
  std::optional<PipeInFront> pipe{};
  /// As in EngineOptions.
  OnLate on_late = OnLate::kSkip;
};

/// Takes results as they are ready. When ordered, it is called on one thread at a time, though not
/// always the same one. It must not push, flush or stop. If it throws, the run ends.
using Sink = std::function<void(const Results&)>;

/// What became of a push.
struct Offer {
  std::size_t accepted = 0;  ///< The first rows; the rest stay the caller's.
  bool closed = false;       ///< stop() has begun, and nothing more will be accepted.
};

struct WorkerCounters {
  std::uint64_t rows = 0;
  std::uint64_t batches = 0;
  std::uint64_t keys = 0;
  std::uint64_t parks = 0;  ///< Times it went to sleep.
};

/// The queue between one Inlet and one worker.
struct LaneCounters {
  std::string inlet;
  std::size_t worker = 0;
  std::uint64_t rows = 0;
  std::uint64_t batches = 0;
  std::uint64_t depth = 0;  ///< Batches in flight now.
  std::uint64_t full = 0;   ///< Times a push found it full.
};

struct SnapshotCounters {
  std::uint64_t committed = 0;
  std::uint64_t failed = 0;
  /// How long accepted rows have gone without a committed snapshot, at most; zero if there are
  /// none.
  std::chrono::nanoseconds age{0};
  /// The most CPU time that a worker has spent on one round of batches while it copied state.
  std::chrono::nanoseconds longest_pause{0};
  bool enabled = false;  ///< Whether there is a catalog.
};

struct RuntimeCounters : Counters {
  std::vector<WorkerCounters> workers;
  std::vector<LaneCounters> lanes;
  SnapshotCounters snapshots;
  std::vector<RulesetCounters> rulesets;  ///< Of RuntimeOptions::pipe.
};

struct HotKey {
  std::string operator_id;  ///< Of its KeyedPipeline.
  std::string key;          ///< Its columns between commas, cut short if long.
  double share = 0;         ///< Of that operator's recent rows, from 0 to 1; an estimate.
};

/// For a producer that needs a snapshot to fall between its own batches, though a PipeInFront is
/// full. It is bound as its Inlet is, and each call throws the error that has ended the run.
class PipeGate {
 public:
  /// Accepts all the rows. Those beyond the Capacity wait outside the pipe.
  void overfill(const Batch& rows);
  /// Returns whether it holds fewer rows than that, waiting or in flight.
  bool wait_until_below(std::size_t rows, std::chrono::nanoseconds patience);
  /// Returns once nothing is in flight. Nothing is dispatched until resume().
  void hold();
  void resume();

 private:
  friend class Inlet;
  explicit PipeGate(FrontPipe* pipe) noexcept : pipe_(pipe) {}

  FrontPipe* pipe_;
};

/// One producer's way into a Runtime.
///
/// Thread safety: one thread at a time per Inlet; distinct Inlets may be used concurrently. An
/// Inlet must not outlive its Runtime.
/// Order: rows with the same key are processed in the order accepted here. Nothing is promised
/// between Inlets.
/// Failure: once the run has ended in an error, every push throws it.
class Inlet {
 public:
  Inlet(Inlet&& other) noexcept;
  Inlet& operator=(Inlet&& other) noexcept;
  /// Frees the name. Rows already accepted are still processed.
  ~Inlet();

  /// Waits for room until all rows are accepted, or stop() begins. What it accepted is on its way
  /// when it returns. `mark` is the caller's own position after these rows, such as a sequence
  /// number or an offset; snapshots keep it.
  Offer push(const Batch& rows, std::optional<std::uint64_t> mark = {});
  Offer push(Port port, Time time, std::span<const Value> row,
             std::optional<std::uint64_t> mark = {});

  /// One row: `push(time, "AAPL", 189.7)`. `std::nullopt` is a missing value.
  template <std::convertible_to<Value>... Cells>
  Offer push(Time time, const Cells&... cells) {
    return push(Port{}, time, std::array<Value, sizeof...(Cells)>{Value(cells)...});
  }

  /// Accepts as many of the first rows as there is room for, and never waits. With a lateness, the
  /// rows that these set free may find no room, and then go with the next push, even of no rows.
  [[nodiscard]] Offer try_push(const Batch& rows, std::optional<std::uint64_t> mark = {});
  [[nodiscard]] Offer try_push(Port port, Time time, std::span<const Value> row,
                               std::optional<std::uint64_t> mark = {});

  /// As in Engine. They close the bars of every key, but make rows late on this Inlet alone: with
  /// several, call Runtime::flush() first, and name a time that all have passed.
  void advance(Time time);
  void finish();

  /// Where to go on from. It starts as the restored snapshot had it for this name.
  [[nodiscard]] Position position() const noexcept;

  /// Inlets count from 0, in the order in which their names were first used.
  [[nodiscard]] std::size_t index() const noexcept;

  /// Nothing without RuntimeOptions::pipe.
  [[nodiscard]] std::optional<PipeGate> gate() const noexcept;

 private:
  friend class Runtime;
  explicit Inlet(Producer* producer) noexcept : producer_(producer) {}

  Producer* producer_;
};

/// Runs a program on worker threads, each of which owns a share of the keys. With one Inlet and
/// ordered output, the results are an Engine's, bit for bit.
///
/// Thread safety: any thread may call any member, but only one at a time may use poll().
/// Failure: an error in an operator, the callback or the sink ends the run. Results of the rows
/// before it are delivered; then push(), flush(), poll() and stop() throw it.
class Runtime {
 public:
  /// Compiles the program, restores any state and starts the workers. Without a sink, take results
  /// with poll().
  Runtime(const Program& program, const Schema& schema, RuntimeOptions options = {},
          Sink sink = {});
  Runtime(Runtime&&) noexcept;
  Runtime& operator=(Runtime&&) noexcept;
  /// Stops, with no final snapshot. Call stop() first for one, and to learn of an error.
  ~Runtime();

  /// One for each producer thread, up to 256 names. Throws an Error (kUsage) if the name is in
  /// use, or for a second name if operators before the shards hold state or
  /// `lateness` is set.
  [[nodiscard]] Inlet inlet(std::string_view name = "main");

  /// Results that are ready, valid until the next poll(), or null. Never waits for rows.
  ///
  /// A thread may both push and poll. When its push finds the lanes full and no other thread is
  /// polling, it sets results aside for later polls, up to Limits::backlog_bytes.
  [[nodiscard]] const Results* poll();

  /// For an event loop: a descriptor that becomes readable when poll() may have results or an
  /// error. When it does, poll() until null. It belongs to the Runtime: do not read or close it.
  [[nodiscard]] int descriptor();

  /// Waits until every row accepted before the call has reached the sink, or is ready for poll().
  /// Rows that wait for a lateness go on waiting.
  void flush();

  /// Asks for a snapshot that holds at least every push that has returned; the stream goes on.
  /// Requests made while one is under way share the next. After stop(), gives the final one.
  /// Throws an Error (kUsage) without RuntimeOptions::state.
  std::shared_future<Snapshot> snapshot();
  /// A line for each operator that OnChange::kStartAfresh let start from nothing, or dropped.
  [[nodiscard]] std::span<const std::string> started_afresh() const noexcept;

  /// Closes the Inlets, processes all that they accepted, takes a final snapshot if there is a
  /// catalog, and ends the workers. It may be called again. poll() still gives what remains; if it
  /// has on_barrier to call, it waits for that snapshot before giving null, and throws its error.
  /// Rows that wait for a lateness stay in that snapshot. Without a catalog they run.
  void stop();
  /// How many open bars a finish() would have closed. Throws an Error (kUsage) before stop().
  [[nodiscard]] std::uint64_t open_bars() const;

  /// The reported ports, by operator id and then in the program's order.
  [[nodiscard]] std::span<const Output> outputs() const noexcept;
  /// Read while the workers run, so the figures agree only after flush() or stop().
  [[nodiscard]] RuntimeCounters counters() const;
  /// The keys with the most of the last million rows or so, hottest first, from a sample. No worker
  /// waits for it. Throws an Error (kUsage) without RuntimeOptions::sample_keys.
  [[nodiscard]] std::vector<HotKey> hot_keys(std::size_t count = 10) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weir
