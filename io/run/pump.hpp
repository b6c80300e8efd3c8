#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "io/files/output_file.hpp"
#include "io/run/feeder.hpp"
#include "io/source.hpp"
#include "io/write/formatter.hpp"
#include "io/write/result_buffer.hpp"

namespace weir::io {

/// What a pump's results go to, and whom it tells of its progress.
class PumpHost {
 public:
  /// Any thread, but one at a time.
  virtual void record(const Results& results, ResultBuffer& buffer) = 0;
  /// Any number of threads at once.
  virtual void format(const ResultBuffer& buffer, Buffer& text) const = 0;
  virtual void write(std::string_view text) = 0;

  /// Is told of each block, in order. It is as Ledger::add().
  virtual void account(const RowBlock& block, const SkipCounts& by_program) = 0;
  /// The program has failed after so many rows of the block that has so many before it.
  virtual void failed_at(std::uint64_t block, std::size_t rows) = 0;

  /// How long the pump may go on before it must call pause(): kForever, or down to none.
  [[nodiscard]] virtual Patience until_pause() const = 0;
  /// Is called between blocks, once all that were taken have had their results written.
  virtual void pause() = 0;

 protected:
  ~PumpHost() = default;
};

/// Moves blocks from a source through a program to its host, several at a time:
///
///     take -> feed -> format -> deliver
///
/// Formatting runs on all cores; the other stages take the blocks one by one, in order.
/// No stage waits for input. When there is none the pipeline runs dry, and only then does the
/// caller's thread wait; so a live row's result, or its error, never waits for the next row.
class Pump {
 public:
  Pump(PumpHost& host, const Program& program, const Schema& schema, const RuntimeOptions& options,
       std::size_t batch, RowBlame blame);

  /// Until the source ends or is stopped. An error is thrown after the earlier rows' results are
  /// out.
  void run(Source& source);
  /// Declares the end of the input, which closes all bars.
  void finish();
  /// Stops the Runtime, which without a catalog runs the rows that wait.
  void stop();

  [[nodiscard]] Runtime& runtime() noexcept { return feeder_.runtime(); }

 private:
  struct Job {
    RowBlock block;
    Feeder::Outcome outcome;
    bool unreadable = false;  // There is no block, only outcome.error.

    std::mutex mutex;  // For the two below, which spill() may take from another stage.
    ResultBuffer results;
    Buffer text;
  };

  void run_in_parallel(Source& source);
  Job* take(Source& source, Patience patience);
  void feed(Job& job);
  void collect(const Results& results);
  void spill();
  void format(Job& job) const;
  void write(Job& job);
  void deliver(Job& job);
  void write_results_of(const std::function<void()>& step);

  PumpHost& host_;
  std::vector<Job> jobs_;  // A ring. No more are in flight, and they leave in order.
  std::size_t taken_ = 0;
  std::uint64_t delivered_ = 0;
  bool has_ended_ = false;  // Belongs to the take stage.
  Job* feeding_ = nullptr;
  bool failed_ = false;  // Belongs to the feed stage.
  // Relaxed: it only saves reading on. Blocks that are taken regardless meet failed_.
  std::atomic<bool> stop_taking_{false};
  Feeder feeder_;  // Last, so that its threads end first.
};

}  // namespace weir::io
