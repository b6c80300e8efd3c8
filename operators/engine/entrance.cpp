#include "operators/engine/entrance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "operators/kernels/vector_moves.hpp"
#include "operators/windows/bar_grid.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

/// A number or an integer as the other of the two, if that loses nothing.
bool convert(Cell& cell, Kind from, Kind to) noexcept {
  if (from == Kind::kText || to == Kind::kText) return false;
  const double number = number_of(cell, from);
  if (!(number >= -0x1p63 && number < 0x1p63)) return false;
  const auto integer = static_cast<std::int64_t>(number);
  const bool exact =
      to == Kind::kNumber ? integer == int_of(cell) : static_cast<double>(integer) == number;
  cell = to == Kind::kNumber ? number : to_cell(integer);
  return exact;
}

}  // namespace

/// Sees inside a Batch.
class BatchReader {
 public:
  explicit BatchReader(const Batch& batch) noexcept : batch_(batch) {}

  void check() const {
    const std::size_t rows = batch_.times_.size();
    if (rows == 0 ? !batch_.row_major_.empty() : batch_.row_major_.size() % rows != 0) {
      throw Error(ErrorCode::kUsage, fmt::format("a batch has {} times, but {} numbers", rows,
                                                 batch_.row_major_.size()));
    }
    for (std::size_t i = 0; i < batch_.columns_.size(); ++i) {
      const ColumnView& view = batch_.columns_[i];
      const std::size_t values = view.values_ == nullptr ? rows : view.size_;
      const std::size_t flags = view.present_.empty() ? rows : view.present_.size();
      if (values == rows && flags == rows) continue;
      throw Error(ErrorCode::kUsage, fmt::format("a batch has {} times, but {} values in column {}",
                                                 rows, values != rows ? values : flags, i));
    }
  }

  [[nodiscard]] Port port() const noexcept { return batch_.port_; }
  [[nodiscard]] const Time* times() const noexcept { return batch_.times_.data() + batch_.begin_; }
  [[nodiscard]] std::size_t width() const noexcept {
    return batch_.columns_.empty() ? batch_.row_major_.size() / batch_.times_.size()
                                   : batch_.columns_.size();
  }

  [[nodiscard]] Value first_value(std::size_t column) const noexcept {
    const std::size_t row = batch_.begin_;
    if (batch_.columns_.empty()) return batch_.row_major_[row * width() + column];
    const ColumnView& view = batch_.columns_[column];
    if (view.values_ == nullptr || (!view.present_.empty() && view.present_[row] == 0))
      return std::nullopt;
    if (view.kind_ == Kind::kText) return static_cast<const std::string_view*>(view.values_)[row];
    if (view.kind_ == Kind::kInt64) return static_cast<const std::int64_t*>(view.values_)[row];
    return static_cast<const double*>(view.values_)[row];
  }

  /// Adds `rows` of a column, from row `first` on, which may be past the end.
  void read_ahead(std::size_t column, std::size_t width, std::size_t first, std::size_t rows,
                  ReadAhead& ahead) const noexcept {
    const bool row_major = batch_.columns_.empty();
    const void* values = row_major ? batch_.row_major_.data() : batch_.columns_[column].values_;
    const std::size_t bytes = row_major ? width * sizeof(Cell)
                              : batch_.columns_[column].kind_ == Kind::kText
                                  ? sizeof(std::string_view)
                                  : sizeof(Cell);
    if (values != nullptr) ahead.add(values, (batch_.begin_ + first) * bytes, rows * bytes);
  }
  [[nodiscard]] bool is_row_major() const noexcept { return batch_.columns_.empty(); }

