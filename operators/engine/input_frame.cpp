#include "operators/engine/input_frame.hpp"

#include <algorithm>

namespace weir {

bool convert_cell(Cell& cell, Kind from, Kind to) noexcept {
  if (from == Kind::kText || to == Kind::kText) return false;
  const double number = number_of(cell, from);
  if (!(number >= -0x1p63 && number < 0x1p63)) return false;
  const auto integer = static_cast<std::int64_t>(number);
  const bool exact =
      to == Kind::kNumber ? integer == int_of(cell) : static_cast<double>(integer) == number;
  cell = to == Kind::kNumber ? number : to_cell(integer);
  return exact;
}

InputFrame::InputFrame(const CompiledProgram& program, Frame& first, bool whole_columns)
    : frame(first) {
  const Plan& plan = program.plan;
  const auto mask = [&](ValueId id, bool needed) {
    const bool spare = needed && plan.at(id) == kNoRegister;
    return spare ? &spare_masks_.emplace_back() : frame.mask(plan.at(id));
  };
  const auto cells = [&](ValueId id, bool needed) {
    const bool spare = needed && plan.at(id) == kNoRegister;
    return spare ? spare_columns_.emplace_back().cells : frame.column(plan.at(id));
  };

  ValueId time = kNone;
  for (std::size_t index = 0; index < program.ports.size(); ++index) {
    const Stream& stream = plan.inputs[index];
    const CompiledProgram::InputPort& planned = program.ports[index];
    const bool scalar = !is_vector(program.program.inputs()[index]);
    Port& port = ports.emplace_back(Port{mask(stream.mask, true), scalar, planned.order});
    for (std::size_t i = 0; i < stream.columns.size(); ++i) {
      const StreamColumn& given = stream.columns[i];
      const ColumnUse use = planned.uses[i];
      const bool read = use.read || scalar;
      const bool whole = use.key || (read && whole_columns);
      const Column& column = port.columns.emplace_back(Column{
          given.kind, read, cells(given.value, whole), mask(given.present, whole || scalar)});
      if (!use.key) continue;
      port.key.push_back({column.cells, column.kind});
      port.key_present.push_back(column.present);
      port.key_salt = hash_pair(port.key_salt, static_cast<std::uint64_t>(column.kind) + 1);
    }
    if (stream.time != kNone) time = stream.time;
  }
  times = cells(time, true);
  expiry_times = cells(program.highest_time(), false);
  const Stream& advance = program.advance();
  advances = mask(advance.mask, false);
  if (!advance.silent()) horizons = cells(advance.columns.front().value, false);
}

void InputFrame::silence(const Port* except) noexcept {
  if (advances != nullptr) advances->clear();
  for (const Port& port : ports) {
    if (&port == except) continue;
    port.mask->clear();
    for (const Column& column : port.columns) {
      if (column.present != nullptr) column.present->clear();
      if (column.cells != nullptr && column.kind == Kind::kText)
        std::fill_n(column.cells, frame.rows, 0.0);
    }
  }
}

}  // namespace weir
