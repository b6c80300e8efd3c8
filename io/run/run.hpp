#pragma once

// The one loop from inputs through a program to an output, with or without workers, a pipe or
// state.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "io/read/open_inputs.hpp"
#include "io/run/ledger.hpp"
#include "io/run/piped_pump.hpp"
#include "io/run/pump.hpp"
#include "io/state/catalog_lock.hpp"
#include "io/state/checkpointer.hpp"

namespace weir::io {

struct OutputOptions {
  std::string path = "-";
  std::optional<Format> format;  ///< By default, as the path ends.
  bool raw_text = false;
  std::optional<std::string> rejects;
  /// If set, the caller sets it to have the files opened again and a snapshot taken.
  /// Relaxed: it publishes nothing but itself.
  std::atomic<bool>* reopen = nullptr;
};

struct RunOptions {
  InputOptions input;
  OutputOptions output;
  CheckpointOptions state;
  std::size_t workers = 0;
  std::size_t batch = 1024;
  bool sample_keys = false;
};

/// One run, from its open files to its last result. It says what it has to say through the notes of
/// its ReadOptions.
class Run final : PumpHost {
 public:
  /// Takes the state for itself, and runs any rows that the last run left in its log. `files` are
  /// those that no output may replace.
  Run(Program program, RunOptions options, FilesInUse& files);

  /// Waits for the first row, and then opens the outputs. It comes before all that follows.
  void open(FilesInUse& files);
  /// Runs all rows, and calls `on_block` after each block of them, on any thread. The figures below
  /// hold also if it throws.
  void to_end(std::function<void(const RowBlock&)> on_block = {});
  /// Notes what was skipped or missing, and what the state keeps for the next run.
  void report(bool failed);

  /// When the first row had come.
  [[nodiscard]] std::chrono::steady_clock::time_point started() const noexcept { return started_; }
  [[nodiscard]] const Inputs& inputs() const noexcept { return inputs_; }
  [[nodiscard]] const OutputFile& output() const noexcept { return *output_; }
  [[nodiscard]] Runtime& runtime() { return piped_ ? piped_->runtime() : pump_->runtime(); }
  [[nodiscard]] const Ledger& ledger() const noexcept { return ledger_; }
  [[nodiscard]] std::uint64_t rows_out() const noexcept { return rows_out_; }

 private:
  /// For the rows of a log. The caller holds the catalog's lock.
  Run(Program program, RunOptions options, FilesInUse files, const StoredRowLog& log,
      const LogPreface& preface);

  void recover();
  void open_inputs();
  void open_outputs(FilesInUse& files);
  void start_pump();
  void begin_outputs();
  void pump_all(auto& pump);
  void run_waiting_rows(auto& pump);

  void record(const Results& results, ResultBuffer& buffer) override;
  void format(const ResultBuffer& buffer, Buffer& text) const override {
    formatter_->append(buffer, text);
  }
  void write(std::string_view text) override { output_->write(text); }
  void account(const RowBlock& block, const SkipCounts& by_program) override;
  void failed_at(std::uint64_t block, std::size_t rows) override;
  [[nodiscard]] Patience until_pause() const override;
  void pause() override;

  [[nodiscard]] ResumableOutputs& outputs() {
    return checkpointer_ ? checkpointer_->outputs() : new_outputs_;
  }
  [[nodiscard]] std::string piped_rows() const { return piped_ ? piped_->waiting_records() : ""; }
  [[nodiscard]] bool is_stopped() const noexcept { return options_.input.read.stop.requested(); }
  void note(std::string_view text) const { options_.input.read.notes(text); }

  Program program_;
  RunOptions options_;
  bool is_recovery_ = false;
  FilesInUse other_files_;  // All but this run's outputs.
  std::optional<CatalogLock> lock_;
  std::optional<Checkpointer> checkpointer_;  // Only with a state.
  Inputs inputs_;
  std::chrono::steady_clock::time_point started_;

  ResumableOutputs new_outputs_;
  std::optional<OutputFile> output_;
  std::optional<RejectsFile> rejects_;
  std::string printed_;  // The header that an output which is no file has had.
  std::unique_ptr<Formatter> formatter_;
  ResultBuffer::Respell respell_;

  std::function<void(const RowBlock&)> on_block_;
  Ledger ledger_;
  std::uint64_t rows_out_ = 0;
  bool program_failed_ = false;
  bool has_saved_ = false;
  // The last snapshot has lengths that no longer hold. Relaxed: it publishes nothing but itself.
  std::atomic<bool> was_emptied_{false};

  std::optional<Pump> pump_;  // One of these two. They are last, so that their threads end first.
  std::optional<PipedPump> piped_;
};

}  // namespace weir::io
