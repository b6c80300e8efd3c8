// JSON Lines. Numbers are handed on as they were spelt, so that a table reads the same in JSON as
// in CSV, and long integers stay exact.

#include <simdjson.h>

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "io/buffer.hpp"
#include "io/read/lines.hpp"
#include "io/read/syntax.hpp"
#include "io/text/json_strings.hpp"
#include "io/text/names.hpp"
#include "io/text/numbers.hpp"

namespace weir::io {
namespace {

namespace json = simdjson::ondemand;

static_assert(Buffer::kPadding >= simdjson::SIMDJSON_PADDING);

/// Every block costs an index of the names, so a line of endless fields must not teach them all.
constexpr std::size_t kMostNames = 10'000;

/// Walks over lines that each hold an object, and hands its fields to a subclass.
class ObjectCursor : public Cursor {
 public:
  explicit ObjectCursor(std::string_view text) : rest_(text) {}

  const Record* next() final {
    do {
      if (rest_.empty()) return nullptr;
      record_.text = take_line();
    } while (trimmed(record_.text).empty());

    record_.fault.clear();
    if (!unescaped_.empty()) unescaped_.clear();
    begin_object();
    if (read_object() != simdjson::SUCCESS) {
      const bool comma = trimmed(record_.text).ends_with("},");
      record_.fault = shown(record_.text) + " is not one whole JSON object" +
                      (comma ? ", as a comma follows it; remove the comma" : "");
    }
    end_object();
    record_.cells = cells;
    return &record_;
  }

 protected:
  virtual void begin_object() = 0;
  virtual simdjson::error_code read_field(std::string_view name, json::value value) = 0;
  virtual void end_object() {}

  simdjson::error_code read_name(json::field& field, std::string_view& name) {
    const char* const raw = field.key().raw();
    return field.unescaped_key().get(name) == simdjson::SUCCESS ? simdjson::SUCCESS
                                                                : unescape(raw, name);
  }

  simdjson::error_code read_cell(json::value value, Cell& cell) {
    std::string_view token = value.raw_json_token();
    if (token.starts_with('"')) {
      cell.type = Cell::kString;
      const auto error = value.get_string().get(cell.text);
      return error == simdjson::STRING_ERROR ? unescape(token.data() + 1, cell.text) : error;
    }
    token = trimmed(token);
    if (token.empty()) return simdjson::TAPE_ERROR;
    double number = 0;
    if (token[0] == '[' || token[0] == '{') {
      cell = {token, Cell::kNested};
    } else if (token == "true" || token == "false") {
      cell = {token, Cell::kBoolean};
    } else if (token == "null") {
      cell = {};
    } else if (is_digit(token[0]) || parse_number(token, number)) {  // Python writes a bare NaN.
      cell = {token, Cell::kPlain};
    } else {
      return simdjson::TAPE_ERROR;
    }
    return simdjson::SUCCESS;
  }

  Record& record() { return record_; }
  void note_repeated(std::string_view name) {
    record_.fault = "the field " + shown(name) + " is given twice";
  }

  std::vector<Cell> cells;

 private:
  simdjson::error_code unescape(const char* raw, std::string_view& text) {
    if (!unescape_json(raw, unescaped_.emplace_back())) return simdjson::STRING_ERROR;
    text = unescaped_.back();
    return simdjson::SUCCESS;
  }

  std::string_view take_line() {
    // Files that are joined end to end may each begin with one.
    if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
    // Looking for LF again after each CR would make a file of CR alone quadratic.
    if (from_lf_ >= rest_.size())
      from_lf_ = rest_.size() - std::min(rest_.find('\n'), rest_.size());
    std::string_view line = rest_.substr(0, rest_.size() - from_lf_);
    line = line.substr(0, line.find('\r'));
    rest_.remove_prefix(line.size());
    while (!rest_.empty() && is_line_end(rest_[0])) rest_.remove_prefix(1);
    return line;
  }

  simdjson::error_code read_object() {
    const std::string_view line = record_.text;
    json::document document;
    json::object object;
    if (auto error = parser_.iterate(line, line.size() + Buffer::kPadding).get(document)) {
      return error;
    }
    // The parser counts on a last brace to stop at.
    if (!trimmed(line).ends_with('}')) return simdjson::TAPE_ERROR;
    if (auto error = document.get_object().get(object)) return error;
    for (auto entry : object) {
      json::field field;
      std::string_view name;
      if (auto error = std::move(entry).get(field)) return error;
      if (auto error = read_name(field, name)) return error;
      if (auto error = read_field(name, field.value())) return error;
    }
    const bool at_end = document.current_location().error() == simdjson::OUT_OF_BOUNDS;
    return at_end ? simdjson::SUCCESS : simdjson::TAPE_ERROR;
  }

