#pragma once

// What goes to C.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "weir.h"
#include "weir/results.hpp"
#include "weir/runtime.hpp"

namespace weir::c {

/// What weir_list_free() frees.
class List : public weir_list {
 public:
  explicit List(std::vector<std::string> strings);
  explicit List(std::span<const std::string> strings)
      : List(std::vector(strings.begin(), strings.end())) {}
  List(const List&) = delete;
  List& operator=(const List&) = delete;

 private:
  std::vector<std::string> strings_;
  std::vector<weir_text> texts_;
};

/// Describes Outputs, which must outlive it.
class OutputViews {
 public:
  explicit OutputViews(std::span<const Output> outputs);
  OutputViews(const OutputViews&) = delete;
  OutputViews& operator=(const OutputViews&) = delete;

  [[nodiscard]] std::span<const weir_output> all() const noexcept { return outputs_; }

 private:
  std::vector<std::vector<weir_column>> columns_;
  std::vector<weir_output> outputs_;
};

/// Sorts Results into a batch for each output. It keeps its memory from one to the next.
class ResultViewer {
 public:
  /// Valid until the next call, and while `results` is.
  const weir_results* view(const Results& results, std::span<const weir_output> outputs);

 private:
  struct Values {
    std::vector<double> numbers;
    std::vector<std::int64_t> integers;
    std::vector<weir_text> texts;
    std::vector<std::uint8_t> present;
  };
  struct Table {
    std::vector<Results::Row> rows;  // Only if there are several outputs.
    std::vector<Time> times;
    std::vector<Values> values;
    std::vector<weir_array> arrays;
  };

  template <class Rows>
  static weir_batch batch_of(const Rows& rows, const weir_output& output, Table& table);

  std::vector<Table> tables_;
  std::vector<weir_batch> batches_;
  std::vector<std::size_t> batch_of_row_;
  std::vector<weir_skip> skipped_;
  weir_results results_{};
};

/// Fills as much of `counters` as its size allows; what a newer caller has besides is zero.
void write_counters(const Counters& rows, const SnapshotCounters& snapshots,
                    weir_counters* counters);

}  // namespace weir::c
