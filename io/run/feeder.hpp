#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "io/read/block.hpp"
#include "io/run/ledger.hpp"
#include "weir/error.hpp"
#include "weir/runtime.hpp"

namespace weir::io {

/// Words for a row that stops the run by being so many ticks behind the highest time.
using ExplainLate = std::function<std::string(std::uint64_t behind)>;

/// Says where in the inputs, and why, a program's error ends a run.
class RowBlame {
 public:
  /// `highest` is that of the runs before.
  RowBlame(ExplainLate explain_late, Time highest)
      : explain_late_(std::move(explain_late)), highest_(highest) {}

  /// Takes note of the times of rows that have been accepted.
  void pass(const RowBlock& block) noexcept;
  /// For the row that has so many before it in a block that has not been passed.
  [[nodiscard]] std::string explain(const Error& error, const RowBlock& block,
                                    std::size_t index) const;

 private:
  ExplainLate explain_late_;
  Time highest_;
};

/// Runs a program on parsed blocks, and ties what the Runtime says of rows back to their lines.
class Feeder {
 public:
  /// `sink` is called during the calls below alone, on any thread but on one at a time.
  Feeder(const Program& program, const Schema& schema, RuntimeOptions options, std::size_t batch,
         RowBlame blame, Sink sink);

  struct Outcome {
    SkipCounts skipped{};  ///< Those of the block's rejected records that are among its rows too.
    std::exception_ptr error;  ///< Why the run ends in this block, which has been cut there.
  };

  /// When it returns, the sink has had all the block's results, and the rows that the program
  /// skipped are in RowBlock::rejected.
  [[nodiscard]] Outcome feed(RowBlock& block);

  /// Declares the end of input, which may cause more results.
  void finish();

  [[nodiscard]] Runtime& runtime() noexcept { return runtime_; }
  [[nodiscard]] const Runtime& runtime() const noexcept { return runtime_; }

 private:
  [[nodiscard]] SkipCounts note_skips(RowBlock& block, std::size_t rows);

  std::size_t batch_;
  RowBlame blame_;
  std::uint64_t rows_fed_ = 0;
  std::vector<Skip> skips_;
  Runtime runtime_;
  Inlet inlet_;
};

/// The error that has ended the run. A worker may hold one of an earlier row than a push threw for.
[[nodiscard]] Error first_error(Runtime& runtime, const Error& caught);

/// Rows are parsed to fit the schema, so the program has only two reasons left.
[[nodiscard]] inline Reject reject_of(SkipReason reason) noexcept {
  return reason == SkipReason::kLate ? Reject::kLate : Reject::kMissingKey;
}

}  // namespace weir::io
