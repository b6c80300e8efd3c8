#pragma once

#include <cstddef>
#include <optional>
#include <tuple>
#include <vector>

#include "bindings/python/sources.hpp"
#include "bindings/python/table.hpp"
#include "weir/engine.hpp"

namespace weir::python {

/// A port's number, its times and its columns. A null column is missing in every row.
using Input = std::tuple<std::size_t, IntegerSource*, std::vector<Source*>>;

/// Pushes all rows, merged by time; of equal times, the later input's go first.
/// If the run ends with an error, `table` has the results of the rows before it.
void feed(Engine& engine, const std::vector<Input>& inputs, Table& table);

/// An advance(), or without a time a finish(). It fails as feed() does.
void advance(Engine& engine, std::optional<Time> time, Table& table);

}  // namespace weir::python
