#include "operators/engine/waiting_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>

#include "operators/base/errors.hpp"

namespace weir {
namespace {

/// The columns of a port that are read, under names that tell them apart.
std::vector<Column> kept_columns(const CompiledProgram& program, std::size_t port) {
  const std::vector<StreamColumn>& all = program.plan.inputs[port].columns;
  const std::vector<std::string> names = stored_names(all);
  const bool scalar = !is_vector(program.program.inputs()[port]);
  std::vector<Column> kept;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!scalar && !program.ports[port].uses[i].read) continue;
    const bool shared = std::ranges::count(names, names[i]) > 1;
    kept.push_back({shared ? fmt::format("{} #{}", names[i], i + 1) : names[i], all[i].kind});
  }
  return kept;
}

/// A column that the program reads, and its place among those of the stored rows.
struct KeptColumn {
  /// Nothing if the row has no value that fits. Long text refers to the row.
  [[nodiscard]] std::optional<Cell> cell_in(const StoredRows::Row& row) const noexcept {
    if (!place || row.values[*place].missing()) return std::nullopt;
    const Value& value = row.values[*place];
    Cell cell = cell_of_value(value);
    if (value.kind() != kind && !convert_cell(cell, value.kind(), kind)) return std::nullopt;
    return cell;
  }

  std::string name;
  Kind kind;
  std::optional<std::size_t> place;
};

/// By stored port; nothing for one that takes no rows any more.
std::vector<std::optional<std::vector<KeptColumn>>> match_columns(const CompiledProgram& program,
                                                                  const StoredRows& stored) {
  std::vector<std::optional<std::vector<KeptColumn>>> ports(stored.ports.size());
  for (std::size_t port = 0; port < std::min(ports.size(), program.ports.size()); ++port) {
    if (program.ports[port].columns.empty()) continue;
    std::vector<KeptColumn>& matched = ports[port].emplace();
    for (const Column& column : kept_columns(program, port)) {
      const auto found = std::ranges::find(stored.ports[port], column.name, &Column::name);
      matched.push_back({column.name, column.kind, std::nullopt});
      if (found != stored.ports[port].end())
        matched.back().place = found - stored.ports[port].begin();
    }
  }
  return ports;
}

}  // namespace

void WaitingRows::Queue::push(const Row& row) {
  if (first_ != 0 && first_ >= size()) {
    rows_.erase(rows_.begin(), rows_.begin() + static_cast<std::ptrdiff_t>(first_));
    first_ = 0;
  }
  rows_.push_back(row);
}

WaitingRows::WaitingRows(const CompiledProgram& program, InputFrame& input)
    : program_(program), input_(input), budget_{.limits = {.state_bytes = SIZE_MAX}} {
  for (std::size_t port = 0; port < input.ports.size(); ++port) {
    std::vector<InputFrame::Column> read;
    std::ranges::copy_if(input.ports[port].columns, std::back_inserter(read),
                         &InputFrame::Column::read);
    const auto rank = static_cast<std::uint32_t>(program.ports[port].rank);
    if (!input.ports[port].columns.empty()) first_rank_ = std::min(first_rank_, rank);
    shapes_.push_back({read, rank, Store::block_bytes(read.size() * (sizeof(Cell) + 1)),
                       std::ranges::count(read, Kind::kText, &InputFrame::Column::kind) != 0});
  }
}

std::size_t WaitingRows::bytes_of(const Row& row) const noexcept {
  const Shape& shape = shapes_[row.port];
  std::size_t bytes = sizeof(Row) + shape.record_bytes;
  for (std::size_t i = 0; shape.has_text && i < shape.columns.size(); ++i) {
    if (shape.columns[i].kind == Kind::kText && is_long_text(row.record[i]))
      bytes += long_text_bytes(row.record[i]);
  }
  return bytes;
}

WaitingRows::Row WaitingRows::make_row(std::size_t port, Time time, std::uint64_t number) {
  const Shape& shape = shapes_[port];
  return {time, shape.rank, static_cast<std::uint32_t>(port), number,
          reinterpret_cast<Cell*>(store_.allocate(shape.record_bytes))};
}

void WaitingRows::add(std::size_t port, std::size_t row, std::uint64_t number) {
  const Row added = make_row(port, int_of(input_.times[row]), number);
  Cell* cell = added.record;
  std::uint8_t* present = presence(added);
  for (const InputFrame::Column& column : shapes_[port].columns) {
    const bool has = column.present->test(row);
    *present++ = has ? 1 : 0;
    *cell = has ? column.cells[row] : 0;
    if (column.kind == Kind::kText) *cell = store_.keep_text(*cell);
    ++cell;
  }
  if (const std::size_t limit = program_.limits().waiting_bytes; bytes_ + bytes_of(added) > limit)
    throw limit_error("too many rows wait for the lateness to pass", "waiting_bytes", limit);
  insert(added);
}