  /// Returns false if the column is of another kind. Either destination may be null.
  bool copy(std::size_t column, std::size_t width, Kind kind, std::size_t rows, Cell* cells,
            Mask* present) const noexcept {
    if (present != nullptr) present->fill(rows);
    if (batch_.columns_.empty()) {
      const double* numbers = batch_.row_major_.data() + batch_.begin_ * width;
      if (cells != nullptr) vector_moves().pick_column(numbers, width, column, rows, cells);
      return kind == Kind::kNumber;
    }

    const ColumnView& view = batch_.columns_[column];
    if (view.values_ == nullptr) {
      if (present != nullptr) present->clear();
      if (cells != nullptr) std::fill_n(cells, rows, 0.0);
      return true;
    }
    if (view.kind_ != kind) return false;
    if (cells != nullptr && kind == Kind::kText) {
      const auto* texts = static_cast<const std::string_view*>(view.values_) + batch_.begin_;
      for (std::size_t i = 0; i < rows; ++i) {
        cells[i] = view.present_.empty() || view.present_[batch_.begin_ + i] != 0
                       ? text_cell(texts[i])
                       : 0.0;
      }
    } else if (cells != nullptr) {
      std::memcpy(cells, static_cast<const std::byte*>(view.values_) + batch_.begin_ * sizeof(Cell),
                  rows * sizeof(Cell));
    }
    if (present == nullptr || view.present_.empty()) return true;
    const std::uint8_t* flags = view.present_.data() + batch_.begin_;
    if (std::memchr(flags, 0, rows) == nullptr) return true;
    for (std::size_t i = 0; i < rows; ++i) {
      if (flags[i] == 0) present->reset(i);
    }
    return true;
  }

 private:
  const Batch& batch_;
};

Entrance::Entrance(const CompiledProgram& program, Frame& frame, std::optional<Time> lateness)
    : program_(program), frame_(frame), times_(spare_times_.cells), lateness_(lateness) {
  if (lateness && *lateness < 0) throw Error(ErrorCode::kUsage, "the lateness cannot be negative");
  const Plan& plan = program.plan;
  std::size_t masks = 0;
  for (const auto& port : program.ports) masks += 1 + port.columns.size();
  spare_masks_.reserve(masks);
  const auto needed_mask = [&](ValueId id) {
    return plan.at(id) != kNoRegister ? frame.mask(plan.at(id)) : &spare_masks_.emplace_back();
  };

  for (std::size_t index = 0; index < program.ports.size(); ++index) {
    const Stream& stream = plan.inputs[index];
    const CompiledProgram::InputPort& planned = program.ports[index];
    const bool scalar = !is_vector(program.program.inputs()[index]);
    InputPort& port =
        ports_.emplace_back(InputPort{needed_mask(stream.mask), {}, {}, scalar, planned.order});
    for (std::size_t i = 0; i < stream.columns.size(); ++i) {
      const StreamColumn& column = stream.columns[i];
      const ColumnUse use = planned.uses[i];
      Mask* present =
          use.key || scalar ? needed_mask(column.present) : frame.mask(plan.at(column.present));
      port.columns.push_back(
          {column.kind, use.read || scalar, frame.column(plan.at(column.value)), present});
      if (use.key) port.keys.push_back(present);
    }
    if (plan.at(stream.time) != kNoRegister) times_ = frame.column(plan.at(stream.time));
  }
  const Stream& advance = program.advance();
  advances_ = frame.mask(plan.at(advance.mask));
  if (!advance.silent()) horizons_ = frame.column(plan.at(advance.columns.front().value));
  highest_times_ = frame.column(plan.at(program.highest_time()));
  shares_frame_ = ports_.size() > 1 || advances_ != nullptr;
  if (!shares_frame_ && !ports_.empty() && ports_.front().order == KeyOrder::kUnchecked) {
    plain_mask_ = ports_.front().mask;
    plain_columns_ = ports_.front().columns;
    for (Column& column : plain_columns_) {
      if (column.cells == nullptr) column.cells = &spare_cell_;
      if (column.present == nullptr) column.present = &spare_mask_;
    }
    if (!plain_columns_.empty()) plain_width_ = plain_columns_.size();
  }
  if (lateness || highest_times_ != nullptr || advances_ != nullptr) watch_time();
}

void Entrance::watch_time() noexcept {
  watches_time_ = true;
  plain_width_ = kNever;
}

void Entrance::check(const Batch& rows) { BatchReader(rows).check(); }

