#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <vector>

#include "tools/read/block.hpp"
#include "weir/runtime.hpp"

namespace weir::tools {

/// Some rows of a block.
struct Piece {
  Block* block;
  Stretch rows;
};

/// Runs a program on parsed blocks, and ties what the Runtime says of rows back to their lines.
class Feeder {
 public:
  /// `sink` is called during feed() and finish() alone, on any thread but on one at a time.
  Feeder(const Program& program, const Schema& schema, RuntimeOptions options, std::size_t batch,
         Sink sink);

  struct Outcome {
    std::size_t rows = 0;      ///< So many of the rows were processed or skipped.
    std::exception_ptr error;  ///< Why the run ends there, if it does.
  };

  /// When it returns, the sink has had all the block's results, and the rows that the program
  /// skipped are in Block::rejected.
  [[nodiscard]] Outcome feed(Block& block);
  /// The same for parts of several blocks, each of which then needs Block::end_after().
  [[nodiscard]] Outcome feed(std::span<const Piece> pieces);

  /// Declares the end of input, which may cause more results.
  void finish();

  [[nodiscard]] Runtime& runtime() noexcept { return runtime_; }
  [[nodiscard]] const Runtime& runtime() const noexcept { return runtime_; }

 private:
  void note_skips(std::span<const Piece> pieces, std::size_t rows);
  [[nodiscard]] std::size_t rows_before_error() const;

  std::size_t batch_;
  std::uint64_t rows_fed_ = 0;
  std::vector<Piece> pieces_;
  std::vector<Skip> skips_;
  Runtime runtime_;
  Inlet inlet_;
};

}  // namespace weir::tools
