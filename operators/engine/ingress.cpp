#include "operators/engine/ingress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "operators/engine/key_allowance.hpp"
#include "operators/kernels/vector_math.hpp"
#include "weir/error.hpp"

namespace weir {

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
      if (cells != nullptr) vector_code().pick_column(numbers, width, column, rows, cells);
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

Ingress::Ingress(const CompiledProgram& program, Frame& frame, std::optional<Time> lateness,
                 OnLate on_late)
    : input_(program, frame, lateness.has_value()),
      shares_frame_(input_.ports.size() > 1 || input_.advances != nullptr),
      sequencer_(program, input_, lateness, on_late) {
  // A plain row skips the KeyAllowance, and so its sweep.
  if (shares_frame_ || input_.ports.empty() || KeyedParts::of(program.plan.parts).keys_end) return;
  const InputFrame::Port& port = input_.ports.front();
  if (port.order != KeyOrder::kUnchecked || port.columns.empty()) return;
  plain_mask_ = port.mask;
  plain_columns_ = port.columns;
  plain_width_ = plain_columns_.size();
  for (InputFrame::Column& column : plain_columns_) {
    if (column.cells == nullptr) column.cells = &spare_cell_;
    if (column.present == nullptr) column.present = &spare_mask_;
  }
}

void Ingress::check(const Batch& rows) { BatchReader(rows).check(); }

SingleRow Ingress::first_row(const Batch& rows, std::vector<Value>& values) {
  const BatchReader reader(rows);
  values.clear();
  for (std::size_t i = 0; i < reader.width(); ++i) values.push_back(reader.first_value(i));
  return {reader.port(), *reader.times(), values};
}

std::size_t Ingress::refuse(SkipReason reason, InputChunk& chunk) noexcept {
  input_.silence(nullptr);
  chunk.note().malformed = reason;
  accepted_ += chunk.rows;
  return chunk.rows;
}

inline const InputFrame::Port* Ingress::begin(Port port, std::size_t width, std::size_t rows,
                                              InputChunk& chunk) {
  chunk.start({accepted_, static_cast<std::uint16_t>(rows)});
  chunk.numbers = nullptr;
  input_.frame.rows = rows;
  const auto index = static_cast<std::size_t>(port);
  const bool known = index < input_.ports.size();
  if (!known || input_.ports[index].columns.size() != width || width == 0) [[unlikely]] {
    refuse(known ? SkipReason::kWrongWidth : SkipReason::kUnknownPort, chunk);
    return nullptr;
  }
  if (shares_frame_) input_.silence(&input_.ports[index]);
  return &input_.ports[index];
}

inline std::size_t Ingress::admit(Port index, InputChunk& chunk) {
  const InputFrame::Port& port = input_.ports[static_cast<std::size_t>(index)];
  std::size_t rows = chunk.rows;
  for (const Mask* key : port.key_present) {
    if (key->all(rows)) [[likely]]
      continue;
    Mask lacking = *port.mask;
    lacking.remove(*key);
    chunk.note().missing_key.add(lacking, rows);
  }
  if (chunk.has_faults) [[unlikely]] {
    chunk.faults.missing_key.for_each(rows, [&](std::size_t row) {
      port.mask->reset(row);
      input_.frame.cancel(row);
    });
  }
  if (sequencer_.watches_time() || port.order != KeyOrder::kUnchecked)
    rows = sequencer_.admit(static_cast<std::size_t>(index), chunk);
  accepted_ += rows;
  return rows;
}

std::size_t Ingress::load(const Batch& rows, InputChunk& chunk) {
  const BatchReader reader(rows);
  const std::size_t count = std::min(rows.size(), kFrameRows);
  const std::size_t width = reader.width();
  const InputFrame::Port* port = begin(reader.port(), width, count, chunk);
  if (port == nullptr) return count;
  port->mask->fill(count);
  std::memcpy(input_.times, reader.times(), count * sizeof(Time));
  for (std::size_t i = 0; i < width; ++i) {
    const InputFrame::Column& column = port->columns[i];
    if (column.read && !reader.copy(i, width, column.kind, count, column.cells, column.present)) {
      return refuse(SkipReason::kWrongKind, chunk);
    }
  }
  const std::size_t taken = admit(reader.port(), chunk);
  read_ahead(rows, *port, taken);
  return taken;
}

void Ingress::read_ahead(const Batch& rows, const InputFrame::Port& port,
                         std::size_t loaded) noexcept {
  const BatchReader reader(rows);
  // A caller who has been working through one array is likely to go on.
  const bool goes_on = std::exchange(end_of_loaded_, reader.times() + loaded) == reader.times();
  const std::size_t count = goes_on ? loaded : std::min(rows.size() - loaded, loaded);
  ReadAhead& ahead = input_.frame.next_input;
  ahead.clear();
  if (count < kFrameRows / 4) return;  // The processor keeps up with those by itself.
  ahead.add(reader.times(), loaded * sizeof(Time), count * sizeof(Time));
  const std::size_t width = port.columns.size();
  if (reader.is_row_major()) return reader.read_ahead(0, width, loaded, count, ahead);
  for (std::size_t i = 0; i < width; ++i) {
    if (port.columns[i].cells != nullptr) reader.read_ahead(i, width, loaded, count, ahead);
  }
}

std::size_t Ingress::load_any(const SingleRow& row, InputChunk& chunk) {
  const InputFrame::Port* port = begin(row.port, row.values.size(), 1, chunk);
  if (port == nullptr) return 1;
  port->mask->words[0] = 1;
  input_.times[0] = to_cell(row.time);
  const Value* value = row.values.data();
  for (const InputFrame::Column& column : port->columns) {
    const Value& given = *value++;
    if (column.present != nullptr) column.present->words[0] = given.missing() ? 0 : 1;
    Cell cell = 0;
    if (!given.missing()) [[likely]] {
      const Kind kind = given.kind();
      cell = cell_of_value(given);
      if (kind != column.kind && column.read && !convert_cell(cell, kind, column.kind))
          [[unlikely]] {
        return refuse(SkipReason::kWrongKind, chunk);
      }
    }
    if (column.cells != nullptr) column.cells[0] = cell;
  }
  return admit(row.port, chunk);
}

}  // namespace weir
