#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "bindings/python/sources.hpp"
#include "bindings/python/table.hpp"
#include "weir/engine.hpp"

namespace weir::python {

/// A port's number, its times and its columns. A null column is missing in every row.
using Input = std::tuple<std::size_t, IntegerSource*, std::vector<Source*>>;

/// An Engine that can tell which row of which input it has skipped.
class FedEngine : public Engine {
 public:
  FedEngine(const Program& program, const Schema& schema, const EngineOptions& options)
      : Engine(program, schema, options), rows_wait_(options.lateness.has_value()) {}

  /// Pushes all rows, merged by time; equal times go by rank(). With `is_all`, a finish() follows.
  /// If the run ends with an error, `table` has the results of the rows before it.
  void feed(const std::vector<Input>& inputs, bool is_all, Table& table);
  /// An advance(), or without a time a finish(). It fails as feed() does.
  void advance_to(std::optional<Time> time, Table& table);
  void restore_from(std::string_view state, bool may_start_afresh);

 private:
  bool rows_wait_;
  std::uint64_t pushed_ = 0;  // The next row's number in a Skip.
};

}  // namespace weir::python
