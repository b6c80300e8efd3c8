#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "operators/engine/input_chunk.hpp"
#include "operators/engine/input_frame.hpp"
#include "operators/engine/sequencer.hpp"
#include "weir/batch.hpp"

namespace weir {

/// One row that is pushed by itself.
struct SingleRow {
  Port port;
  Time time;
  std::span<const Value> values;
};

/// The start of a plan: moves one producer's rows into a frame, a chunk at a time, and turns away
/// those that must not change any state.
class Ingress {
 public:
  Ingress(const CompiledProgram& program, Frame& frame, std::optional<Time> lateness,
          OnLate on_late);

  /// Throws an Error (kUsage) if the batch's arrays disagree in length.
  static void check(const Batch& rows);

  /// The first row of a checked batch that is not empty. It refers to `values`.
  [[nodiscard]] static SingleRow first_row(const Batch& rows, std::vector<Value>& values);

  /// Whatever it has due comes before any more rows.
  [[nodiscard]] Sequencer& sequencer() noexcept { return sequencer_; }
  [[nodiscard]] const Sequencer& sequencer() const noexcept { return sequencer_; }

  void number_next_row(std::uint64_t number) noexcept { accepted_ = number; }
  /// Takes the first rows of a checked batch that is not empty, and returns how many. The chunk is
  /// to be run unless it has no rows, as when they wait for a lateness.
  std::size_t load(const Batch& rows, InputChunk& chunk);
  std::size_t load(const SingleRow& row, InputChunk& chunk) {
    if (load_plainly(row, chunk)) [[likely]] {
      return 1;
    }
    return load_any(row, chunk);
  }

  /// Loads a row that has every value, each of its column's kind, where times are not checked here.
  /// Then nothing is or falls due. Returns false for any other.
  [[gnu::always_inline]] bool load_plainly(const SingleRow& row, InputChunk& chunk) noexcept {
    if (row.values.size() != plain_width_ || row.port != Port{} || sequencer_.watches_time())
      return false;
    const InputFrame::Column* column = plain_columns_.data();
    for (const Value& value : row.values) {
      if (value.missing() || value.kind() != column->kind) [[unlikely]] {
        return false;
      }
      column->present->words[0] = 1;
      column->cells[0] = cell_of_value(value);
      ++column;
    }
    plain_mask_->words[0] = 1;
    input_.times[0] = to_cell(row.time);
    input_.frame.rows = 1;
    chunk.start({accepted_++, 1});
    return true;
  }

 private:
  std::size_t load_any(const SingleRow& row, InputChunk& chunk);
  void read_ahead(const Batch& rows, const InputFrame::Port& port, std::size_t loaded) noexcept;
  /// Null if the rows do not fit the port, and have been refused.
  const InputFrame::Port* begin(Port port, std::size_t width, std::size_t rows, InputChunk& chunk);
  std::size_t refuse(SkipReason reason, InputChunk& chunk) noexcept;
  std::size_t admit(Port index, InputChunk& chunk);

  InputFrame input_;
  bool shares_frame_;  // With other ports, or advances.
  // For load_plainly(): the only port, with spares in place of null. No row has the width kNever.
  static constexpr std::size_t kNever = SIZE_MAX;
  std::size_t plain_width_ = kNever;
  std::vector<InputFrame::Column> plain_columns_;
  Mask* plain_mask_ = nullptr;
  Mask spare_mask_;
  Cell spare_cell_ = 0;

  const Time* end_of_loaded_ = nullptr;  // In the caller's array; only compared.
  std::uint64_t accepted_ = 0;
  Sequencer sequencer_;
};

}  // namespace weir
