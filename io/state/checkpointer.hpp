#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "io/files/resumable_outputs.hpp"
#include "io/read/input_options.hpp"
#include "io/read/open_inputs.hpp"
#include "io/sources/row_log.hpp"
#include "io/state/checkpoint_options.hpp"
#include "io/state/input_history.hpp"
#include "io/state/input_log.hpp"
#include "io/state/overlap.hpp"
#include "weir/runtime.hpp"

namespace weir::io {

/// Carries one run's state, inputs and outputs over from the last snapshot, and into the next.
///
/// A snapshot is asked for only between blocks, when every row that was taken has had its results
/// written. So the inputs' bookmarks, the state and the outputs' lengths are of one moment, and the
/// rows go on as soon as the barrier has been set. The outputs reach the disk before the version.
class Checkpointer {
 public:
  /// Reads the input log. The caller holds the catalog's lock.
  Checkpointer(CheckpointOptions options, const InputOptions& input, const Program& program);

  /// Its callbacks refer to this Checkpointer.
  [[nodiscard]] StateOptions state_options();
  [[nodiscard]] ResumableOutputs& outputs() noexcept { return outputs_; }
  [[nodiscard]] InputHistory& history() noexcept { return history_; }
  /// As the restored snapshot has it, until rows come.
  [[nodiscard]] const InputLog& input_log() const noexcept { return input_log_; }
  /// Null for most. It is known after the next two.
  [[nodiscard]] const KeyAliases* aliases() const { return aliases_ ? &*aliases_ : nullptr; }

  /// Makes the inputs' rows pass the check for overlap and the row log, and follows them.
  void follow(Inputs& inputs);
  /// In place of that: the rows of a log that the restored snapshot does not cover.
  [[nodiscard]] Inputs recover(const StoredRowLog& log, const LogPreface& preface);
  /// The program has failed after so many rows of that block, so no later run is to try the next.
  void failed_at(std::uint64_t block, std::size_t rows);

  /// When a snapshot is due, if anything has happened since the last.
  [[nodiscard]] std::optional<std::chrono::steady_clock::time_point> due() const { return due_; }

  // These only between blocks. `piped_rows` is as in InputLog.

  /// Does nothing but put it off while the last snapshot is still being written.
  void snapshot(Runtime& runtime, std::string piped_rows);
  void wait_for_snapshot();
  /// Stops the Runtime, and returns true; unless no run has yet had a row, as the columns are then
  /// a guess.
  bool finish(Runtime& runtime, std::string piped_rows, bool inputs_ended);

 private:
  class Followed;

  void start_following(Inputs& inputs);
  void migrate(const Layout& layout, const PlanSummary& plan);
  void take(RowBlock& block);
  void prepare(std::string piped_rows, bool inputs_ended);
  void put_off();

  CheckpointOptions options_;
  const InputOptions& input_;
  const Program& program_;
  std::optional<Snapshot> restored_;
  StoredInputLog stored_input_log_;
  InputLog input_log_;
  ResumableOutputs outputs_;
  InputHistory history_;

  std::optional<KeyAliases> aliases_;
  std::shared_ptr<OverlapScreen> overlap_;
  std::optional<RecentRowTracker> recent_;
  std::optional<std::chrono::steady_clock::time_point> due_;

  std::optional<RowLog> log_;
  std::optional<LogPosition> logged_;  // How far the rows that were taken reach in a log.
  std::uint64_t first_logged_ = 0;     // The number there of this run's first block.
  std::uint64_t logged_at_snapshot_ = 0;

  // For the snapshots' thread. They are set only while no snapshot is under way.
  std::string attachment_;
  std::vector<OutputFile*> unsynced_;
  std::shared_future<Snapshot> under_way_;

  std::mutex mutex_;
  std::condition_variable released_;
  bool may_go_on_ = false;  // The barrier has been set.
};

/// The version that a log's rows go on from: none for the catalog's last, which covers some of
/// them. Throws if the log is not this catalog's.
[[nodiscard]] std::optional<std::uint64_t> version_before_log(const CheckpointOptions& options,
                                                              const LogPreface& preface);

}  // namespace weir::io
