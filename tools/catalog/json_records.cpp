#include "tools/catalog/json_records.hpp"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <map>

#include "io/read/lines.hpp"
#include "io/text/json_strings.hpp"
#include "io/text/names.hpp"
#include "io/text/numbers.hpp"
#include "io/write/quoting.hpp"

namespace weir::tools {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr int kDeepestValue = 100;

/// simdjson refuses half of a surrogate pair, which `raw`, the text after the quote, may have.
std::string text_of(simdjson::simdjson_result<std::string_view> unescaped, const char* raw) {
  std::string text;
  if (unescaped.error() == simdjson::STRING_ERROR && io::unescape_json(raw, text)) return text;
  return std::string(unescaped.value());
}

std::string name_of_field(ondemand::field& field) {
  const char* const raw = field.key().raw();
  return text_of(field.unescaped_key(), raw);
}

/// JSON's grammar, and what Python writes for numbers that are not finite.
bool is_number_token(std::string_view token) {
  const std::string_view bare = token.substr(token.starts_with('-') ? 1 : 0);
  return io::is_json_number(token) || bare == "NaN" || bare == "Infinity";
}

std::string nested_text(const JsonValue& value) {
  return value.type == io::Cell::kString ? io::json_text(value.text)
         : value.absent()                ? "null"
                                         : value.text;
}

void read_json_value(ondemand::value value, int depth, JsonValue& out);

std::string array_text(ondemand::array array, int depth) {
  std::string text = "[";
  JsonValue element;
  for (auto entry : array) {
    read_json_value(entry.value(), depth, element);
    if (text.size() > 1) text += ',';
    text += nested_text(element);
  }
  return text + ']';
}

std::string object_text(ondemand::object object, int depth) {
  std::map<std::string, JsonValue> fields;
  for (ondemand::field field : object) {
    JsonValue& value = fields[name_of_field(field)];
    read_json_value(field.value(), depth, value);
  }
  std::string text = "{";
  for (const auto& [name, value] : fields) {
    if (text.size() > 1) text += ',';
    text += io::json_text(name) + ':' + nested_text(value);
  }
  return text + '}';
}

void read_json_value(ondemand::value value, int depth, JsonValue& out) {
  if (depth > kDeepestValue) throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
  const std::string_view token = io::trimmed(value.raw_json_token());
  if (token.starts_with('"')) {
    out.type = io::Cell::kString;
    out.text = text_of(value.get_string(), token.data() + 1);
  } else if (token.starts_with('[')) {
    out = {io::Cell::kNested, array_text(value.get_array(), depth + 1)};
  } else if (token.starts_with('{')) {
    out = {io::Cell::kNested, object_text(value.get_object(), depth + 1)};
  } else if (token == "true" || token == "false") {
    out = {io::Cell::kBoolean, std::string(token)};
  } else if (token == "null") {
    out = {};
  } else if (is_number_token(token)) {
    std::array<char, io::kNumberBytes> scratch;
    out.type = io::Cell::kPlain;
    out.text = io::canonical(token, scratch.data());
  } else {
    throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
  }
}

}  // namespace

class FieldPicker::Parser {
 public:
  explicit Parser(std::vector<std::string> names) : names_(std::move(names)) {}

  std::string read(std::string_view line, std::vector<JsonValue>& values) {
    values.assign(names_.size(), {});
    exact_.assign(names_.size(), false);
    // The parser counts on a last brace to stop at.
    if (!line.ends_with('}')) throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    ondemand::document document = parser_.iterate(line, line.size() + io::Buffer::kPadding);
    for (ondemand::field field : document.get_object()) {
      const std::string name = name_of_field(field);
      JsonValue* const place = place_for(name, values);
      if (place == nullptr) return "the field " + io::shown(name) + " is given twice";
      read_json_value(field.value(), 1, *place);
    }
    if (document.current_location().error() != simdjson::OUT_OF_BOUNDS) {
      throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    }
    return {};
  }

 private:
  /// Null if it has been filled already.
  JsonValue* place_for(std::string_view name, std::vector<JsonValue>& values) {
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (names_[i] != name) continue;
      if (exact_[i]) return nullptr;
      exact_[i] = true;
      return &values[i];
    }
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (!exact_[i] && io::same_name(names_[i], name)) return &values[i];
    }
    return &unwanted_;
  }

  std::vector<std::string> names_;
  std::vector<bool> exact_;
  JsonValue unwanted_;
  ondemand::parser parser_;
};

FieldPicker::FieldPicker(std::vector<std::string> names)
    : parser_(std::make_unique<Parser>(std::move(names))) {}

FieldPicker::~FieldPicker() = default;

std::string FieldPicker::read(std::string_view line) {
  try {
    return parser_->read(line, values_);
  } catch (const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::UTF8_ERROR) return io::shown(line) + " is not UTF-8";
    if (error.error() == simdjson::DEPTH_ERROR) {
      return "values are nested more than " + std::to_string(kDeepestValue) + " deep";
    }
    return io::shown(line) + " is not one whole JSON object";
  }
}

void append_json_value(io::Buffer& out, const JsonValue& value) {
  if (value.type == io::Cell::kString) {
    io::append_json_text(out, value.text);
  } else {
    out.append(nested_text(value));
  }
}

std::string_view take_line(std::string_view& text) noexcept {
  const std::string_view line(text.begin(), std::ranges::find_if(text, io::is_line_end));
  text.remove_prefix(line.size());
  if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  return io::trimmed(line);
}

}  // namespace weir::tools
