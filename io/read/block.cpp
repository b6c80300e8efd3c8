#include "io/read/block.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "io/read/cells.hpp"
#include "io/read/input.hpp"
#include "io/read/lines.hpp"
#include "io/text/names.hpp"

namespace weir::io {
namespace {

/// It comes along when a table is copied from a page, and is no row.
constexpr std::string_view kMarkdownFence = "```";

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
      } else if (fits(*record) && add_row(*record)) {
        continue;
      }
      if (!set_aside(*record)) break;
    }
    block_.make_views();
  }

 private:
  void reset() {
    const std::vector<PortLayout>& ports = binding_.layout.ports;
    block_.ports.resize(ports.size());
    parsers_.resize(ports.size());
    for (std::size_t port = 0; port < ports.size(); ++port) {
      block_.ports[port].columns.resize(ports[port].columns.size());
      truncate(block_.ports[port], 0);
      if (ports.size() == 1 || port == binding_.options.port)
        reserve(block_.ports[port], ports[port]);
      for (std::size_t i = 0; i < std::min(ports[port].columns.size(), binding_.fields.size());
           ++i) {
        if (ports[port].columns[i].form != Form::kUnread)
          parsers_[port].emplace_back(block_, port, i);
      }
    }
    block_.stretches.clear();
    block_.rejected.clear();
    block_.first_malformed.clear();
    block_.fault.clear();
    block_.timeless.clear();
    block_.repeated.clear();
  }

  /// For a record that gave no row. Returns whether to go on.
  [[gnu::noinline]] bool set_aside(const Record& record) {
    const ReadOptions& options = binding_.options;
    const bool lacks_time = std::exchange(lacks_time_, false);
    if (record.text == kMarkdownFence) return true;
    const AsidePlaces places = fatal_ ? AsidePlaces{} : aside_places(binding_, record);
    if (places.any()) {
      block_.timeless.push_back({extent_of(record), rows_, places, lacks_time, cause_});
    } else if (lacks_time && (options.skip_bad_rows || options.keeps_rejects)) {
      block_.rejected.push_back({extent_of(record), Reject::kMissingTime});
    } else if (options.skip_bad_rows && !fatal_) {
      if (block_.first_malformed.empty()) {
        block_.first_malformed = block_.place(extent_of(record)) + cause_;
      }
      block_.rejected.push_back({extent_of(record), Reject::kMalformed});
    } else {
      block_.fault = block_.place(extent_of(record)) + cause_ + (fatal_ ? "" : kSkipAdvice);
    }
    return block_.fault.empty();
  }

  /// Many blocks are held at once, so they must not leave a trail of outgrown arrays.
  void reserve(PortRows& rows, const PortLayout& port) const {
    if (rows.times.capacity() > 0) return;
    const std::size_t lines = count_line_ends(block_.text.view());
    const std::size_t size =
        std::min(lines + lines / 16, block_.text.size() / (port.columns.size() + 1));
    rows.times.reserve(size);
    rows.records.reserve(size);
    for (std::size_t i = 0; i < port.columns.size(); ++i) {
      if (port.columns[i].holds_text()) rows.columns[i].texts.reserve(size);
      if (port.columns[i].form == Form::kNumber) rows.columns[i].numbers.reserve(size);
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
    Time time = 0;
    Time repeat = 0;
    if (!time_is_literal_ ||
        times_.parse(record.cells[binding_.time_field].text, time) != nullptr) {
      if (!read_time(record, time, repeat)) return false;
    }
    const std::size_t port = port_of(record);
    PortRows& rows = block_.ports[port];
    const std::size_t row = rows.times.size();
    for (ColumnParser& column : parsers_[port]) {
      const Cell& cell = record.cells[column.field()];
      if (const char* cause = column.add(cell, row)) {
        truncate(rows, row);
        return refuse_cell(record, column.field(), cause, cell.text);
      }
    }
    if (repeat != 0) block_.repeated.push_back({rows_, repeat});
    note_row(record, port, time);
    return true;
  }

  [[gnu::noinline]] bool read_time(const Record& record, Time& time, Time& repeat) {
    if (!binding_.layout.has_time()) {
      if (const std::optional<std::size_t> label = label_of_total(binding_, record)) {
        return refuse(fmt::format(
            "{} may be a total, but does not end the table; give --types {} if it is a row",
            shown(record.cells[*label].text), shown(binding_.syntax.names[*label] + "=text")));
      }
      return !repeats_header(binding_.syntax, record);
    }
    const std::size_t field = binding_.time_field;
    const std::string_view text = time_cell_.plain(record);
    const char* const cause = times_.parse(text, time);
    if (cause == kRepeatedHour) repeat = times_.repeat();
    if (cause == nullptr || cause == kRepeatedHour) return true;
    lacks_time_ = is_missing_time(text);
    if (lacks_time_) return refuse("the row has no time");
    const std::string_view written = binding_.day_field ? text : trimmed(record.cells[field].text);
    const char* const advice = notation_advice(written, binding_.syntax.mark_of(field));
    return refuse_cell(record, field, advice != nullptr ? advice : cause, written);
  }

  [[gnu::always_inline]] void note_row(const Record& record, std::size_t port, Time time) {
    PortRows& rows = block_.ports[port];
    if (block_.stretches.empty() || block_.stretches.back().port != port) {
      block_.stretches.push_back({port, rows.times.size(), 0});
    }
    ++block_.stretches.back().count;
    ++rows_;
    rows.times.push_back(time);
    rows.records.push_back(extent_of(record));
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
  bool time_is_literal_ = binding_.layout.has_time() && time_cell_.is_literal();
  std::vector<std::vector<ColumnParser>> parsers_;  // By port, for the columns that are read.
  std::size_t rows_ = 0;
  std::string cause_;   // Of the last refusal, worded to follow its place.
  bool fatal_ = false;  // It is not one that may be skipped.
  bool lacks_time_ = false;
};

}  // namespace

void parse(Block& block) { BlockParser(block).run(); }

}  // namespace weir::io