void WaitingRows::insert(const Row& row) {
  if (in_order_.size() == 0 || runs_before(in_order_.rows().back(), row)) {
    in_order_.push(row);
  } else {
    heap_.push_back(row);
    std::ranges::push_heap(heap_, [](const Row& a, const Row& b) { return runs_before(b, a); });
  }
  bytes_ += bytes_of(row);
}

template <class IsDue>
void WaitingRows::release_while(IsDue is_due) {
  while (in_order_.size() + heap_.size() != 0) {
    const bool from_heap = in_order_.size() == 0 ||
                           (!heap_.empty() && runs_before(heap_.front(), in_order_.rows().front()));
    const Row row = from_heap ? heap_.front() : in_order_.rows().front();
    if (!is_due(row)) return;
    due_.push(row);
    bytes_ -= bytes_of(row);
    if (from_heap) {
      std::ranges::pop_heap(heap_, [](const Row& a, const Row& b) { return runs_before(b, a); });
      heap_.pop_back();
    } else {
      in_order_.pop();
    }
  }
}

void WaitingRows::release_to(Time floor) {
  // A row at the floor is not late yet, and would come before those of a higher rank.
  release_while([&](const Row& row) {
    return row.time < floor || (row.time == floor && row.rank == first_rank_);
  });
}

void WaitingRows::release_all() {
  release_while([](const Row&) { return true; });
}

WaitingRows::Row WaitingRows::take(std::size_t row) noexcept {
  const Row taken = due_.pop();
  const Shape& shape = shapes_[taken.port];
  input_.ports[taken.port].mask->set(row);
  input_.times[row] = to_cell(taken.time);
  const Cell* cell = taken.record;
  const std::uint8_t* present = presence(taken);
  for (const InputFrame::Column& column : shape.columns) {
    if (*present++ != 0 && column.present != nullptr) column.present->set(row);
    if (column.cells != nullptr) column.cells[row] = *cell;
    if (column.kind == Kind::kText) store_.drop_text(*cell);
    ++cell;
  }
  store_.free(taken.record, shape.record_bytes);
  return taken;
}

StoredRows WaitingRows::save() const {
  StoredRows stored;
  if (size() == 0) return stored;
  for (std::size_t port = 0; port < shapes_.size(); ++port)
    stored.ports.push_back(kept_columns(program_, port));

  std::vector<Row> rows = heap_;
  std::ranges::copy(in_order_.rows(), std::back_inserter(rows));
  std::ranges::sort(rows, runs_before);
  rows.insert(rows.begin(), due_.rows().begin(), due_.rows().end());
  for (const Row& row : rows) {
    std::vector<Value> values;
    values.reserve(stored.ports[row.port].size());
    for (const Column& column : stored.ports[row.port]) {
      const std::size_t i = values.size();
      values.push_back(presence(row)[i] != 0 ? value_of_cell(row.record[i], column.kind)
                                             : Value(std::nullopt));
    }
    stored.rows.push_back({row.port, row.time, stored.rows.size() < due(), std::move(values)});
  }
  return stored;
}

void WaitingRows::restore(const StoredRows& stored) {
  const auto ports = match_columns(program_, stored);
  for (const StoredRows::Row& row : stored.rows) {
    const auto& columns = ports[row.port];
    if (!columns) continue;
    const Row added = make_row(row.port, row.time, next_restored_++);
    for (std::size_t i = 0; i < columns->size(); ++i) {
      const KeptColumn& column = (*columns)[i];
      const std::optional<Cell> cell = column.cell_in(row);
      presence(added)[i] = cell ? 1 : 0;
      added.record[i] = cell.value_or(0);
      if (column.kind == Kind::kText) added.record[i] = store_.keep_text(added.record[i]);
    }
    row.due ? due_.push(added) : insert(added);
  }
}

std::vector<std::string> WaitingRows::changes(const CompiledProgram& program,
                                              const StoredRows& stored, OnChange on_change) {
  const auto ports = match_columns(program, stored);
  std::set<std::string> lines;
  for (const StoredRows::Row& row : stored.rows) {
    const auto& columns = ports[row.port];
    if (!columns) {
      lines.insert(fmt::format("rows wait on input i{}, which is gone", row.port + 1));
      continue;
    }
    for (const KeptColumn& column : *columns) {
      if (column.cell_in(row) || (column.place && row.values[*column.place].missing())) continue;
      lines.insert(fmt::format("rows that wait on input i{} {} the column {}", row.port + 1,
                               column.place ? "have another kind in" : "were stored without",
                               column.name));
    }
  }
  if (lines.empty() || on_change == OnChange::kStartAfresh) return {lines.begin(), lines.end()};
  throw Error(ErrorCode::kChanged,
              "the stored state does not fit the program:\n  " + *lines.begin());
}

}  // namespace weir
