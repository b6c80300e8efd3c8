#include "load/bench/held_rows.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace weir::load {

HeldRows::HeldRows(Schema schema) : schema_(std::move(schema)) {
  for (const std::vector<Column>& columns : schema_.ports) {
    block_.ports.emplace_back().columns.resize(columns.size());
  }
}

HeldRows::HeldRows(Schema schema, SyntheticRows rows, std::uint64_t count, std::uint64_t keys)
    : HeldRows(std::move(schema)) {
  generated_keys_ = keys;
  io::PortRows& port = block_.ports[0];
  port.times.resize(count);
  std::iota(port.times.begin(), port.times.end(), 1);
  for (io::ColumnRows& column : port.columns) column.numbers.resize(count);
  for (std::uint64_t i = 0; i < count; ++i) {
    const auto [key, value] = rows.next();
    port.columns.front().numbers[i] = static_cast<double>(key);
    port.columns.back().numbers[i] = value;
  }
  block_.stretches = {{0, 0, count}};
  seal();
}

void HeldRows::add(const io::RowBlock& block, const io::Stretch& rows) {
  for (std::size_t row = rows.first; row < rows.first + rows.count; ++row) {
    block_.copy_row(rows.port, block.ports[rows.port], row, {});
  }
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

const io::RowBlock& HeldRows::next_pass() {
  const Supply lap = next();
  if (lap.ended) throw Laps::exhausted();
  for (io::PortRows& port : block_.ports) {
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

}  // namespace weir::load
