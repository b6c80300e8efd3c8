#pragma once

// What sources hand on: some rows as columns, and the records that they were read from.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/bookmark.hpp"
#include "io/buffer.hpp"
#include "weir/batch.hpp"

namespace weir::io {

/// An input that rows come from. It lives as long as the source that reads it.
struct Origin {
  std::string name;
  std::string heading;     ///< What goes above its records for them to be read again.
  std::string dialect;     ///< Equal for inputs whose records can share a file.
  std::size_t number = 0;  ///< Its place among the inputs of a run.
  std::size_t port = 0;    ///< That which it was given for, or else the first.
  std::size_t rank = 0;    ///< Of rows with equal times, that of the lower rank goes first.
};

/// Where a record is in its block's text.
struct Extent {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

/// A line of an input.
struct Place {
  const Origin* origin = nullptr;
  std::uint64_t line = 0;

  /// "trades.csv, line 7".
  [[nodiscard]] std::string text() const;
};

/// A part of a block's text that is lines of one input. It lasts until the next passage.
struct Passage {
  std::uint32_t offset = 0;
  Place start;
};

/// Why a record gave no results.
enum class Reject : std::uint8_t { kLate, kMissingKey, kMissingTime, kMalformed, kOverlap };
inline constexpr std::size_t kRejectKinds = 5;

struct Rejected {
  Extent record;
  Reject reason;
};

/// One column's cells, in the array that suits its kind. A column that is not read has none.
struct ColumnRows {
  std::vector<double> numbers;
  std::vector<std::int64_t> integers;
  std::vector<std::string_view> texts;
  std::vector<std::uint8_t> present;  ///< Rows past its end are present.

  [[nodiscard]] bool has(std::size_t row) const noexcept {
    return row >= present.size() || present[row] != 0;
  }
  /// For the last cell, which is that of `row`.
  void set_missing(std::size_t row) {
    present.resize(row, 1);
    present.push_back(0);
  }
};

struct PortRows {
  std::vector<Time> times;
  std::vector<Extent> records;
  std::vector<ColumnRows> columns;
  std::vector<ColumnView> views;

  /// Equal for rows whose cells in these columns are equal as keys are.
  [[nodiscard]] std::uint64_t hash_key(std::size_t row,
                                       std::span<const std::size_t> key) const noexcept;
  /// Of the time and all cells. It is stored, so it must never change.
  [[nodiscard]] std::uint64_t hash_row(std::size_t row) const noexcept;
};

/// Rows that follow one another in the stream and go to one port.
struct Stretch {
  std::size_t port = 0;
  std::size_t first = 0;  ///< Among that port's rows.
  std::size_t count = 0;
};

/// How far one input has been read.
struct InputPosition {
  const Origin* origin = nullptr;
  Bookmark end;
  bool at_end = false;
};

/// How much of a sort's output has been handed on. Its inputs stay where they were until all has.
struct SortPosition {
  std::uint64_t records = 0;
  std::uint64_t digest = 0;  ///< The sum of their rows' hashes.
};

/// Reuse one to keep its memory.
struct RowBlock {
  std::vector<PortRows> ports;
  std::vector<Stretch> stretches;  ///< All the rows, in order. Their records' offsets rise.
  std::vector<Rejected> rejected;  ///< The records that are not among them, in order.
  std::string first_malformed;     ///< The place and cause of the first that is kMalformed.

  Buffer text;
  std::vector<Passage> passages;
  std::deque<std::string> respelt;  ///< The text of cells that are not as `text` has them.
  std::uint64_t stored_bytes = 0;   ///< About how much of the inputs it took, compressed or not.
  bool is_premature = false;        ///< An input that will grow may yet have rows before these.
  bool is_live = false;             ///< Its rows cannot be read again, as a pipe's cannot.

  // These three are set only for a run that keeps state.
  std::vector<InputPosition> positions;  ///< Of the inputs that have moved, after these rows.
  SortPosition sorted;
  std::optional<BookmarkHasher> hasher;  ///< At the start of `text`, if that is all of one input.

  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] Batch batch(const Stretch& stretch) const {
    const PortRows& rows = ports[stretch.port];
    return Batch(rows.times, rows.views, static_cast<Port>(stretch.port))
        .slice(stretch.first, stretch.count);
  }
  /// The row that has so many before it in the block, as a stretch of one; if there is such a row.
  [[nodiscard]] std::optional<Stretch> find_row(std::size_t index) const noexcept;
  [[nodiscard]] Extent record_of(const Stretch& row) const noexcept {
    return ports[row.port].records[row.first];
  }
  [[nodiscard]] std::string_view text_of(Extent record) const noexcept {
    return text.view().substr(record.offset, record.size);
  }
  [[nodiscard]] const Origin& origin_of(Extent record) const noexcept;
  /// "trades.csv, line 7". It counts lines; for many records, use a PlaceCursor.
  [[nodiscard]] std::string place(Extent record) const;

  // Filling a block: clear(), add to it, and then make_views().

  void clear() noexcept;
  [[nodiscard]] Extent add_record(std::string_view record, Place place);
  /// Adds a row's time and record, and returns where its cells are to be added.
  PortRows& add_row(std::size_t port, std::size_t width, Time time, Extent record);
  /// Copies one of `from`, with its cells.
  void copy_row(std::size_t port, const PortRows& from, std::size_t row, Extent record);
  /// A copy that lasts as long as the rows do.
  [[nodiscard]] std::string_view keep(std::string_view cell);
  void make_views();

  /// Forgets all that follows so many rows, and puts `rejected` back in order.
  void end_after(std::size_t rows);
};

/// Finds the places of a block's records, whose offsets must not fall from call to call.
class PlaceCursor {
 public:
  explicit PlaceCursor(const RowBlock& block) noexcept : block_(&block) {}

  [[nodiscard]] const Origin& origin_of(Extent record) noexcept {
    const std::vector<Passage>& passages = block_->passages;
    for (; next_ < passages.size() && passages[next_].offset <= record.offset; ++next_) {
      counted_ = passages[next_];
    }
    return *counted_.start.origin;
  }
  [[nodiscard]] Place place_of(Extent record) noexcept;

 private:
  const RowBlock* block_;
  std::size_t next_ = 0;  // The first passage that has not been reached.
  Passage counted_;       // Lines have been counted up to here.
};

}  // namespace weir::io
