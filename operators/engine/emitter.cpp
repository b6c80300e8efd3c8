#include "operators/engine/emitter.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "operators/kernels/vector_math.hpp"

namespace weir {

namespace {

/// Which NaN an operation gives depends on the order of its operands, and so on the code path.
double with_one_nan(double number) noexcept { return number == number ? number : kNaN; }

}  // namespace

void Emitter::bind(Frame& frame) {
  for (std::uint32_t i = 0; i < plan_.outputs.size(); ++i) {
    const Stream& stream = plan_.outputs[i];
    if (stream.silent()) continue;
    Port port{i, frame.mask(plan_.at(stream.mask)), frame.column(plan_.at(stream.time)), {}};
    for (const StreamColumn& column : stream.columns) {
      port.columns.push_back({frame.column(plan_.at(column.value)),
                              frame.mask(plan_.at(column.present)), column.kind});
    }
    ports_.push_back(std::move(port));
  }
  only_numbers_ = plan_.outputs.size() == 1 && !ports_.empty() &&
                  std::ranges::all_of(ports_.front().columns, [](const Column& column) {
                    return column.kind == Kind::kNumber && column.present == nullptr;
                  });
}

std::unique_ptr<ResultTable> make_result_table(const Plan& plan, std::size_t inlet) {
  std::size_t width = 0;
  for (const Stream& stream : plan.outputs) width = std::max(width, stream.columns.size());
  return std::make_unique<ResultTable>(width, plan.outputs.size() > 1, inlet);
}

inline void Emitter::copy_row(const Port& port, std::size_t row) {
  ResultTable& table = *table_;
  const std::size_t at = table.extend(1);
  table.times()[at] = int_of(port.time[row]);
  if (std::uint32_t* outputs = table.outputs()) outputs[at] = port.index;
  std::size_t index = 0;
  for (const Column& column : port.columns) {
    if (column.present != nullptr && !column.present->test(row)) [[unlikely]] {
      table.set_missing(index, at, column.kind);
    } else {
      const Cell cell = column.cells[row];
      table.column(index)[at] = column.kind == Kind::kNumber ? with_one_nan(cell)
                                : column.kind == Kind::kText ? table.keep_text(cell)
                                                             : cell;
    }
    ++index;
  }
}

void Emitter::copy_columns(const Port& port, std::size_t rows) {
  ResultTable& table = *table_;
  const bool dense = port.mask->all(rows);
  std::array<std::uint8_t, kFrameRows> picked;
  std::size_t count = dense ? rows : 0;
  if (!dense) {
    port.mask->for_each(rows, [&](std::size_t row) { picked[count++] = row; });
  }
  const auto copy = [&]<class T>(const Cell* from, T* to) {
    if (dense) {
      std::memcpy(to, from, count * sizeof(Cell));
    } else {
      for (std::size_t i = 0; i < count; ++i) to[i] = std::bit_cast<T>(from[picked[i]]);
    }
  };

  const std::size_t first = table.extend(count);
  copy(port.time, table.times() + first);
  if (std::uint32_t* outputs = table.outputs()) std::fill_n(outputs + first, count, port.index);
  for (std::size_t index = 0; index < port.columns.size(); ++index) {
    const Column& column = port.columns[index];
    Cell* cells = table.column(index) + first;
    if (column.kind != Kind::kNumber) {
      copy(column.cells, cells);
    } else if (dense) {
      vector_code().copy_numbers(column.cells, count, cells);
    } else {
      for (std::size_t i = 0; i < count; ++i) cells[i] = with_one_nan(column.cells[picked[i]]);
    }
    if (column.present != nullptr && !column.present->covers(*port.mask, rows)) {
      for (std::size_t i = 0; i < count; ++i) {
        if (column.present->test(dense ? i : picked[i])) continue;
        table.set_missing(index, first + i, column.kind);
      }
    }
    if (column.kind == Kind::kText) {
      for (std::size_t i = 0; i < count; ++i) cells[i] = table.keep_text(cells[i]);
    }
  }
}

void Emitter::take(Frame& frame) {
  if (frame.rows != 1 || !only_numbers_ || !table_->has_plain_room()) return take_any(frame);
  const Port& port = ports_.front();
  if (port.mask->words[0] == 0) return;
  const std::size_t at = table_->add_plain_row(int_of(*port.time));
  Cell* cell = table_->column(0) + at;
  const std::size_t stride = table_->stride();
  for (const Column& column : port.columns) {
    *cell = with_one_nan(*column.cells);
    cell += stride;
  }
  results_ += 1;
}

void Emitter::take_any(Frame& frame) {
  const std::size_t before = table_->size();
  if (ports_.size() == 1 && frame.rows > 4) {
    copy_columns(ports_.front(), frame.rows);
  } else {
    for (std::size_t row = 0; row < frame.rows; ++row) {
      for (const Port& port : ports_) {
        if (port.mask->test(row)) copy_row(port, row);
      }
    }
  }
  results_ += table_->size() - before;
  if (sink_ != nullptr && table_->size() >= kLongResultRows) deliver_early();
}

void Emitter::deliver_early() noexcept {
  try {
    deliver();
  } catch (...) {
    sink_error_ = std::current_exception();  // Thrown here, it would be taken for an operator's.
  }
  table_->clear();
}

std::size_t Emitter::rows_before_failure(const InputChunk& chunk) noexcept {
  return std::min<std::size_t>(chunk.rows, chunk.faults.failed_row);
}

std::size_t Emitter::report_skips(const InputChunk& chunk) {
  const RowFaults& faults = chunk.faults;
  std::size_t skipped = 0;
  const auto skip = [&](std::size_t row, SkipReason reason, Counter& counter) {
    table_->add_skip({chunk.number(row), reason});
    counter += 1;
    ++skipped;
  };
  for (std::size_t row = 0; row < rows_before_failure(chunk); ++row) {
    if (faults.malformed) {
      skip(row, *faults.malformed, malformed_);
    } else if (faults.missing_key.test(row)) {
      skip(row, SkipReason::kMissingKey, missing_key_);
    } else if (faults.late.test(row)) {
      skip(row, SkipReason::kLate, late_);
    }
  }
  return skipped;
}

void Emitter::add_to(Counters& counters) const noexcept {
  counters.processed += processed_.get();
  counters.refused += refused_.get();
  counters.late += late_.get();
  counters.missing_key += missing_key_.get();
  counters.malformed += malformed_.get();
  counters.results += results_.get();
}

}  // namespace weir
