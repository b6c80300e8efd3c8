#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "operators/exec/chunk.hpp"
#include "operators/exec/frame.hpp"
#include "operators/plan/compile.hpp"
#include "operators/stored/manifest.hpp"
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
class Entrance {
 public:
  Entrance(const CompiledProgram& program, Frame& frame, std::optional<Time> lateness);

  /// Throws an Error (kUsage) if the batch's arrays disagree in length.
  static void check(const Batch& rows);

  /// The first row of a checked batch that is not empty. It refers to `values`.
  [[nodiscard]] static SingleRow first_row(const Batch& rows, std::vector<Value>& values);

  void number_next_row(std::uint64_t number) noexcept { accepted_ = number; }
  /// Loads the first rows of a checked batch that is not empty; `chunk.rows` says how many.
  void load(const Batch& rows, Chunk& chunk);
  void load(const SingleRow& row, Chunk& chunk) {
    if (!load_plainly(row, chunk)) [[unlikely]] {
      load_any(row, chunk);
    }
  }

  /// Loads a row that has every value, each of its column's kind, where times are not checked here.
  /// Then no advance falls due. Returns false for any other.
  [[gnu::always_inline]] bool load_plainly(const SingleRow& row, Chunk& chunk) noexcept {
    if (row.values.size() != plain_width_ || row.port != Port{}) return false;
    const Column* column = plain_columns_.data();
    for (const Value& value : row.values) {
      if (value.missing() || value.kind() != column->kind) [[unlikely]] {
        return false;
      }
      column->present->words[0] = 1;
      column->cells[0] = cell_of(value);
      ++column;
    }
    plain_mask_->words[0] = 1;
    times_[0] = to_cell(row.time);
    frame_.rows = 1;
    chunk.start({accepted_++, 1});
    return true;
  }

  // Loading rows, and each of these two, may make advances due. They come before any more rows.
  void advance(Time time);
  void finish();
  [[nodiscard]] bool advance_is_due() const noexcept { return advances_due_ != 0; }
  void load_advance(Chunk& chunk);

  [[nodiscard]] InputTimes times() const;
  /// Before any rows.
  void restore(const InputTimes& times) noexcept;

 private:
  struct Column {
    Kind kind;
    bool read;
    Cell* cells;    // Null if the plan never looks at them,
    Mask* present;  // or at these.
  };
  struct InputPort {
    Mask* mask;
    std::vector<Column> columns;
    std::vector<const Mask*> keys;
    bool scalar;
    KeyOrder order;
    Time last = kEarliest;
  };

  static Cell cell_of(const Value& value) noexcept {
    if (value.kind() == Kind::kText) return text_cell(value.text());
    return value.kind() == Kind::kNumber ? value.number() : to_cell(value.int64());
  }
  void load_any(const SingleRow& row, Chunk& chunk);
  void read_ahead(const Batch& rows, const InputPort& port, std::size_t loaded) noexcept;
  void watch_time() noexcept;
  InputPort* begin(Port port, std::size_t width, std::size_t rows, Chunk& chunk);
  void refuse(SkipReason reason, Chunk& chunk) noexcept;
  void silence(const InputPort* except) noexcept;
  void admit(InputPort& port, Chunk& chunk);
  void check_times(InputPort& port, Chunk& chunk);
  /// Returns whether that makes an advance due.
  bool raise_floor(Time time);

  const CompiledProgram& program_;
  Frame& frame_;
  std::vector<InputPort> ports_;
  std::vector<Mask> spare_masks_;
  Frame::Storage spare_times_{};
  Cell* times_;
  Cell* highest_times_;
  Mask* advances_;
  Cell* horizons_ = nullptr;
  bool shares_frame_;  // With other ports, or advances.
  bool watches_time_ = false;
  // For load_plainly(): the only port, with spares in place of null. No row has the width kNever.
  static constexpr std::size_t kNever = SIZE_MAX;
  std::size_t plain_width_ = kNever;
  std::vector<Column> plain_columns_;
  Mask* plain_mask_ = nullptr;
  Mask spare_mask_;
  Cell spare_cell_ = 0;

  const Time* end_of_loaded_ = nullptr;  // In the caller's array; only compared.
  std::uint64_t accepted_ = 0;
  std::optional<Time> lateness_;
  Time highest_ = kEarliest;
  Time floor_ = kEarliest;          // Earlier rows are late.
  Time next_boundary_ = kEarliest;  // No bar ends between the floor and this.
  Time horizon_ = kEarliest;
  std::size_t advances_due_ = 0;
};

}  // namespace weir