SingleRow Entrance::first_row(const Batch& rows, std::vector<Value>& values) {
  const BatchReader reader(rows);
  values.clear();
  for (std::size_t i = 0; i < reader.width(); ++i) values.push_back(reader.first_value(i));
  return {reader.port(), *reader.times(), values};
}

void Entrance::silence(const InputPort* except) noexcept {
  if (advances_ != nullptr) advances_->clear();
  for (const InputPort& port : ports_) {
    if (&port == except) continue;
    port.mask->clear();
    for (const Column& column : port.columns) {
      if (column.present != nullptr) column.present->clear();
      if (column.cells != nullptr && column.kind == Kind::kText)
        std::fill_n(column.cells, frame_.rows, 0.0);
    }
  }
}

void Entrance::refuse(SkipReason reason, Chunk& chunk) noexcept {
  silence(nullptr);
  chunk.note().malformed = reason;
  accepted_ += chunk.rows;
}

inline Entrance::InputPort* Entrance::begin(Port port, std::size_t width, std::size_t rows,
                                            Chunk& chunk) {
  chunk.start({accepted_, static_cast<std::uint16_t>(rows)});
  frame_.rows = rows;
  const auto index = static_cast<std::size_t>(port);
  if (index >= ports_.size() || ports_[index].columns.size() != width || width == 0) [[unlikely]] {
    refuse(index >= ports_.size() ? SkipReason::kUnknownPort : SkipReason::kWrongWidth, chunk);
    return nullptr;
  }
  if (shares_frame_) silence(&ports_[index]);
  return &ports_[index];
}

inline void Entrance::admit(InputPort& port, Chunk& chunk) {
  const std::size_t rows = chunk.rows;
  for (const Mask* key : port.keys) {
    if (key->all(rows)) [[likely]]
      continue;
    Mask lacking = *port.mask;
    lacking.remove(*key);
    chunk.note().missing_key.add(lacking, rows);
  }
  if (chunk.troubled) [[unlikely]] {
    chunk.trouble.missing_key.for_each(rows, [&](std::size_t row) {
      port.mask->reset(row);
      frame_.cancel(row);
    });
  }
  if (watches_time_ || port.order != KeyOrder::kUnchecked) check_times(port, chunk);
  accepted_ += chunk.rows;
}

void Entrance::load(const Batch& rows, Chunk& chunk) {
  const BatchReader reader(rows);
  const std::size_t count = std::min(rows.size(), kFrameRows);
  const std::size_t width = reader.width();
  InputPort* port = begin(reader.port(), width, count, chunk);
  if (port == nullptr) return;
  port->mask->fill(count);
  std::memcpy(times_, reader.times(), count * sizeof(Time));
  for (std::size_t i = 0; i < width; ++i) {
    const Column& column = port->columns[i];
    if (column.read && !reader.copy(i, width, column.kind, count, column.cells, column.present)) {
      return refuse(SkipReason::kWrongKind, chunk);
    }
  }
  admit(*port, chunk);
  read_ahead(rows, *port, chunk.rows);
}

void Entrance::read_ahead(const Batch& rows, const InputPort& port, std::size_t loaded) noexcept {
  const BatchReader reader(rows);
  // A caller who has been working through one array is likely to go on.
  const bool goes_on = std::exchange(end_of_loaded_, reader.times() + loaded) == reader.times();
  const std::size_t count = goes_on ? loaded : std::min(rows.size() - loaded, loaded);
  ReadAhead& ahead = frame_.next_input;
  ahead.clear();
  if (count < kFrameRows / 4) return;  // The processor keeps up with those by itself.
  ahead.add(reader.times(), loaded * sizeof(Time), count * sizeof(Time));
  const std::size_t width = port.columns.size();
  if (reader.is_row_major()) return reader.read_ahead(0, width, loaded, count, ahead);
  for (std::size_t i = 0; i < width; ++i) {
    if (port.columns[i].cells != nullptr) reader.read_ahead(i, width, loaded, count, ahead);
  }
}

