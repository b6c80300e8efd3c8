#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "io/run/pump.hpp"

namespace weir::io {

/// A Pump for a Runtime with a pipe in front, where a row may finish long after later blocks have.
/// So results are written as they come, and a block is kept until its last row is done, in case
/// that is skipped.
///
/// A block goes into the pipe whole, which lets a snapshot name a place in the input. The next is
/// read once the pipe has room.
class PipedPump {
 public:
  /// Is told of a row that is skipped after its block was accounted for.
  using OnSkip = std::function<void(const RowBlock&, Rejected)>;

  /// `waiting` is what waiting_records() gave for the snapshot that the Runtime restores.
  PipedPump(PumpHost& host, const Program& program, const Schema& schema, RuntimeOptions options,
            RowBlame blame, OnSkip on_skip, std::string_view waiting, Notes notes, StopToken stop);

  /// Until the source has ended and the pipe is empty, or Ctrl-C.
  void run(Source& source);
  void finish();
  void stop() { runtime_.stop(); }

  /// The rows in the pipe with their records, which the pipe does not keep. Only while none moves:
  /// in a pause, or after run().
  [[nodiscard]] std::string waiting_records() const;

  [[nodiscard]] Runtime& runtime() noexcept { return runtime_; }

 private:
  struct Kept {
    RowBlock block;
    std::optional<std::uint64_t> number;  // Among this run's.
    std::vector<bool> is_done;
    std::size_t holds;  // One for each row that is not done, and one while they are pushed.
  };
  using Blocks = std::map<std::uint64_t, Kept>;  // By the number of their first row.

  RuntimeOptions with_callbacks(RuntimeOptions options);
  void read_all(Source& source);
  void feed(RowBlock block);
  [[noreturn]] void fail(const Error& error);
  /// Until the pipe holds fewer rows than that, or Ctrl-C.
  void wait_until_below(std::size_t rows);
  void pause_if_due();
  void write(const Results& results);
  void note_done(std::uint64_t row);
  /// The end, for a row that was stored without its record.
  [[nodiscard]] Blocks::iterator find_block(std::uint64_t row);

  PumpHost& host_;
  OnSkip on_skip_;
  Notes notes_;
  StopToken stop_;
  std::size_t capacity_;
  bool keeps_state_;
  std::uint64_t blocks_fed_ = 0;
  std::uint64_t rows_fed_ = 0;
  std::deque<Origin> restored_origins_;

  mutable std::mutex mutex_;  // For all of these, and for what the host is told of rows.
  RowBlame blame_;
  Blocks blocks_;
  std::uint64_t skipped_without_record_ = 0;
  ResultBuffer results_;
  Buffer text_;

  Runtime runtime_;  // After all that its threads use.
  std::optional<Inlet> inlet_;
  std::optional<PipeGate> pipe_;
};

}  // namespace weir::io
