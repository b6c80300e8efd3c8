#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "io/source.hpp"

namespace weir::test {

/// A row with a text key and a number. One without a time is a rejected record.
struct ListedRow {
  std::optional<Time> time;
  std::string key;
  std::optional<double> value;
  std::uint64_t line = 0;

  bool operator==(const ListedRow&) const = default;
};
using ListedRows = std::vector<ListedRow>;

/// Gives rows, a few to a block. Their lines count from 1.
class ListedSource final : public io::Source {
 public:
  struct Options {
    std::size_t block_rows = 7;
    bool is_live = false;
    bool fails = false;  ///< After the last row.
  };

  ListedSource(ListedRows rows, Options options) : rows_(std::move(rows)), options_(options) {}

  Status next(io::RowBlock& block, io::Patience /*patience*/) override {
    if (given_ == rows_.size() && options_.fails) throw std::runtime_error("the input is bad");
    if (given_ == rows_.size()) return Status::kEnded;
    block.clear();
    for (const std::size_t end = std::min(given_ + options_.block_rows, rows_.size()); given_ < end;
         ++given_) {
      const ListedRow& row = rows_[given_];
      const io::Extent record = block.add_record("record of " + row.key, {&origin, given_ + 1});
      if (!row.time) {
        block.rejected.push_back({record, io::Reject::kMissingTime});
        continue;
      }
      io::PortRows& rows = block.add_row(0, 2, *row.time, record);
      rows.columns[0].texts.push_back(block.keep(row.key));
      rows.columns[1].numbers.push_back(row.value.value_or(0));
      if (!row.value) rows.columns[1].set_missing(rows.times.size() - 1);
    }
    block.make_views();
    block.is_live = options_.is_live;
    block.positions = {{&origin, {.lines = given_}, given_ == rows_.size()}};
    return Status::kBlock;
  }

  io::Origin origin{.name = "list"};

 private:
  ListedRows rows_;
  Options options_;
  std::size_t given_ = 0;
};

inline io::SourcePtr listed(ListedRows rows, ListedSource::Options options = {}) {
  return std::make_unique<ListedSource>(std::move(rows), options);
}

/// A block's rejected records, and then its rows.
inline void append_rows(const io::RowBlock& block, ListedRows& rows) {
  const auto line_of = [&](io::Extent record) {
    return io::PlaceCursor(block).place_of(record).line;
  };
  for (const io::Rejected& rejected : block.rejected) {
    const std::string_view text = block.text_of(rejected.record);
    rows.push_back(
        {{}, std::string(text.substr(text.rfind(' ') + 1)), {}, line_of(rejected.record)});
  }
  for (const auto [port, first, count] : block.stretches) {
    const io::PortRows& all = block.ports[port];
    for (std::size_t row = first; row < first + count; ++row) {
      const io::ColumnRows& value = all.columns[1];
      rows.push_back({all.times[row], std::string(all.columns[0].texts[row]),
                      value.has(row) ? std::optional(value.numbers[row]) : std::nullopt,
                      line_of(all.records[row])});
    }
  }
}

inline void drain(io::Source& source, ListedRows& rows) {
  for (io::RowBlock block; source.next(block, io::kForever) == io::Source::Status::kBlock;) {
    append_rows(block, rows);
  }
}

inline ListedRows drain(const io::SourcePtr& source) {
  ListedRows rows;
  drain(*source, rows);
  return rows;
}

inline ListedRows numbered(ListedRows rows) {
  for (std::uint64_t line = 0; ListedRow & row : rows) row.line = ++line;
  return rows;
}

inline ListedRows by_time(ListedRows rows) {
  std::ranges::sort(rows, {}, [](const ListedRow& row) { return std::pair(row.time, row.line); });
  return rows;
}

}  // namespace weir::test