void Entrance::load_any(const SingleRow& row, Chunk& chunk) {
  InputPort* port = begin(row.port, row.values.size(), 1, chunk);
  if (port == nullptr) return;
  port->mask->words[0] = 1;
  times_[0] = to_cell(row.time);
  const Value* value = row.values.data();
  for (const Column& column : port->columns) {
    const Value& given = *value++;
    if (column.present != nullptr) column.present->words[0] = given.missing() ? 0 : 1;
    Cell cell = 0;
    if (!given.missing()) [[likely]] {
      const Kind kind = given.kind();
      cell = cell_of(given);
      if (kind != column.kind && column.read && !convert(cell, kind, column.kind)) [[unlikely]] {
        return refuse(SkipReason::kWrongKind, chunk);
      }
    }
    if (column.cells != nullptr) column.cells[0] = cell;
  }
  admit(*port, chunk);
}

void Entrance::check_times(InputPort& port, Chunk& chunk) {
  const Mask messages = port.scalar ? *port.columns.front().present : *port.mask;
  for (std::size_t row = 0; row < chunk.rows; ++row) {
    if (!messages.test(row)) continue;
    const Time time = int_of(times_[row]);
    if (time < floor_ || time < port.last || (time == port.last && port.order == KeyOrder::kLater))
        [[unlikely]] {
      chunk.note().late.set(row);
      frame_.cancel(row);
      continue;
    }
    if (port.order != KeyOrder::kUnchecked) port.last = time;
    highest_ = std::max(highest_, time);
    if (highest_times_ != nullptr) highest_times_[row] = to_cell(highest_);
    if (lateness_ && highest_ >= kEarliest + *lateness_ && raise_floor(highest_ - *lateness_)) {
      // The rest of the rows come after the advance, in a chunk of their own.
      frame_.rows = chunk.rows = static_cast<std::uint16_t>(row + 1);
      frame_.cancel_from(row + 1);
      if (chunk.troubled) chunk.trouble.missing_key.keep_first(row + 1);
    }
  }
}

bool Entrance::raise_floor(Time time) {
  if (time <= floor_) return false;
  floor_ = horizon_ = time;
  // Most advances pass the end of no bar, and need not reach the keys.
  if (advances_ == nullptr || time < next_boundary_) return false;
  if (program_.bars_follow_input) {
    next_boundary_ = kLatest;
    for (const auto& grid : program_.grids)
      next_boundary_ = std::min(next_boundary_, grid->around(time).end);
  }
  advances_due_ = 1;
  return true;
}

void Entrance::advance(Time time) {
  watch_time();
  raise_floor(time);
}

void Entrance::finish() {
  if (advances_ == nullptr || highest_ == kEarliest) return;
  for (const auto& grid : program_.grids) floor_ = std::max(floor_, grid->around(highest_).end);
  horizon_ = kLatest;
  // A bar that closes may open one in an operator after it.
  advances_due_ = program_.bars_follow_input ? 1 : program_.grids.size();
}

InputTimes Entrance::times() const {
  InputTimes times{{}, highest_, floor_, horizon_, advances_due_};
  for (const InputPort& port : ports_) times.last.push_back(port.last);
  return times;
}

void Entrance::restore(const InputTimes& times) noexcept {
  if (!program_.heritage->keeps_time()) return;
  for (std::size_t i = 0; i < std::min(ports_.size(), times.last.size()); ++i) {
    if (ports_[i].order != KeyOrder::kUnchecked) ports_[i].last = times.last[i];
  }
  highest_ = times.highest;
  floor_ = times.floor;
  horizon_ = times.horizon;
  advances_due_ = std::min<std::size_t>(times.advances_due, program_.grids.size());
  if (floor_ != kEarliest) watch_time();
}

void Entrance::load_advance(Chunk& chunk) {
  --advances_due_;
  chunk.start({accepted_, 0});
  frame_.rows = 1;
  silence(nullptr);
  advances_->words[0] = 1;
  times_[0] = to_cell(floor_);
  if (horizons_ != nullptr) horizons_[0] = to_cell(horizon_);
  if (highest_times_ != nullptr) highest_times_[0] = to_cell(highest_);
}

}  // namespace weir
