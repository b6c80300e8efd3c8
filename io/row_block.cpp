#include "io/row_block.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "io/line_ends.hpp"
#include "support/hash.hpp"

namespace weir::io {
namespace {

/// -0 is 0, and all NaNs are one.
std::uint64_t hash_cell(std::uint64_t seed, const ColumnRows& column, std::size_t row) noexcept {
  if (!column.has(row)) return hash_word(seed);
  if (!column.texts.empty()) {
    return XXH3_64bits_withSeed(column.texts[row].data(), column.texts[row].size(), seed);
  }
  if (!column.integers.empty()) {
    return hash_pair(seed, static_cast<std::uint64_t>(column.integers[row]));
  }
  if (column.numbers.empty()) return seed;
  const double number = column.numbers[row];
  return hash_pair(seed, std::isnan(number) ? 1 : std::bit_cast<std::uint64_t>(number + 0.0));
}

}  // namespace

std::string Place::text() const { return fmt::format("{}, line {}", origin->name, line); }

std::uint64_t PortRows::hash_key(std::size_t row, std::span<const std::size_t> key) const noexcept {
  std::uint64_t hash = 0;
  for (const std::size_t column : key) hash = hash_cell(hash, columns[column], row);
  return hash;
}

std::uint64_t PortRows::hash_row(std::size_t row) const noexcept {
  std::uint64_t hash = hash_word(static_cast<std::uint64_t>(times[row]));
  for (const ColumnRows& column : columns) hash = hash_cell(hash, column, row);
  return hash;
}

std::size_t RowBlock::size() const noexcept {
  std::size_t rows = 0;
  for (const Stretch& stretch : stretches) rows += stretch.count;
  return rows;
}

std::optional<Stretch> RowBlock::find_row(std::size_t index) const noexcept {
  for (const Stretch& stretch : stretches) {
    if (index < stretch.count) return Stretch{stretch.port, stretch.first + index, 1};
    index -= stretch.count;
  }
  return std::nullopt;
}

const Origin& RowBlock::origin_of(Extent record) const noexcept {
  return *std::prev(std::ranges::upper_bound(passages, record.offset, {}, &Passage::offset))
              ->start.origin;
}

std::string RowBlock::place(Extent record) const {
  return PlaceCursor(*this).place_of(record).text();
}

void RowBlock::clear() noexcept {
  for (PortRows& rows : ports) {
    rows.times.clear();
    rows.records.clear();
    for (ColumnRows& column : rows.columns) {
      column.numbers.clear();
      column.integers.clear();
      column.texts.clear();
      column.present.clear();
    }
  }
  stretches.clear();
  rejected.clear();
  first_malformed.clear();
  text.clear();
  passages.clear();
  respelt.clear();
  stored_bytes = 0;
  is_premature = is_live = false;
  positions.clear();
  sorted = {};
  hasher.reset();
}

Extent RowBlock::add_record(std::string_view record, Place place) {
  const auto offset = static_cast<std::uint32_t>(text.size());
  passages.push_back({offset, place});
  text.append(record);
  text.append('\n');  // So that even empty records have offsets of their own.
  return {offset, static_cast<std::uint32_t>(record.size())};
}

PortRows& RowBlock::add_row(std::size_t port, std::size_t width, Time time, Extent record) {
  if (port >= ports.size()) ports.resize(port + 1);
  PortRows& rows = ports[port];
  if (stretches.empty() || stretches.back().port != port) {
    rows.columns.resize(width);
    stretches.push_back({port, rows.times.size(), 0});
  }
  ++stretches.back().count;
  rows.times.push_back(time);
  rows.records.push_back(record);
  return rows;
}

void RowBlock::copy_row(std::size_t port, const PortRows& from, std::size_t row, Extent record) {
  PortRows& rows = add_row(port, from.columns.size(), from.times[row], record);
  ColumnRows* to = rows.columns.data();
  for (const ColumnRows& column : from.columns) {
    if (!column.numbers.empty()) to->numbers.push_back(column.numbers[row]);
    if (!column.integers.empty()) to->integers.push_back(column.integers[row]);
    if (!column.texts.empty()) to->texts.push_back(keep(column.texts[row]));
    if (!column.has(row)) to->set_missing(rows.times.size() - 1);
    ++to;
  }
}

std::string_view RowBlock::keep(std::string_view cell) {
  constexpr std::size_t kPageBytes = std::size_t{16} << 10;
  if (respelt.empty() || respelt.back().capacity() - respelt.back().size() < cell.size()) {
    respelt.emplace_back().reserve(std::max(kPageBytes, cell.size()));
  }
  const std::string_view page = respelt.back().append(cell);
  return page.substr(page.size() - cell.size());
}

void RowBlock::make_views() {
  for (PortRows& rows : ports) {
    rows.views.clear();
    for (ColumnRows& column : rows.columns) {
      if (!column.present.empty()) column.present.resize(rows.times.size(), 1);
      ColumnView& view = rows.views.emplace_back();
      if (!column.numbers.empty()) view = ColumnView(column.numbers, column.present);
      if (!column.integers.empty()) view = ColumnView(column.integers, column.present);
      if (!column.texts.empty()) view = ColumnView(column.texts, column.present);
    }
  }
}

void RowBlock::end_after(std::size_t rows) {
  if (const std::optional<Stretch> next = find_row(rows)) {
    const std::uint32_t end = record_of(*next).offset;
    std::erase_if(rejected, [&](const Rejected& row) { return row.record.offset >= end; });
    auto last = stretches.begin();
    for (; last->count <= rows; ++last) rows -= last->count;
    last->count = rows;
    stretches.erase(last + (rows > 0 ? 1 : 0), stretches.end());
    positions.clear();
  }
  std::ranges::sort(rejected, {}, [](const Rejected& row) { return row.record.offset; });
}

Place PlaceCursor::place_of(Extent record) noexcept {
  std::ignore = origin_of(record);
  counted_.start.line +=
      count_line_ends(block_->text_of({counted_.offset, record.offset - counted_.offset}));
  counted_.offset = record.offset;
  return counted_.start;
}

}  // namespace weir::io
