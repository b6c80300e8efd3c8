#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/io/buffer.hpp"
#include "tools/read/layout.hpp"
#include "tools/read/options.hpp"
#include "tools/read/syntax.hpp"
#include "weir/batch.hpp"

namespace weir::tools {

struct PortRows;

/// Finds the rows that reach back into the time that restored state already covers. Threads share
/// it.
class Overlap {
 public:
  /// No row after `end` does. If `skips`, such rows are skipped; otherwise the first ends the run.
  Overlap(Time end, bool skips) : end_(end), skips_(skips) {}
  virtual ~Overlap() = default;

  [[nodiscard]] bool skips() const noexcept { return skips_; }
  /// The row's cells are the last in `rows`.
  [[nodiscard]] bool covers(Time time, std::size_t port, const PortRows& rows) const {
    return (time < end_ || (time == end_ && skips_)) && look_up(time, port, rows);
  }
  /// Why the run ends at a row of that time, and what to do.
  [[nodiscard]] virtual std::string explain(Time time) const = 0;

 private:
  [[nodiscard]] virtual bool look_up(Time time, std::size_t port, const PortRows& rows) const = 0;

  Time end_;
  bool skips_;
};

/// All that is needed to parse one input's blocks. It does not change, so threads share it.
struct Binding {
  std::string name;
  Syntax syntax;
  Layout layout;
  ReadOptions options;
  /// Which of a Record's cells is the time, and which is each column of its port.
  std::size_t time_field = 0;
  std::vector<std::size_t> fields;
  std::optional<std::size_t> day_field;  ///< If the time's own cell has only the time of day.
  std::shared_ptr<const Overlap> overlap;
};

/// Where a record is in its block's text.
struct Extent {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

/// Why a record gave no results.
enum class Reject : std::uint8_t { kLate, kMissingKey, kMissingTime, kMalformed, kOverlap };
inline constexpr std::size_t kRejectKinds = 5;

struct Rejected {
  Extent record;
  Reject reason;
};

/// One column's cells, in whichever array suits its Form.
struct ColumnRows {
  std::vector<double> numbers;
  std::vector<std::int64_t> integers;
  std::vector<std::string_view> texts;
  std::vector<std::uint8_t> present;  ///< Empty if all are.
};

struct PortRows {
  std::vector<Time> times;
  std::vector<Extent> records;
  std::vector<ColumnRows> columns;
  std::vector<ColumnView> views;
};

/// Rows that follow one another in the input and go to one port.
struct Stretch {
  std::size_t port = 0;
  std::size_t first = 0;  ///< Among that port's rows.
  std::size_t count = 0;
};

/// Some whole records of an input, and the rows that they hold. Reuse one to keep its memory.
struct Block {
  // Set by Reader::take().
  std::shared_ptr<const Binding> binding;
  Buffer text;
  std::uint64_t first_line = 0;
  std::uint64_t stored_bytes = 0;  ///< About how much of the input it took, compressed or not.

  // Set by parse().
  std::vector<PortRows> ports;
  std::vector<Stretch> stretches;   ///< All the rows, in order.
  std::vector<Rejected> rejected;   ///< The records that are not among them, in order.
  std::string first_malformed;      ///< The place and cause of the first that is kMalformed.
  std::string fault;                ///< If not empty, why the run must stop after these rows.
  std::deque<std::string> respelt;  ///< The text of cells that are not as `text` has them.

  [[nodiscard]] Batch batch(const Stretch& stretch) const {
    const PortRows& rows = ports[stretch.port];
    return Batch(rows.times, rows.views, static_cast<Port>(stretch.port))
        .slice(stretch.first, stretch.count);
  }

  /// Points each port's views at its columns, once they are filled.
  void make_views();

  /// Of the row that has so many before it in the block, if there is one.
  [[nodiscard]] std::optional<Extent> record_of(std::size_t row) const;

  /// Puts `rejected` back in order, and forgets those beyond where the run got to.
  void end_after(std::size_t rows);

  /// "trades.csv, line 7". It counts lines, so it is not for every row.
  [[nodiscard]] std::string place(Extent record) const;
};

/// Turns the block's text into rows. Blocks may be parsed on several threads at once.
void parse(Block& block);

}  // namespace weir::tools