  std::string_view rest_;
  std::size_t from_lf_ = SIZE_MAX;  // From the next LF to the end.
  json::parser parser_;
  std::deque<std::string> unescaped_;
  Record record_;
};

class FlatCursor final : public ObjectCursor {
 public:
  FlatCursor(const std::vector<std::string>& names, std::string_view text)
      : ObjectCursor(text), names_(names) {
    cells.resize(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) indices_.emplace(names[i], i);
    for (std::size_t i = 0; i < names.size(); ++i) indices_.emplace(folded(names[i]), i);
  }

 private:
  void begin_object() override {
    for (const std::size_t field : filled_) cells[field] = {};
    filled_.clear();
    record().unknown_field.reset();
    expected_ = 0;
  }

  simdjson::error_code read_field(std::string_view name, json::value value) override {
    // Nearly always, fields come in the order of the first object.
    if (expected_ >= names_.size() || names_[expected_] != name) {
      auto found = indices_.find(std::string(name));
      if (found == indices_.end()) found = indices_.find(folded(name));
      if (found == indices_.end()) {
        if (!record().unknown_field) record().unknown_field = name;
        return simdjson::SUCCESS;
      }
      expected_ = found->second;
    }
    filled_.push_back(expected_);
    Cell& cell = cells[expected_++];
    if (cell.type != Cell::kAbsent) note_repeated(name);
    return read_cell(value, cell);
  }

  const std::vector<std::string>& names_;
  std::unordered_map<std::string, std::size_t> indices_;
  std::size_t expected_ = 0;
  std::vector<std::size_t> filled_;  // So that a sparse row costs only what it holds.
};

class MessageCursor final : public ObjectCursor {
 public:
  using ObjectCursor::ObjectCursor;

 private:
  void begin_object() override {
    cells.assign(1, Cell{});
    record().port = 0;
    record().is_vector = false;
    has_value_ = false;
  }

  simdjson::error_code read_field(std::string_view name, json::value value) override {
    if (same_name(name, "time")) {
      if (cells[0].type != Cell::kAbsent) note_repeated(name);
      return read_cell(value, cells[0]);
    }
    if (same_name(name, "value")) {
      if (std::exchange(has_value_, true)) note_repeated(name);
      return read_value(value);
    }
    return same_name(name, "port") ? read_port(value) : simdjson::SUCCESS;
  }

  void end_object() override {
    if (!has_value_ && record().fault.empty()) record().fault = "the message has no \"value\"";
  }

  simdjson::error_code read_value(json::value value) {
    record().is_vector = value.raw_json_token().starts_with('[');
    if (!record().is_vector) return read_cell(value, cells.emplace_back());
    json::array array;
    if (auto error = value.get_array().get(array)) return error;
    for (auto entry : array) {
      if (cells.size() == kMostCells) {
        if (record().fault.empty()) record().fault = too_many_cells();
        cells.pop_back();
      }
      json::value element;
      if (auto error = std::move(entry).get(element)) return error;
      if (auto error = read_cell(element, cells.emplace_back())) return error;
    }
    return simdjson::SUCCESS;
  }

  simdjson::error_code read_port(json::value value) {
    Cell cell;
    if (auto error = read_cell(value, cell)) return error;
    if (const auto port = parse_port(cell.text)) {
      record().port = *port;
    } else if (cell.type != Cell::kAbsent) {
      record().fault = shown(cell.text) + " is not a port: expected i1, i2, ...";
    }
    return simdjson::SUCCESS;
  }

  bool has_value_ = false;
};

class NamedCursor final : public ObjectCursor {
 public:
  NamedCursor(std::string_view inner, std::string_view text) : ObjectCursor(text), inner_(inner) {}

 private:
  void begin_object() override { named_.clear(); }
  void end_object() override { record().named = named_; }

  simdjson::error_code read_field(std::string_view name, json::value value) override {
    if (name != inner_ || !value.raw_json_token().starts_with('{')) return add(name, value, false);
    named_.push_back({name, {"{}", Cell::kNested}});
    json::object object;
    if (auto error = value.get_object().get(object)) return error;
    for (auto entry : object) {
      json::field field;
      if (auto error = std::move(entry).get(field)) return error;
      if (auto error = read_name(field, name)) return error;
      if (auto error = add(name, field.value(), true)) return error;
    }
    return simdjson::SUCCESS;
  }

