#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "operators/engine/input_frame.hpp"
#include "operators/state/store.hpp"
#include "operators/stored/stored_rows.hpp"

namespace weir {

/// Copies of the rows that wait for a lateness to pass. They come out by time, then by their port's
/// rank, then as they came. A row is first released, which makes it due, and later taken.
///
/// It allocates nothing once it has held as many rows as it ever will.
class WaitingRows {
 public:
  struct Row {
    Time time;
    std::uint32_t rank;
    std::uint32_t port;
    std::uint64_t number;
    /// A cell for each column that is read, and then a byte for each that says if it is present.
    Cell* record;
  };

  WaitingRows(const CompiledProgram& program, InputFrame& input);

  [[nodiscard]] std::size_t size() const noexcept {
    return due() + in_order_.size() + heap_.size();
  }
  [[nodiscard]] std::size_t due() const noexcept { return due_.size(); }

  /// Copies a row of the frame. Throws an Error (kLimit) past Limits::waiting_bytes.
  void add(std::size_t port, std::size_t row, std::uint64_t number);
  /// Releases the rows that no row from `floor` on could come before.
  void release_to(Time floor);
  void release_all();

  /// Before the rows of a frame are taken: frees the text of those taken before.
  void recycle() noexcept { store_.collect(); }
  /// Moves the first due row to a row of the frame, which must be silent there.
  Row take(std::size_t row) noexcept;

  /// Its text refers to these rows.
  [[nodiscard]] StoredRows save() const;
  /// Before any add(). The limit does not apply, so that no row is lost.
  void restore(const StoredRows& stored);

  /// A line for each way in which stored rows do not fit the program. Throws an Error (kChanged) if
  /// there are any, unless that is allowed.
  static std::vector<std::string> changes(const CompiledProgram& program, const StoredRows& stored,
                                          OnChange on_change);

 private:
  /// First in, first out. Unlike a std::deque, it keeps its memory.
  class Queue {
   public:
    [[nodiscard]] std::size_t size() const noexcept { return rows_.size() - first_; }
    [[nodiscard]] std::span<const Row> rows() const noexcept {
      return std::span(rows_).subspan(first_);
    }
    void push(const Row& row);
    Row pop() noexcept { return rows_[first_++]; }

   private:
    std::vector<Row> rows_;
    std::size_t first_ = 0;
  };

  struct Shape {
    std::vector<InputFrame::Column> columns;  // Those that are read.
    std::uint32_t rank;
    std::size_t record_bytes;
    bool has_text;
  };

  /// Restored rows are numbered from 2^63, and came before all others.
  static bool runs_before(const Row& a, const Row& b) noexcept {
    return std::tuple(a.time, a.rank, a.number ^ Skip::kFirstRestoredRow) <
           std::tuple(b.time, b.rank, b.number ^ Skip::kFirstRestoredRow);
  }

  [[nodiscard]] std::uint8_t* presence(const Row& row) const noexcept {
    return reinterpret_cast<std::uint8_t*>(row.record + shapes_[row.port].columns.size());
  }
  [[nodiscard]] std::size_t bytes_of(const Row& row) const noexcept;
  Row make_row(std::size_t port, Time time, std::uint64_t number);
  void insert(const Row& row);
  template <class IsDue>
  void release_while(IsDue is_due);

  const CompiledProgram& program_;
  InputFrame& input_;
  std::vector<Shape> shapes_;  // By port.
  std::uint32_t first_rank_ = UINT32_MAX;
  StoreBudget budget_;  // Its own: these rows are not under Limits::state_bytes.
  Store store_{budget_};
  // A row that is not due is in one of these two. A stream in order needs only the queue.
  Queue in_order_;
  std::vector<Row> heap_;
  Queue due_;
  std::size_t bytes_ = 0;  // Of the rows that are not due, which batches do not affect.
  std::uint64_t next_restored_ = Skip::kFirstRestoredRow;
};

}  // namespace weir
