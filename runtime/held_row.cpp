#include "runtime/held_row.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "operators/state/key_word.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

enum class StoredCell : std::uint8_t { kMissing, kNumber, kInt64, kText };

bool holds_text(const Value& value) noexcept {
  return !value.missing() && value.kind() == Kind::kText;
}

/// A whole number is all digits, so that patterns and integer ranges can test it.
std::string property_text(const Value& value) {
  if (value.kind() == Kind::kText) return std::string(value.text());
  if (value.kind() == Kind::kInt64) return std::to_string(value.int64());
  const double number = value.number();
  if (number == std::trunc(number) && std::abs(number) < 0x1p63) {
    return std::to_string(static_cast<std::int64_t>(number));
  }
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
}

/// The columns that are sure to be equal in two rows of one key. Leaving one out is safe: it only
/// keeps more rows in order.
std::vector<std::vector<std::size_t>> find_key_columns(const CompiledProgram& program) {
  std::vector<const PlanScope*> outermost;
  std::size_t keyed_scopes = 0;
  for (const PlanScope& scope : program.plan.scopes) {
    keyed_scopes += scope.keys.empty() ? 0 : 1;
    if (!scope.keys.empty() && scope.parent == 0) outermost.push_back(&scope);
  }
  std::vector<std::vector<std::size_t>> by_port(program.ports.size());
  for (std::size_t port = 0; port < by_port.size() && !outermost.empty(); ++port) {
    const std::vector<ColumnUse>& uses = program.ports[port].uses;
    for (std::size_t column = 0; column < uses.size(); ++column) {
      const ValueId value = program.plan.inputs[port].columns[column].value;
      const auto has_it = [&](const PlanScope* scope) {
        return std::ranges::find(scope->keys, value) != scope->keys.end();
      };
      const bool is_key =
          by_port.size() == 1 ? std::ranges::all_of(outermost, has_it) : uses[column].key;
      if (is_key) by_port[port].push_back(column);
    }
    // Ports can be matched with one another only by the whole key of the only KeyedPipeline.
    if (by_port.size() > 1 && !uses.empty() &&
        (keyed_scopes > 1 || by_port[port].size() != outermost.front()->keys.size())) {
      return std::vector<std::vector<std::size_t>>(by_port.size());
    }
  }
  return by_port;
}

}  // namespace

HeldRow::HeldRow(const SingleRow& row)
    : port_(row.port), time_(row.time), values_(row.values.begin(), row.values.end()) {
  std::size_t bytes = 0;
  for (const Value& value : values_) bytes += holds_text(value) ? value.text().size() : 0;
  text_ = std::make_unique<char[]>(bytes);
  char* end = text_.get();
  for (Value& value : values_) {
    if (!holds_text(value)) continue;
    const std::string_view copy(end, value.text().size());
    end += value.text().copy(end, copy.size());
    value = copy;
  }
}

RowTranslator::RowTranslator(const CompiledProgram& program) : program_(program) {
  for (std::size_t port = 0; port < program.ports.size(); ++port) {
    if (program.ports[port].ordered_per_key || program.ports[port].columns.empty()) continue;
    throw Error(
        ErrorCode::kUsage,
        fmt::format("a pipe reorders rows, so it needs a program whose order is checked per "
                    "key, and that of input i{} is not (`weir check` shows the order)",
                    port + 1));
  }
  if (program.plan.at(program.highest_time()) != kNoRegister) {
    throw Error(
        ErrorCode::kUsage,
        "a pipe cannot be used with a ttl: other keys' rows would expire a key whose own wait");
  }
  key_columns_ = find_key_columns(program);
}

const std::vector<Column>* RowTranslator::columns_of(const SingleRow& row) const noexcept {
  const auto port = static_cast<std::size_t>(row.port);
  const bool fits =
      port < program_.ports.size() && program_.ports[port].columns.size() == row.values.size();
  return fits ? &program_.ports[port].columns : nullptr;
}

