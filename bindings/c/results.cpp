#include "bindings/c/results.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "bindings/c/arguments.hpp"

namespace weir::c {
namespace {

static_assert(WEIR_SKIP_LATE == static_cast<int>(SkipReason::kLate) &&
              WEIR_SKIP_MISSING_KEY == static_cast<int>(SkipReason::kMissingKey) &&
              WEIR_SKIP_WRONG_KIND == static_cast<int>(SkipReason::kWrongKind) &&
              WEIR_SKIP_WRONG_WIDTH == static_cast<int>(SkipReason::kWrongWidth) &&
              WEIR_SKIP_UNKNOWN_PORT == static_cast<int>(SkipReason::kUnknownPort));

weir_kind kind_of(const Column& column) noexcept {
  if (column.kind == Kind::kNumber) return WEIR_NUMBER;
  if (column.kind == Kind::kText) return WEIR_TEXT;
  return column.is_time ? WEIR_TIME : WEIR_INT64;
}

/// Never null, which in an array would mean that it is missing.
template <class Rows, class T, class Read>
const T* gather(const Rows& rows, std::vector<T>& values, Read read) {
  if (values.size() <= rows.size()) values.resize(rows.size() + 1);
  std::transform(rows.begin(), rows.end(), values.begin(), read);
  return values.data();
}

}  // namespace

List::List(std::vector<std::string> strings) : strings_(std::move(strings)) {
  for (const std::string& string : strings_) texts_.push_back({string.c_str(), string.size()});
  items = texts_.data();
  count = texts_.size();
}

OutputViews::OutputViews(std::span<const Output> outputs) {
  columns_.reserve(outputs.size());
  for (const Output& output : outputs) {
    std::vector<weir_column>& columns = columns_.emplace_back();
    for (const Column& column : output.columns)
      columns.push_back({column.name.c_str(), kind_of(column), 0});
    outputs_.push_back(
        {.operator_id = output.operator_id.c_str(),
         .port = static_cast<std::uint32_t>(output.port),
         .is_boolean = output.type == PortType::kBoolean || output.type == PortType::kVectorBoolean,
         .columns = columns.data(),
         .column_count = columns.size()});
  }
}

template <class Rows>
weir_batch ResultViewer::batch_of(const Rows& rows, const weir_output& output, Table& table) {
  using Row = Results::Row;
  // The results of a lone output are columns already, so its times and numbers need no copy.
  constexpr bool kWhole = std::is_same_v<Rows, Results>;

  table.values.resize(output.column_count);
  table.arrays.resize(output.column_count);
  for (std::size_t i = 0; i < output.column_count; ++i) {
    Values& values = table.values[i];
    weir_array& array = table.arrays[i] = {output.columns[i].kind, nullptr, nullptr};
    if (array.kind == WEIR_TEXT) {
      array.values = gather(rows, values.texts, [i](Row row) {
        const std::string_view text = row.text(i);
        return weir_text{text.data(), text.size()};
      });
    } else if (array.kind != WEIR_NUMBER) {
      array.values = gather(rows, values.integers, [i](Row row) { return row.int64(i); });
    } else if constexpr (kWhole) {
      array.values = rows.numbers(i).data();
    } else {
      array.values = gather(rows, values.numbers, [i](Row row) { return row.number(i); });
    }
    const auto has = [i](Row row) { return row.has(i); };
    if (!std::ranges::all_of(rows, has)) array.present = gather(rows, values.present, has);
  }

  weir_batch batch{nullptr, rows.size(), table.arrays.data(), table.arrays.size(), 0};
  if constexpr (kWhole) {
    batch.times = rows.times().data();
  } else {
    batch.times = gather(rows, table.times, [](Row row) { return row.time(); });
  }
  return batch;
}

const weir_results* ResultViewer::view(const Results& results,
                                       std::span<const weir_output> outputs) {
  tables_.resize(outputs.size());
  batches_.resize(outputs.size());
  const std::size_t* batch_of_row = nullptr;
  if (outputs.size() == 1) {
    batches_[0] = batch_of(results, outputs[0], tables_[0]);
  } else {
    batch_of_row = gather(results, batch_of_row_, [](Results::Row row) { return row.output(); });
    for (Table& table : tables_) table.rows.clear();
    for (const Results::Row row : results) tables_[row.output()].rows.push_back(row);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      batches_[i] = batch_of(tables_[i].rows, outputs[i], tables_[i]);
  }

  skipped_.clear();
  for (const Skip& skip : results.skipped())
    skipped_.push_back({skip.row, static_cast<weir_skip_reason>(skip.reason)});
  results_ = {.batches = batches_.data(),
              .batch_count = batches_.size(),
              .row_count = results.size(),
              .batch_of_row = batch_of_row,
              .skipped = skipped_.data(),
              .skipped_count = skipped_.size(),
              .inlet = results.inlet()};
  return &results_;
}

void write_counters(const Counters& rows, const SnapshotCounters& snapshots,
                    weir_counters* counters) {
  const std::size_t size = required(counters, "counters").size;
  check_size(size, "counters");
  const weir_counters known{.size = size,
                            .offered = rows.offered,
                            .processed = rows.processed,
                            .refused = rows.refused,
                            .late = rows.late,
                            .missing_key = rows.missing_key,
                            .malformed = rows.malformed,
                            .results = rows.results,
                            .keys = rows.keys,
                            .state_bytes = rows.state_bytes,
                            .snapshots_committed = snapshots.committed,
                            .snapshots_failed = snapshots.failed,
                            .waiting = rows.waiting,
                            .failed_row = rows.failed_row.value_or(WEIR_NO_ROW)};
  std::memset(counters, 0, size);
  std::memcpy(counters, &known, std::min(size, sizeof known));
}

}  // namespace weir::c

void weir_list_free(weir_list* list) { delete static_cast<weir::c::List*>(list); }
