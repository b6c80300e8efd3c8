#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "bindings/python/array.hpp"
#include "weir/results.hpp"

namespace weir::python {

/// One column of the results of all outputs.
class TableColumn {
 public:
  /// For each output, which of its columns this is, if any.
  using Places = std::vector<std::optional<std::size_t>>;

  TableColumn(Kind kind, Places places) : kind_(kind), places_(std::move(places)) {}
  void add(const Results& results);

  /// Doubles, with NaN where missing; int64s; or for text, int64 indices of `labels` and else -1.
  Array cells;
  /// For int64s, a byte a row.
  Array present;
  std::deque<std::string> labels;

 private:
  std::int64_t code_of(std::string_view text);

  Kind kind_;
  Places places_;
  std::unordered_map<std::string_view, std::int64_t> codes_;  // Views of `labels`.
};

/// What several pushes gave, in whole columns.
struct Table {
  using Layout = std::vector<std::pair<Kind, TableColumn::Places>>;

  /// Without `with_origin`, `times` and `outputs` stay empty.
  Table(const Layout& layout, bool with_origin, std::size_t expected_rows);
  Table(const Table&) = delete;

  void add(const Results& results);
  void skip(std::size_t port, std::size_t row, SkipReason reason);

  std::deque<TableColumn> columns;
  Array times;                      ///< An int64 a row.
  Array outputs;                    ///< A uint32 a row.
  Array skipped;                    ///< Three int64s each: port, row and reason.
  std::size_t skipped_earlier = 0;  ///< Rows of earlier calls, which waited and then were late.

 private:
  bool with_origin_;
};

}  // namespace weir::python
