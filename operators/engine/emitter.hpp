#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "operators/engine/result_table.hpp"
#include "operators/exec/chunk.hpp"
#include "operators/exec/frame.hpp"
#include "operators/plan/plan.hpp"
#include "support/counter.hpp"
#include "weir/engine.hpp"

namespace weir {

std::unique_ptr<ResultTable> make_result_table(const Plan& plan, std::size_t inlet = 0);

/// The end of a plan: copies the reported ports' messages into a table, and keeps the accounts.
class Emitter final : public FrameSink {
 public:
  explicit Emitter(const Plan& plan) noexcept : plan_(plan) {}

  /// Before the first take(): the frame that it will be given.
  void bind(Frame& frame);
  void write_to(ResultTable& table) noexcept { table_ = &table; }

  void take(Frame& frame) override;

  /// After a chunk's last frame: reports its skipped rows. This thread answers for `rows` of the
  /// chunk, of which `reached` come before any failure.
  void settle(const Chunk& chunk, std::size_t rows, std::size_t reached) {
    if (chunk.troubled) [[unlikely]] {
      refused_ += rows - reached;
      reached -= report_skips(chunk);
    }
    processed_ += reached;
  }
  void settle(const Chunk& chunk) {
    settle(chunk, chunk.rows, chunk.failed() ? rows_before_failure(chunk) : chunk.rows);
  }
  /// For rows that were accepted but are behind the error that ended the run.
  void abandon(std::size_t rows) noexcept { refused_ += rows; }

  /// From any thread.
  void add_to(Counters& counters) const noexcept;

 private:
  struct Column {
    const Cell* cells;
    const Mask* present;
    Kind kind;
  };
  struct Port {
    std::uint32_t index;
    const Mask* mask;
    const Cell* time;
    std::vector<Column> columns;
  };

  static std::size_t rows_before_failure(const Chunk& chunk) noexcept;
  [[gnu::noinline]] void take_any(Frame& frame);
  void copy_row(const Port& port, std::size_t row);
  void copy_columns(const Port& port, std::size_t rows);
  std::size_t report_skips(const Chunk& chunk);

  const Plan& plan_;
  std::vector<Port> ports_;
  bool only_numbers_ = false;  // On one port, and never missing.
  ResultTable* table_ = nullptr;
  Counter processed_;
  Counter refused_;
  Counter late_;
  Counter missing_key_;
  Counter malformed_;
  Counter results_;
};

}  // namespace weir
