#include "tools/read/block.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "tools/read/input.hpp"
#include "tools/read/lines.hpp"
#include "tools/text/names.hpp"
#include "tools/text/numbers.hpp"

namespace weir::tools {
namespace {

/// It comes along when a table is copied from a page, and is no row.
constexpr std::string_view kMarkdownFence = "```";

/// Whether the number that `text` was parsed as will do where its spelling matters too.
const char* check_spelling(std::string_view text, double value, Use use) {
  double ignored = 0;
  const Spelling spelling = classify(text, ignored);
  const bool only_arithmetic = use.computed && !use.key;
  if (spelling == Spelling::kText && !only_arithmetic) {
    return use.key ? "is a text key, but the program computes with this column"
                   : "is text, but the first rows had numbers in this column";
  }
  if (spelling != Spelling::kLongInteger || fmt::format("{:.0f}", value) == text) return nullptr;
  std::int64_t id = 0;
  if (only_arithmetic && !parse_integer(text, id)) return nullptr;
  return "would lose digits: it is beyond 2^53, and the first rows did not show this column to "
         "hold such integers alone";
}

const char* why_no_number(std::string_view text, Use use, DecimalMark mark) {
  if (const char* advice = notation_advice(text, mark)) return advice;
  if (text.starts_with('#') && text.ends_with('!')) return "is a spreadsheet's error, not a number";
  if (same_name(text, "n/a") || text == "#N/A" || text == "None" || text == "-") {
    return "is not a number; a missing value is written as an empty cell, NA or null";
  }
  const auto has = [text](std::string_view sign) { return text.find(sign) != std::string::npos; };
  if (std::ranges::any_of(text, is_digit) && (has("$") || has("€") || has("£") || has("%"))) {
    return "is not a number; write it without its unit";
  }
  return use.computed ? "is not a number, and the program computes with this column (--columns "
                        "picks the columns)"
                      : "is not a number, but the first rows had numbers in this column";
}

class BlockParser {
 public:
  explicit BlockParser(Block& block)
      : block_(block),
        binding_(*block.binding),
        times_(binding_.layout.time, binding_.options.zone),
        time_cell_(binding_.syntax, binding_.time_field, binding_.day_field) {}

  void run() {
    reset();
    const auto records = cursor(binding_.syntax, block_.text.view());
    while (const Record* record = records->next()) {
      if (record->text.size() > binding_.options.line_bytes) {
        refuse(line_too_long(binding_.options.line_bytes));
        fatal_ = true;
      } else if (binding_.options.depth == Depth::kRecords) {
        note_row(*record, 0, 0);
        continue;
      } else if ((fits(*record) && add_row(*record)) || record->text == kMarkdownFence) {
        continue;
      }
      if (fatal_ || !binding_.options.skip_bad_rows) {
        block_.fault = block_.place(extent_of(*record)) + cause_;
        if (!fatal_) block_.fault += " (--skip-bad-rows goes on past such rows)";
        break;
      }
      if (block_.first_malformed.empty()) {
        block_.first_malformed = block_.place(extent_of(*record)) + cause_;
      }
      block_.rejected.push_back({extent_of(*record), Reject::kMalformed});
    }
    block_.make_views();
  }

 private:
  void reset() {
    block_.ports.resize(binding_.layout.ports.size());
    for (std::size_t port = 0; port < block_.ports.size(); ++port) {
      block_.ports[port].columns.resize(binding_.layout.ports[port].columns.size());
    }
  }

  static void truncate(PortRows& rows, std::size_t size) {
    const auto cut = [size](auto& values) { values.resize(std::min(size, values.size())); };
    cut(rows.times);
    cut(rows.records);
    for (ColumnRows& column : rows.columns) {
      cut(column.numbers);
      cut(column.integers);
      cut(column.texts);
      cut(column.present);
    }
  }

  /// Whether the record has the cells that its port needs.
  bool fits(const Record& record) {
    if (!record.fault.empty()) return refuse(record.fault);
    if (record.cells.empty()) return refuse("the row has no fields");
    const Syntax& syntax = binding_.syntax;
    if (syntax.kind == Syntax::kMessages) return message_fits(record);
    if (record.cells.size() != syntax.names.size()) {
      return refuse(
          fmt::format("the row has {}, but the {} has {}", counted(record.cells.size(), "cell"),
                      syntax.header.empty() ? "first row" : "header", syntax.names.size()));
    }
    if (record.unknown_field && binding_.layout.ports[port_of(record)].open_ended) {
      return refuse(
          fmt::format("the field {} was not in the first rows; name the columns to read "
                      "with --columns",
                      shown(*record.unknown_field)));
    }
    return true;
  }

