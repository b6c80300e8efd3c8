#pragma once

// Records of JSON Lines, checked in full. Unlike a table's reader, this gives nested values too.

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/buffer.hpp"
#include "io/read/syntax.hpp"

namespace weir::tools {

/// Equal values compare equal however they were written: a string has no escapes, a number is
/// canonical(), and a nested value has no spaces and its fields in order. Null is absent.
struct JsonValue {
  io::Cell::Type type = io::Cell::kAbsent;
  std::string text;

  [[nodiscard]] bool absent() const noexcept { return type == io::Cell::kAbsent; }
  friend bool operator==(const JsonValue&, const JsonValue&) = default;
};

void append_json_value(io::Buffer& out, const JsonValue& value);

/// Picks some fields from each record: the one of exactly that name, or else one that differs only
/// in case and spaces.
class FieldPicker {
 public:
  explicit FieldPicker(std::vector<std::string> names);
  FieldPicker(const FieldPicker&) = delete;
  FieldPicker& operator=(const FieldPicker&) = delete;
  ~FieldPicker();

  /// `line` is part of a Buffer. Returns what is wrong with it, or nothing.
  [[nodiscard]] std::string read(std::string_view line);
  /// Those of the last line, in the order of the names. The caller may move from them.
  [[nodiscard]] std::span<JsonValue> values() noexcept { return values_; }

 private:
  class Parser;

  std::unique_ptr<Parser> parser_;
  std::vector<JsonValue> values_;
};

/// Takes the first line off `text`, and returns it without its end or the spaces around it.
[[nodiscard]] std::string_view take_line(std::string_view& text) noexcept;

}  // namespace weir::tools
