#include "bindings/python/table.hpp"

#include <algorithm>
#include <limits>

#include "bindings/python/adapters.hpp"

namespace weir::python {

std::int64_t TableColumn::code_of(std::string_view text) {
  if (text == Keys::kMissingText) return -1;
  if (const auto found = codes_.find(text); found != codes_.end()) return found->second;
  const auto code = static_cast<std::int64_t>(labels.size());
  codes_.emplace(labels.emplace_back(text), code);
  return code;
}

void TableColumn::add(const Results& results) {
  const std::size_t count = results.size();
  const auto gather = [&]<class T>(std::span<T> out, T missing, auto read) {
    for (std::size_t i = 0; i < count; ++i) {
      const Results::Row row = results[i];
      const std::optional<std::size_t> place = places_[row.output()];
      out[i] = place && row.has(*place) ? read(row, *place) : missing;
    }
  };

  if (kind_ == Kind::kText) {
    gather(cells.extend<std::int64_t>(count), std::int64_t{-1},
           [this](Results::Row row, std::size_t place) { return code_of(row.text(place)); });
  } else if (kind_ == Kind::kInt64) {
    gather(cells.extend<std::int64_t>(count), std::int64_t{0},
           [](Results::Row row, std::size_t place) { return row.int64(place); });
    gather(present.extend<std::uint8_t>(count), std::uint8_t{0},
           [](Results::Row row, std::size_t place) {
             return row.int64(place) != Keys::kMissingInteger;
           });
  } else if (places_.size() == 1 && places_.front()) {
    std::ranges::copy(results.numbers(*places_.front()), cells.extend<double>(count).begin());
  } else {
    gather(cells.extend<double>(count), std::numeric_limits<double>::quiet_NaN(),
           [](Results::Row row, std::size_t place) { return row.number(place); });
  }
}

Table::Table(const Layout& layout, bool with_origin, std::size_t expected_rows)
    : with_origin_(with_origin) {
  for (const auto& [kind, places] : layout) {
    columns.emplace_back(kind, places).cells.reserve(expected_rows * sizeof(double));
  }
  if (with_origin) times.reserve(expected_rows * sizeof(Time));
}

void Table::add(const Results& results) {
  if (results.empty()) return;
  for (TableColumn& column : columns) column.add(results);
  if (!with_origin_) return;
  const auto new_times = times.extend<Time>(results.size());
  const auto new_outputs = outputs.extend<std::uint32_t>(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    new_times[i] = results[i].time();
    new_outputs[i] = static_cast<std::uint32_t>(results[i].output());
  }
}

void Table::skip(std::size_t port, std::size_t row, SkipReason reason) {
  const auto entry = skipped.extend<std::int64_t>(3);
  entry[0] = static_cast<std::int64_t>(port);
  entry[1] = static_cast<std::int64_t>(row);
  entry[2] = static_cast<std::int64_t>(reason);
}

}  // namespace weir::python