  bool message_fits(const Record& record) {
    if (binding_.options.depth == Depth::kTimes) return true;
    const std::size_t number = port_of(record) + 1;
    if (port_of(record) >= binding_.layout.ports.size()) {
      return refuse(fmt::format("the program has no input port i{}", number));
    }
    const PortLayout& port = binding_.layout.ports[port_of(record)];
    const std::span<const Cell> values = record.cells.subspan(1);
    const auto is_other_type = [&](const Cell& cell) {
      return cell.type != Cell::kAbsent && (cell.type == Cell::kBoolean) != is_boolean(port.type);
    };
    if (record.is_vector != is_vector(port.type) || std::ranges::any_of(values, is_other_type)) {
      constexpr std::array kTypes{"a number", "true or false", "an array of numbers",
                                  "an array of true and false"};
      return refuse(fmt::format("the value has the wrong type: port i{} takes {}", number,
                                kTypes[static_cast<std::size_t>(port.type)]));
    }
    const std::size_t width = port.columns.size();
    if (values.size() == width) return true;
    if (!port.width_guessed || values.size() < width) {
      return refuse(fmt::format("the vector has {}, but port i{} has a width of {}",
                                counted(values.size(), "value"), number, width));
    }
    if (!port.open_ended) return true;
    fatal_ = true;
    return refuse(fmt::format(
        "the width of port i{0} had to be chosen before its first row came; give --width i{0}={1}",
        number, values.size()));
  }

  [[gnu::always_inline]] bool add_row(const Record& record) {
    const std::string_view written = trimmed(record.cells[binding_.time_field].text);
    Time time = 0;
    if (!time_cell_.is_literal() || times_.parse(written, time) != nullptr) [[unlikely]] {
      const std::string_view text = time_cell_.plain(record);
      if (is_missing(text)) {
        block_.rejected.push_back({extent_of(record), Reject::kMissingTime});
        return true;
      }
      if (const char* cause = times_.parse(text, time)) {
        const char* advice = notation_advice(text, binding_.syntax.mark_of(binding_.time_field));
        return refuse_cell(record, binding_.time_field, advice != nullptr ? advice : cause,
                           binding_.day_field ? text : written);
      }
    }

    const std::size_t port = port_of(record);
    PortRows& rows = block_.ports[port];
    const std::size_t row = rows.times.size();
    const std::size_t* field = binding_.fields.data();
    ColumnRows* cells = rows.columns.data();
    for (const ColumnLayout& column : binding_.layout.ports[port].columns) {
      if (column.form != Form::kUnread) {
        const Cell& cell = record.cells[*field];
        if (const char* cause = add_cell(cell, *field, column, *cells, row)) {
          truncate(rows, row);
          return refuse_cell(record, *field, cause, cell.text);
        }
      }
      ++field;
      ++cells;
    }
    note_row(record, port, time);
    return true;
  }

  [[gnu::always_inline]] void note_row(const Record& record, std::size_t port, Time time) {
    PortRows& rows = block_.ports[port];
    if (block_.stretches.empty() || block_.stretches.back().port != port) {
      block_.stretches.push_back({port, rows.times.size(), 0});
    }
    ++block_.stretches.back().count;
    rows.times.push_back(time);
    rows.records.push_back(extent_of(record));
  }

  /// Returns null, or the end of a sentence that begins with the cell and says what is wrong.
  const char* add_cell(const Cell& cell, std::size_t field, const ColumnLayout& column,
                       ColumnRows& rows, std::size_t row) {
    if (cell.type == Cell::kNested) return "begins an array or object, where a value should be";
    const bool missing = column.use.key ? cell.text.empty() : is_missing(cell.text);
    if (missing) rows.set_missing(row);
    switch (column.form) {
      case Form::kNumber: {
        double& value = rows.numbers.emplace_back();
        return missing ? nullptr : read_number(trimmed(cell.text), field, column.use, value);
      }
      case Form::kBoolean: {
        double& value = rows.numbers.emplace_back();
        return missing ? nullptr : read_boolean(trimmed(cell.text), value);
      }
      case Form::kInt64: {
        std::int64_t& value = rows.integers.emplace_back();
        return missing ? nullptr : read_int64(plain(trimmed(cell.text), field), column.use, value);
      }
      default: {
        std::string_view& value = rows.texts.emplace_back();
        return missing ? nullptr : read_text(cell.text, field, column, value);
      }
    }
  }

