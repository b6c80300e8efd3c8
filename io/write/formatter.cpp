#include "io/write/formatter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "io/text/numbers.hpp"

namespace weir::io {
namespace {

/// The types from kText on are text, and are named as in Form.
enum class CellType : std::uint8_t {
  kNumber,
  kBoolean,
  kInt64,
  kTime,
  kDate,
  kClock,
  kText,
  kMixed,
  kKey,
  kCopy
};

CellType cell_type(const ResultShape& shape, std::size_t output, std::size_t index) {
  const Column& column = shape.outputs[output].columns[index];
  const Form source = shape.sources[output][index];
  if (column.kind == Kind::kText) {
    if (source == Form::kMixed) return CellType::kMixed;
    return source == Form::kKey    ? CellType::kKey
           : source == Form::kCopy ? CellType::kCopy
                                   : CellType::kText;
  }
  if (column.kind == Kind::kInt64) {
    if (column.is_time) return CellType::kTime;
    return source == Form::kDate    ? CellType::kDate
           : source == Form::kClock ? CellType::kClock
                                    : CellType::kInt64;
  }
  return is_boolean(shape.outputs[output].type) ? CellType::kBoolean : CellType::kNumber;
}

/// For one thread.
struct TimeWriters {
  explicit TimeWriters(const Layout& layout)
      : times(layout.time),
        dates(layout.style_of(Form::kDate)),
        clocks(layout.style_of(Form::kClock)) {}

  TimeWriter& of(CellType type) {
    return type == CellType::kTime ? times : type == CellType::kDate ? dates : clocks;
  }

  TimeWriter times;
  TimeWriter dates;
  TimeWriter clocks;
};

std::string_view unmarked(std::string_view text) {
  return text.starts_with(kTextMark) ? text.substr(1) : text;
}

void append_number(Buffer& out, double value) {
  out.end_at(write_number(out.room(kNumberBytes), value));
}
void append_integer(Buffer& out, std::int64_t value) {
  out.end_at(write_integer(out.room(kNumberBytes), value));
}
void append_time(Buffer& out, TimeWriter& times, Time time) {
  out.end_at(times.write(out.room(TimeWriter::kMostBytes), time));
}
void append_boolean(Buffer& out, double value) { out.append(value != 0 ? "true" : "false"); }

/// The header of a table that several outputs share. A name that two outputs have is one column,
/// where that keeps each output's cells in their order.
class Heading {
 public:
  /// The place of a column called `name`, not before `earliest`.
  std::size_t place(const std::string& name, std::size_t earliest) {
    std::vector<std::size_t>& places = places_[name];
    const auto found = std::ranges::lower_bound(places, earliest);
    if (found != places.end()) return *found;

    std::string unique = name;
    for (std::size_t n = std::max<std::size_t>(places.size(), 1); !taken_.insert(unique).second;) {
      unique = fmt::format("{}_{}", name, ++n);
    }
    places.push_back(names_.size());
    names_.push_back(unique);
    return places.back();
  }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_;
  std::set<std::string> taken_;
  std::map<std::string, std::vector<std::size_t>> places_;
};

class CsvFormatter final : public Formatter {
 public:
  CsvFormatter(const ResultShape& shape, CsvStyle style) : layout_(shape.layout), style_(style) {
    const bool labelled = shape.outputs.size() > 1;
    const std::size_t times = layout_.has_time() ? 1 : 0;
    if (times > 0) heading_.place(layout_.time_name.empty() ? "time" : layout_.time_name, 0);
    if (labelled) heading_.place("port", heading_.place("operator", times) + 1);
    const std::size_t leading = heading_.names().size();

    for (std::size_t o = 0; o < shape.outputs.size(); ++o) {
      const Output& output = shape.outputs[o];
      Line& line = lines_.emplace_back();
      if (labelled) line.label = label_of(output).substr(1 - times);
      line.last_place = std::max<std::size_t>(leading, 1) - 1;
      for (std::size_t i = 0, earliest = leading; i < output.columns.size(); ++i) {
        const std::size_t place = heading_.place(output.columns[i].name, earliest);
        line.cells.push_back({cell_type(shape, o, i), place - line.last_place});
        line.last_place = place;
        earliest = place + 1;
      }
    }
  }

  [[nodiscard]] std::string header() const override {
    Buffer out;
    for (const std::string& name : heading_.names()) {
      if (!out.empty()) out.append(style_.delimiter);
      append_csv_text(out, name, style_);
    }
    out.append('\n');
    return std::string(out.view());
  }

  void append(const ResultBuffer& results, Buffer& out) const override {
    TimeWriters writers(layout_);
    ResultBuffer::Player in(results);
    const std::size_t places = heading_.names().size();
    const char delimiter = style_.delimiter;
    for (std::size_t row = results.rows(); row > 0; --row) {
      const Time time = in.time();
      const Line& line = lines_[in.output()];
      // Room for all but text is taken once, which keeps the end in a register.
      const std::size_t most_bytes =
          line.label.size() + places + (line.cells.size() + 1) * kCellBytes;
      char* end = writers.times.write(out.room(most_bytes), time);
      end = std::copy_n(line.label.data(), line.label.size(), end);
      for (const Slot cell : line.cells) {
        *end = delimiter;
        end = cell.step == 1 ? end + 1 : std::fill_n(end, cell.step, delimiter);
        if (!in.present()) continue;
        if (cell.type < CellType::kText) {
          end = write_value(end, in, cell.type, writers);
          continue;
        }
        out.end_at(end);
        append_csv_text(out, unmarked(in.text()), style_);
        end = out.room(most_bytes);
      }
      end = std::fill_n(end, places - 1 - line.last_place, delimiter);
      *end++ = '\n';
      out.end_at(end);
    }
  }

