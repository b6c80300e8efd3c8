#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bindings/flink/native/page.hpp"
#include "weir/engine.hpp"

namespace weir::flink {

/// Rows as RowBatch.java lays them out. `cells` has `capacity` times, then as many cells for each
/// column, and `present` as many bytes for each column. A text cell is an offset above a length.
struct RowBatch {
  std::size_t rows;
  std::size_t capacity;
  const std::int64_t* cells;
  const std::uint8_t* present;
  const char* text;
};

/// One subtask's Engine, as Shard.java sees it. What that reads, it reads from page().
class Shard {
 public:
  /// Throws an Error if the program cannot run here, or cannot be split by key.
  Shard(std::string_view json, const Schema& schema);

  [[nodiscard]] Engine& engine() noexcept { return engine_; }
  [[nodiscard]] Page& page() noexcept { return page_; }

  void push(const RowBatch& batch);
  /// Keeps a group of keys until restore().
  void stage(std::string group) { staged_.push_back(std::move(group)); }

  // Each of these fills the page.

  /// A row for each operator that starts afresh.
  void restore(OnChange on_change);
  /// As many of the last results as fill a page, from `first`.
  void list_results(std::size_t first);
  /// The last batch's skipped rows: the place in it, and the reason as Counters names it.
  void list_skipped();
  /// One row: the keys, and the bytes of state.
  void list_counters();
  /// A row of the key's columns, a row of the columns that are read, and for each output a row of
  /// its operator, its port, whether it has booleans, and each column's name, Kind and is_time.
  void describe();

 private:
  Engine engine_;
  std::vector<Column> columns_;
  std::vector<ColumnView> views_;
  std::vector<std::vector<std::string_view>> texts_;  // By column.
  std::vector<Value> row_;
  std::vector<std::string> staged_;
  Page page_;
  std::uint64_t rows_pushed_ = 0;
  std::uint64_t batch_start_ = 0;  // The number of the last batch's first row.
};

}  // namespace weir::flink