PipeMessage RowTranslator::message_for(const SingleRow& row) const {
  const std::int64_t tick_ns = program_.schema.tick.count();
  const __int128_t ms = tick_ns == 0 ? row.time : __int128_t{row.time} * tick_ns / 1'000'000;
  PipeMessage message{
      .time = static_cast<std::int64_t>(std::clamp<__int128_t>(ms, INT64_MIN, INT64_MAX))};
  const std::vector<Column>* columns = columns_of(row);
  if (columns == nullptr) return message;
  message.properties.reserve(columns->size());
  for (std::size_t i = 0; i < columns->size(); ++i) {
    if (row.values[i].missing()) continue;
    const auto& [name, text] =
        message.properties.emplace_back((*columns)[i].name, property_text(row.values[i]));
    if (name == "body") message.body = text;
  }
  return message;
}

std::uint64_t RowTranslator::strand_of(const SingleRow& row) const noexcept {
  if (columns_of(row) == nullptr) return 0;
  std::uint64_t strand = 0;
  for (const std::size_t column : key_columns_[static_cast<std::size_t>(row.port)]) {
    const Value& value = row.values[column];
    if (value.missing()) continue;
    // A sum, since ports may have the columns in different orders. An integer may stand for a
    // number.
    strand += value.kind() == Kind::kText
                  ? hash_bytes(value.text())
                  : hash_word(number_word(value.kind() == Kind::kInt64
                                              ? static_cast<double>(value.int64())
                                              : value.number()));
  }
  return strand;
}

void RowTranslator::write(const SingleRow& row, RecordWriter& out) const {
  const std::vector<Column>* columns = columns_of(row);
  out.count(static_cast<std::uint32_t>(row.port));
  out.integer(row.time);
  out.count(columns != nullptr ? columns->size() : 0);
  for (std::size_t i = 0; columns != nullptr && i < columns->size(); ++i) {
    const Value& value = row.values[i];
    const auto tag = [&](StoredCell kind) { out.count(static_cast<std::uint64_t>(kind)); };
    out.text((*columns)[i].name);
    if (value.missing()) {
      tag(StoredCell::kMissing);
    } else if (value.kind() == Kind::kNumber) {
      tag(StoredCell::kNumber);
      out.cell(value.number());
    } else if (value.kind() == Kind::kInt64) {
      tag(StoredCell::kInt64);
      out.integer(value.int64());
    } else {
      tag(StoredCell::kText);
      out.text(value.text());
    }
  }
}

HeldRow RowTranslator::read(RecordReader& in) const {
  const auto read_value = [&]() -> Value {
    const std::uint64_t tag = in.count();
    if (tag > static_cast<std::uint64_t>(StoredCell::kText))
      refuse_snapshot("a waiting row has a cell of no known kind");
    const auto kind = static_cast<StoredCell>(tag);
    if (kind == StoredCell::kMissing) return std::nullopt;
    if (kind == StoredCell::kText) return in.text();
    return kind == StoredCell::kNumber ? Value(in.cell()) : Value(in.integer());
  };
  const std::uint64_t port = std::min<std::uint64_t>(in.count(), UINT32_MAX);
  const Time time = in.integer();
  const std::size_t cells = in.length();
  const std::span<const Column> columns = cells > 0 && port < program_.ports.size()
                                              ? program_.ports[port].columns
                                              : std::span<const Column>();
  std::vector<Value> values(columns.size(), Value(std::nullopt));
  for (std::size_t i = 0; i < cells; ++i) {
    const auto is_it = [name = in.text()](const Column& column) { return column.name == name; };
    const Value value = read_value();
    const std::size_t place = i < columns.size() && is_it(columns[i])
                                  ? i
                                  : std::ranges::find_if(columns, is_it) - columns.begin();
    if (place < values.size()) values[place] = value;
  }
  return HeldRow({static_cast<Port>(port), time, values});
}

}  // namespace weir