  simdjson::error_code add(std::string_view name, json::value value, bool is_inner) {
    if (named_.size() >= kMostCells) {
      record().fault = too_many_cells();
      return simdjson::SUCCESS;
    }
    Cell& cell = named_.emplace_back(name, Cell{}, is_inner).cell;
    if (auto error = read_cell(value, cell); error || cell.type != Cell::kNested) return error;
    const auto error = simdjson::to_json_string(value).get(cell.text);
    // It may run on to the next token.
    cell.text = cell.text.substr(0, cell.text.find_last_of("]}") + 1);
    return error;
  }

  std::string_view inner_;
  std::vector<NamedCell> named_;
};

/// Learns the names of the fields, and what the first object is like.
class SurveyCursor final : public ObjectCursor {
 public:
  using ObjectCursor::ObjectCursor;

  struct Traits {
    bool has_time = false;
    bool has_value = false;
    bool has_vector = false;
    bool has_port = false;
    bool has_other = false;
  };

  [[nodiscard]] const Traits& traits() const { return traits_; }
  [[nodiscard]] const std::vector<std::string>& fields() const { return fields_; }

 private:
  void begin_object() override {
    traits_ = {};
    fields_.clear();
  }

  simdjson::error_code read_field(std::string_view name, json::value value) override {
    Cell cell;
    if (auto error = read_cell(value, cell)) return error;
    if (fields_.size() < kMostNames) fields_.emplace_back(name);
    if (same_name(name, "time")) {
      traits_.has_time = true;
    } else if (same_name(name, "value")) {
      traits_.has_value = true;
      traits_.has_vector = cell.type == Cell::kNested && cell.text[0] == '[';
    } else if (same_name(name, "port") && parse_port(cell.text)) {
      traits_.has_port = true;
    } else {
      traits_.has_other = true;
    }
    return simdjson::SUCCESS;
  }

  Traits traits_;
  std::vector<std::string> fields_;
};

Syntax::Kind kind_of(const SurveyCursor::Traits& first, Syntax::Kind bare_value) {
  if (!first.has_time || !first.has_value) return Syntax::kObjects;
  if (first.has_vector || first.has_port) return Syntax::kMessages;
  return first.has_other ? Syntax::kObjects : bare_value;
}

}  // namespace

std::unique_ptr<Cursor> json_cursor(const Syntax& syntax, std::string_view text) {
  if (syntax.kind == Syntax::kMessages) return std::make_unique<MessageCursor>(text);
  return std::make_unique<FlatCursor>(syntax.names, text);
}

std::unique_ptr<Cursor> named_cursor(std::string_view inner, std::string_view text) {
  return std::make_unique<NamedCursor>(inner, text);
}

Opening open_json_lines(std::string_view text, Syntax::Kind bare_value) {
  Opening opening{.syntax = {.kind = Syntax::kObjects}};
  std::vector<std::string>& names = opening.syntax.names;
  std::unordered_map<std::string, std::size_t> first_seen_in;  // By folded name: which object.

  SurveyCursor objects(text);
  std::size_t count = 0;
  while (const Record* record = objects.next()) {
    if (!record->fault.empty()) {
      if (count == 0 && opening.fault.empty()) {
        opening.fault = record->fault + "; JSON Lines have one object on each line";
      }
      continue;
    }
    if (count++ == 0) {
      opening.fault.clear();
      opening.syntax.kind = kind_of(objects.traits(), bare_value);
      if (opening.syntax.kind == Syntax::kMessages) break;
    }
    for (const std::string& name : objects.fields()) {
      if (names.size() == kMostNames) break;
      // Names that differ only in case are two columns if they start out side by side.
      const auto [entry, is_new] = first_seen_in.emplace(folded(name), count);
      if (is_new || (entry->second == count && std::ranges::count(names, name) == 0)) {
        names.push_back(name);
      }
    }
  }
  return opening;
}

std::optional<std::size_t> parse_port(std::string_view name) {
  std::int64_t number = 0;
  if (!(name.starts_with('i') || name.starts_with('o')) || !parse_integer(name.substr(1), number) ||
      number < 1) {
    return std::nullopt;
  }
  return number - 1;
}

}  // namespace weir::io
