#include "bindings/c/arguments.hpp"

#include "weir/error.hpp"

namespace weir::c {
namespace {

[[noreturn]] void refuse_constant(const char* name, std::int64_t value) {
  refuse(name, "cannot be " + std::to_string(value));
}

Kind kind_of(weir_kind kind) {
  if (kind == WEIR_NUMBER) return Kind::kNumber;
  if (kind == WEIR_INT64 || kind == WEIR_TIME) return Kind::kInt64;
  if (kind == WEIR_TEXT) return Kind::kText;
  refuse_constant("a column's kind", kind);
}

}  // namespace

void refuse(std::string_view name, const std::string& fault) {
  throw Error(ErrorCode::kUsage, std::string(name) + ' ' + fault);
}

void check_size(std::size_t size, const char* name) {
  constexpr std::size_t kMostBytes = 4096;
  if (size == 0 || size > kMostBytes || size % sizeof size != 0)
    refuse(name, "has a size of " + std::to_string(size) + "; set it to the struct's sizeof");
}

Order order_of(weir_order order) {
  if (order == WEIR_ORDER_PER_KEY) return Order::kPerKey;
  if (order == WEIR_ORDER_STRICT) return Order::kStrict;
  if (order == WEIR_ORDER_ARRIVAL) return Order::kArrival;
  refuse_constant("order", order);
}

OnLate on_late_of(weir_on_late on_late) {
  if (on_late == WEIR_LATE_SKIP) return OnLate::kSkip;
  if (on_late == WEIR_LATE_STOP) return OnLate::kStop;
  refuse_constant("on_late", on_late);
}

OnChange on_change_of(weir_on_change on_change) {
  if (on_change == WEIR_REFUSE) return OnChange::kRefuse;
  if (on_change == WEIR_START_AFRESH) return OnChange::kStartAfresh;
  refuse_constant("on_change", on_change);
}

Schema schema_of(const weir_schema* schema, const Program& program) {
  const weir_schema& given = required(schema, "schema");
  if (given.tick_nanoseconds < 0) refuse("tick_nanoseconds", "is negative");
  Schema result;
  result.tick = std::chrono::nanoseconds(given.tick_nanoseconds);
  for (const weir_column& column : span_of(given.columns, given.column_count, "schema->columns")) {
    const std::string name = &required(column.name, "a column's name");
    const std::size_t port = column.port;
    if (port >= program.inputs().size()) {
      throw Error(ErrorCode::kSchema, "the column '" + name + "' is for input i" +
                                          std::to_string(port + 1) + ", which the program lacks");
    }
    result.ports.resize(std::max(result.ports.size(), port + 1));
    result.ports[port].push_back({name, kind_of(column.kind)});
  }
  return result;
}

Batch BatchViewer::view(const weir_batch* batch) {
  const weir_batch& given = required(batch, "batch");
  const auto times = span_of(given.times, given.row_count, "batch->times");
  const auto arrays = span_of(given.columns, given.column_count, "batch->columns");
  if (texts_.size() < arrays.size()) texts_.resize(arrays.size());
  columns_.clear();
  for (std::size_t i = 0; i < arrays.size(); ++i)
    columns_.push_back(view(arrays[i], times.size(), texts_[i]));
  return {times, columns_, Port{given.port}};
}

ColumnView BatchViewer::view(const weir_array& array, std::size_t rows,
                             std::vector<std::string_view>& texts) {
  const Kind kind = kind_of(array.kind);
  if (array.values == nullptr) return {};
  const ColumnView::Present present(array.present, array.present != nullptr ? rows : 0);
  if (kind == Kind::kNumber)
    return {std::span(static_cast<const double*>(array.values), rows), present};
  if (kind == Kind::kInt64)
    return {std::span(static_cast<const std::int64_t*>(array.values), rows), present};

  const auto* values = static_cast<const weir_text*>(array.values);
  texts.resize(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const bool has_bytes = (present.empty() || present[row] != 0) && values[row].size != 0;
    texts[row] = has_bytes ? view_of(values[row], "the data of a text") : "";
  }
  return {texts, present};
}

}  // namespace weir::c
