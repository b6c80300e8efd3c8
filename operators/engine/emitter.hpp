#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "operators/base/frame.hpp"
#include "operators/engine/input_chunk.hpp"
#include "operators/engine/result_table.hpp"
#include "operators/plan/plan.hpp"
#include "support/counter.hpp"
#include "weir/engine.hpp"

namespace weir {

/// So many results of one chunk are passed on without waiting for the rest, where that can be done.
inline constexpr std::size_t kLongResultRows = 16 * kFrameRows;

std::unique_ptr<ResultTable> make_result_table(const Plan& plan, std::size_t inlet = 0);

/// The end of a plan: copies the reported ports' messages into a table, and keeps the accounts.
class Emitter final : public FrameSink {
 public:
  explicit Emitter(const Plan& plan) noexcept : plan_(plan) {}

  /// Before the first take(): the frame that it will be given.
  void bind(Frame& frame);
  void write_to(ResultTable& table) noexcept { table_ = &table; }
  /// From now on a table that grows long is given to `sink` and emptied, also within a chunk.
  void stream_to(const std::function<void(const Results&)>& sink) noexcept { sink_ = &sink; }

  void take(Frame& frame) override;
  /// Gives that sink the rest of the table. Throws what it throws, or threw within the chunk.
  void deliver() const {
    if (sink_error_) std::rethrow_exception(sink_error_);
    if (!table_->empty()) (*sink_)(table_->results());
  }

  /// After a chunk's last frame: reports its skipped rows. This thread answers for `rows` of the
  /// chunk, of which `reached` come before any failure.
  void settle(const InputChunk& chunk, std::size_t rows, std::size_t reached) {
    if (chunk.has_faults) [[unlikely]] {
      refused_ += rows - reached;
      reached -= report_skips(chunk);
    }
    processed_ += reached;
  }
  void settle(const InputChunk& chunk) {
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

  static std::size_t rows_before_failure(const InputChunk& chunk) noexcept;
  [[gnu::noinline]] void take_any(Frame& frame);
  void deliver_early() noexcept;
  void copy_row(const Port& port, std::size_t row);
  void copy_columns(const Port& port, std::size_t rows);
  std::size_t report_skips(const InputChunk& chunk);

  const Plan& plan_;
  std::vector<Port> ports_;
  bool only_numbers_ = false;  // On one port, and never missing.
  ResultTable* table_ = nullptr;
  const std::function<void(const Results&)>* sink_ = nullptr;
  std::exception_ptr sink_error_;
  Counter processed_;
  Counter refused_;
  Counter late_;
  Counter missing_key_;
  Counter malformed_;
  Counter results_;
};

}  // namespace weir