 private:
  static constexpr std::size_t kCellBytes = std::max(kNumberBytes, TimeWriter::kMostBytes);

  struct Slot {
    CellType type;
    std::size_t step;  // From the place of the cell before.
  };
  struct Line {
    std::string label;
    std::vector<Slot> cells;
    std::size_t last_place = 0;
  };

  [[nodiscard]] std::string label_of(const Output& output) const {
    Buffer id;
    append_csv_text(id, output.operator_id, style_);
    return fmt::format("{0}{1}{0}o{2}", style_.delimiter, id.view(), output.port + 1);
  }

  static char* write_value(char* out, ResultBuffer::Player& in, CellType type,
                           TimeWriters& writers) {
    switch (type) {
      case CellType::kNumber:
        return write_number(out, in.number());
      case CellType::kInt64:
        return write_integer(out, in.int64());
      case CellType::kBoolean:
        return in.number() != 0 ? std::copy_n("true", 4, out) : std::copy_n("false", 5, out);
      default:
        return writers.of(type).write(out, in.int64());
    }
  }

  Layout layout_;
  CsvStyle style_;
  Heading heading_;
  std::vector<Line> lines_;
};

class JsonLinesFormatter final : public Formatter {
 public:
  explicit JsonLinesFormatter(const ResultShape& shape) : layout_(shape.layout) {
    const std::string after_time = layout_.has_time() ? fmt::format("{},", time_quote()) : "";
    for (std::size_t o = 0; o < shape.outputs.size(); ++o) {
      const Output& output = shape.outputs[o];
      Line& line = lines_.emplace_back();
      line.before_value = fmt::format(R"({}"operator":{},"port":"o{}","value":{})", after_time,
                                      json_text(output.operator_id), output.port + 1,
                                      is_vector(output.type) ? "[" : "");
      line.after_value = is_vector(output.type) ? "]}\n" : "}\n";
      for (std::size_t i = 0; i < output.columns.size(); ++i) {
        line.cells.push_back(cell_type(shape, o, i));
      }
    }
  }

  [[nodiscard]] std::string header() const override { return {}; }

  void append(const ResultBuffer& results, Buffer& out) const override {
    const std::string before_time =
        layout_.has_time() ? fmt::format(R"({{"time":{})", time_quote()) : "{";
    TimeWriters writers(layout_);
    ResultBuffer::Player in(results);
    for (std::size_t row = 0; row < results.rows(); ++row) {
      out.append(before_time);
      append_time(out, writers.times, in.time());
      const Line& line = lines_[in.output()];
      out.append(line.before_value);
      for (std::size_t i = 0; i < line.cells.size(); ++i) {
        if (i > 0) out.append(',');
        append_cell(in, line.cells[i], writers, out);
      }
      out.append(line.after_value);
    }
  }

 private:
  struct Line {
    std::string before_value;
    std::string_view after_value;
    std::vector<CellType> cells;
  };

  [[nodiscard]] std::string_view time_quote() const {
    const TimeForm form = layout_.time.form;
    return form == TimeForm::kDate || form == TimeForm::kClock ? "\"" : "";
  }

  void append_cell(ResultBuffer::Player& in, CellType type, TimeWriters& writers,
                   Buffer& out) const {
    if (!in.present()) return out.append("null");
    switch (type) {
      case CellType::kNumber:
        return append_json_number(out, in.number());
      case CellType::kBoolean:
        return append_boolean(out, in.number());
      case CellType::kInt64:
        return append_integer(out, in.int64());
      case CellType::kTime:
      case CellType::kDate:
      case CellType::kClock: {
        const std::string_view quote = type == CellType::kTime ? time_quote() : "\"";
        out.append(quote);
        append_time(out, writers.of(type), in.int64());
        return out.append(quote);
      }
      default: {
        const std::string_view text = in.text();
        if (type == CellType::kMixed && text.empty()) return out.append("null");
        return is_bare(text, type) ? out.append(text) : append_json_text(out, unmarked(text));
      }
    }
  }

  static void append_json_number(Buffer& out, double value) {
    if (std::isfinite(value)) return append_number(out, value);
    out.append('"');
    append_number(out, value);
    out.append('"');
  }

  /// A key beyond 2^53 goes in quotes, as most readers of JSON would round it.
  static bool is_bare(std::string_view text, CellType type) {
    if (type == CellType::kCopy) return is_json_literal(text);
    if (type == CellType::kText || !is_json_number(text)) return false;
    double value = 0;
    const Spelling spelling = classify(text, value);
    return spelling == Spelling::kInteger ||
           (type == CellType::kMixed && spelling == Spelling::kReal);
  }

  Layout layout_;
  std::vector<Line> lines_;
};

}  // namespace

std::unique_ptr<Formatter> csv_formatter(const ResultShape& shape, CsvStyle style) {
  return std::make_unique<CsvFormatter>(shape, style);
}

std::unique_ptr<Formatter> json_lines_formatter(const ResultShape& shape) {
  return std::make_unique<JsonLinesFormatter>(shape);
}

}  // namespace weir::io
