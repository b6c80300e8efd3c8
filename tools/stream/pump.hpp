#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "tools/io/output_file.hpp"
#include "tools/read/reader.hpp"
#include "tools/stream/feeder.hpp"
#include "tools/stream/merger.hpp"
#include "tools/write/formatter.hpp"
#include "tools/write/tape.hpp"

namespace weir::tools {

/// Moves blocks from a Reader through a program to a file, several at a time:
///
///     take -> parse -> feed -> format -> deliver
///
/// Parsing and formatting run on all cores; the other stages take the blocks one by one, in order.
/// No stage waits for input. When there is none the pipeline runs dry, and only then does the
/// caller's thread wait; so a live row's result, or its error, never waits for the next row.
class Pump {
 public:
  /// Is told of each block, in order, once its results are out; see Ledger::add().
  using Observer = Merger::Observer;

  struct Ends {
    const Formatter& formatter;
    OutputFile& output;
    Observer observer;
    /// If set, it is called this often between blocks, once all that were taken are delivered, and
    /// while the input is silent. If it returns false, it is called again though no rows have come.
    std::function<bool()> pause;
    std::chrono::nanoseconds pause_every{0};
    /// Only for a PipedPump: a block that was observed has new rows in Block::rejected.
    std::function<void(const Block&)> skipped_later;
  };

  Pump(Ends ends, const Program& program, const Schema& schema, const RuntimeOptions& options,
       std::size_t batch);

  /// Until the inputs end, or Ctrl-C. An error is thrown after the earlier rows' results are out.
  void run(Reader& reader);
  /// The same, but with every stage on the caller's thread.
  void run(Merger& merger);
  /// Declares the end of the input, which closes all bars.
  void finish();

  [[nodiscard]] Runtime& runtime() noexcept { return feeder_.runtime(); }

  [[nodiscard]] const Runtime& runtime() const noexcept { return feeder_.runtime(); }
  [[nodiscard]] std::uint64_t rows_out() const noexcept { return rows_out_; }

 private:
  struct Job {
    Block block;
    Feeder::Outcome outcome;
    bool unreadable = false;  // There is no block, only outcome.error.

    std::mutex mutex;  // For the two below, which spill() may take from another stage.
    Tape results;
    Buffer text;
  };

  void run_in_parallel(Reader& reader);
  void schedule_pause();
  [[nodiscard]] std::chrono::milliseconds until_pause() const;
  void pause();
  Job* take(Reader& reader);
  void feed(Job& job);
  void collect(const Results& results);
  void spill();
  void format(Job& job) const;
  void write(Job& job);
  void deliver(Job& job);

  Ends ends_;
  std::vector<Job> jobs_;  // A ring. No more are in flight, and they leave in order.
  std::size_t taken_ = 0;
  Job* feeding_ = nullptr;
  bool failed_ = false;  // Belongs to the feed stage.
  // Relaxed: it only saves reading on. Blocks that are taken regardless meet failed_.
  std::atomic<bool> stop_taking_{false};
  std::optional<std::chrono::steady_clock::time_point> pause_at_;  // None if nothing has happened.
  std::uint64_t rows_out_ = 0;
  Feeder feeder_;  // Last, so that its threads end first.
};

}  // namespace weir::tools
