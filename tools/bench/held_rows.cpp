#include "tools/bench/held_rows.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace weir::tools {
namespace {

/// An array that a column does not use is empty.
template <class T>
void append_cells(std::vector<T>& to, const std::vector<T>& from, const Stretch& rows) {
  if (from.empty()) return;
  const auto cells = std::span(from).subspan(rows.first, rows.count);
  to.insert(to.end(), cells.begin(), cells.end());
}

}  // namespace

HeldRows::HeldRows(Schema schema) : schema_(std::move(schema)) {
  for (const std::vector<Column>& columns : schema_.ports) {
    block_.ports.emplace_back().columns.resize(columns.size());
  }
}

HeldRows::HeldRows(Schema schema, SyntheticRows rows, std::uint64_t count, std::uint64_t keys)
    : HeldRows(std::move(schema)) {
  generated_keys_ = keys;
  PortRows& port = block_.ports[0];
  port.times.resize(count);
  std::iota(port.times.begin(), port.times.end(), 1);
  for (ColumnRows& column : port.columns) column.numbers.resize(count);
  for (std::uint64_t i = 0; i < count; ++i) {
    const auto [key, value] = rows.next();
    port.columns.front().numbers[i] = static_cast<double>(key);
    port.columns.back().numbers[i] = value;
  }
  block_.stretches = {{0, 0, count}};
  seal();
}

void HeldRows::add(const Block& block, const Stretch& rows) {
  const PortRows& from = block.ports[rows.port];
  PortRows& to = block_.ports[rows.port];
  const std::size_t first = to.times.size();
  append_cells(to.times, from.times, rows);
  for (std::size_t i = 0; i < to.columns.size(); ++i) {
    ColumnRows& column = to.columns[i];
    append_cells(column.numbers, from.columns[i].numbers, rows);
    append_cells(column.integers, from.columns[i].integers, rows);
    append_cells(column.texts, from.columns[i].texts, rows);
    if (!from.columns[i].present.empty()) column.present.resize(first, 1);
    append_cells(column.present, from.columns[i].present, rows);
    for (std::size_t row = first; row < column.texts.size(); ++row) {
      column.texts[row] = keep(column.texts[row]);
    }
  }
  if (block_.stretches.empty() || block_.stretches.back().port != rows.port) {
    block_.stretches.push_back({rows.port, first, 0});
  }
  block_.stretches.back().count += rows.count;
}

std::string_view HeldRows::keep(std::string_view text) {
  constexpr std::size_t kPageBytes = std::size_t{64} << 10;
  std::deque<std::string>& pages = block_.respelt;
  if (pages.empty() || pages.back().capacity() - pages.back().size() < text.size()) {
    pages.emplace_back().reserve(std::max(kPageBytes, text.size()));
  }
  const std::string_view page = pages.back().append(text);
  return page.substr(page.size() - text.size());
}

void HeldRows::seal() {
  block_.make_views();
  laps_.add(block_);
}

void HeldRows::warm_up(const Push& push) {
  next_shift_ = 0;
  if (generated_keys_ > 0) return warm_each_key(push);
  push_in_batches(next_pass(), size(), push);
}

void HeldRows::warm_each_key(const Push& push) {
  const std::vector<double>& values = block_.ports[0].columns.back().numbers;
  std::vector<Time> times(values.size());
  std::vector<double> keys(values.size());
  const std::array<ColumnView, 2> columns{keys, values};
  const std::uint64_t total = generated_keys_ * kWarmRowsPerKey;
  for (std::uint64_t done = 0; done < total; done += keys.size()) {
    std::iota(times.begin(), times.end(), done + 1);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const std::uint64_t key = (done + i) / kWarmRowsPerKey;
      keys[i] = static_cast<double>(key);
    }
    push(Batch(times, std::span(columns).last(schema_.ports[0].size())).slice(0, total - done));
  }
  next_shift_ = static_cast<Time>(total);
}

const Block& HeldRows::next_pass() {
  const Supply lap = next();
  if (lap.ended) throw Laps::exhausted();
  for (PortRows& port : block_.ports) {
    for (Time& time : port.times) time += lap.shift;
  }
  shift_in_place_ += lap.shift;
  return block_;
}

BlockSource::Supply HeldRows::next() {
  if (!next_shift_) return {.ended = true};
  const Time shift = *std::exchange(next_shift_, laps_.after(*next_shift_));
  return {&block_, shift - shift_in_place_};
}

}  // namespace weir::tools