  /// The cell without its separators of thousands and with a decimal point, if it is a number.
  [[gnu::noinline]] std::string_view plain(std::string_view text, std::size_t field) {
    if (std::ranges::all_of(text, is_digit)) return text;
    return respell(text, binding_.syntax.mark_of(field), plain_) ? plain_ : text;
  }

  bool has_decimal_comma(std::size_t field) const {
    return any_decimal_comma_ && binding_.syntax.mark_of(field) == DecimalMark::kComma;
  }

  const char* read_number(std::string_view text, std::size_t field, Use use, double& value) {
    if (has_decimal_comma(field) || !parse_number(text, value)) [[unlikely]] {
      const DecimalMark mark = binding_.syntax.mark_of(field);
      if (respell(text, mark, plain_) && parse_number(plain_, value)) {
        text = plain_;
      } else if (!parse_number(text, value) || std::isfinite(value)) {
        return parse_boolean(text, value) ? nullptr : why_no_number(text, use, mark);
      }
    }
    if (!use.key && !use.copied) return nullptr;
    const bool ordinary = text[0] > '0' && std::abs(value) < kExactIntegers;
    return ordinary ? nullptr : check_spelling(text, value, use);
  }

  static const char* read_boolean(std::string_view text, double& value) {
    const bool read =
        parse_boolean(text, value) || (parse_number(text, value) && (value == 0 || value == 1));
    return read ? nullptr : "is not true, false, 1 or 0";
  }

  static const char* read_int64(std::string_view text, Use use, std::int64_t& value) {
    double ignored = 0;
    const bool spelling_matters = use.key || !use.computed;
    const bool read = parse_integer(text, value) &&
                      !(spelling_matters && classify(text, ignored) == Spelling::kText);
    return read ? nullptr : "is not a plain 64-bit integer, as this column's first cells were";
  }

  const char* read_text(std::string_view cell, std::size_t field, const ColumnLayout& column,
                        std::string_view& value) {
    std::array<char, kNumberBytes> scratch;
    value = cell;
    if (column.form == Form::kMixed) {
      // A key such as 1.000 is a name, which must neither become 1 nor meet the key 1000.
      const std::string_view number = has_decimal_comma(field) ? plain(cell, field) : cell;
      const bool is_name = column.use.key && number.data() != cell.data() && is_digit(cell[0]);
      if (!is_name) value = canonical(number, scratch.data());
    }
    const std::string_view text = block_.text.view();
    if (std::less()(value.data(), text.data()) || std::less()(&text.back(), value.data())) {
      value = block_.keep(value);
    }
    return nullptr;
  }

  std::size_t port_of(const Record& record) const {
    return binding_.options.port.value_or(record.port);
  }

  Extent extent_of(const Record& record) const {
    return {static_cast<std::uint32_t>(record.text.data() - block_.text.view().data()),
            static_cast<std::uint32_t>(record.text.size())};
  }

  [[gnu::cold]] bool refuse(const std::string& cause) {
    cause_ = ": " + cause;
    return false;
  }

  [[gnu::cold]] bool refuse_cell(const Record& record, std::size_t field, const char* cause,
                                 std::string_view text) {
    const Syntax& syntax = binding_.syntax;
    std::string where;
    if (syntax.kind == Syntax::kCsv) {
      where = fmt::format("column {} ({})", field + 1, shown(syntax.names[field]));
    } else if (syntax.kind == Syntax::kObjects) {
      where = "field " + shown(syntax.names[field]);
    } else if (field > 0 && record.is_vector) {
      where = fmt::format("value[{}]", field - 1);
    } else {
      where = field == 0 ? "time" : "value";
    }
    cause_ = fmt::format(", {}: {} {}", where, shown(text), cause);
    return false;
  }

  Block& block_;
  const Binding& binding_;
  TimeParser times_;
  TimeCell time_cell_;
  bool any_decimal_comma_ = std::ranges::count(binding_.syntax.marks, DecimalMark::kComma) > 0;
  std::string plain_;
  std::string cause_;   // Of the last refusal, worded to follow its place.
  bool fatal_ = false;  // It is not one that may be skipped.
};

}  // namespace

void parse(Block& block) { BlockParser(block).run(); }

}  // namespace weir::tools
