#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <vector>

#include "tools/read/block.hpp"
#include "weir/runtime.hpp"

namespace weir::tools {

/// Runs a program on parsed blocks, and ties what the Runtime says of rows back to their lines.
class Feeder {
 public:
  /// `sink` is called during feed() and finish() alone, on any thread but on one at a time.
  Feeder(const Program& program, const Schema& schema, RuntimeOptions options, std::size_t batch,
         Sink sink);

  struct Outcome {
    std::size_t rows = 0;      ///< So many of the block's rows were processed or skipped.
    std::exception_ptr error;  ///< Why the run ends there, if it does.
  };

  /// When it returns, the sink has had all the block's results, and the rows that the program
  /// skipped are in Block::rejected.
  [[nodiscard]] Outcome feed(Block& block);

  /// Declares the end of input, which may cause more results.
  void finish();

  [[nodiscard]] const Runtime& runtime() const noexcept { return runtime_; }

 private:
  void note_skips(Block& block, std::size_t rows);
  [[nodiscard]] std::size_t rows_before_error() const;

  std::size_t batch_;
  std::uint64_t rows_before_block_ = 0;
  std::vector<Skip> skips_;
  Runtime runtime_;
  Inlet inlet_;
};

}  // namespace weir::tools
