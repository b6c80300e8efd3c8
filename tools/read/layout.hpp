#pragma once

// What the cells of a run's inputs mean. It is settled once, from the program and the first rows.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/read/syntax.hpp"
#include "tools/text/times.hpp"
#include "weir/schema.hpp"

namespace weir::tools {

/// What the program does with a column. With none of these, it may hold anything.
struct Use {
  bool key = false;
  bool computed = false;
  bool copied = false;
  bool as_written = false;  ///< Only a pipe reads it, so it stays text.

  /// The last is left out: it only chooses a Form, which a snapshot stores in its place.
  bool operator==(const Use& other) const noexcept {
    return key == other.key && computed == other.computed && copied == other.copied;
  }
};

enum class Form : std::uint8_t {
  kUnread,
  kNumber,
  kBoolean,
  kInt64,
  kText,
  kMixed,  ///< Each cell is a number or text by its own spelling, and is held as canonical() text.
};

struct ColumnLayout {
  std::string name;
  Use use;
  Form form = Form::kUnread;
  std::size_t field = 0;  ///< Its place in the first table, which tells equal names apart.
};

struct PortLayout {
  PortType type = PortType::kVectorNumber;
  std::vector<ColumnLayout> columns;
  /// The program would read one more column if there were one.
  bool open_ended = false;
  /// No row of this port had come, so it has the fewest columns that the program accepts.
  bool width_guessed = false;
};

struct Layout {
  std::string time_name = "time";
  std::size_t time_field = 0;  ///< As ColumnLayout::field.
  TimeStyle time;
  std::vector<PortLayout> ports;
  /// As the first input's Syntax has them.
  char delimiter = ',';
  DecimalMark mark = DecimalMark::kUnknown;

  [[nodiscard]] Schema schema() const;
};

[[nodiscard]] constexpr bool is_vector(PortType type) noexcept {
  return type == PortType::kVectorNumber || type == PortType::kVectorBoolean;
}
[[nodiscard]] constexpr bool is_boolean(PortType type) noexcept {
  return type == PortType::kBoolean || type == PortType::kVectorBoolean;
}

/// Whether a cell that is no key stands for no value.
[[nodiscard]] constexpr bool is_missing(std::string_view text) noexcept {
  return text.empty() || text == "NA" || text == "null" || text == "NULL";
}

/// What the first cells of a column were like.
class ColumnEvidence {
 public:
  void add(const Cell& written, DecimalMark mark = DecimalMark::kUnknown);
  [[nodiscard]] Form form(Use use, PortType port) const;

 private:
  bool numbers_ = false;
  bool text_ = false;
  bool long_integers_ = false;
  bool beyond_int64_ = false;  // A fraction, or too long.
};

/// The same for the time column.
class TimeEvidence {
 public:
  /// Returns whether it is a time.
  bool add(std::string_view text);
  /// `tick` is zero if the user gave none.
  [[nodiscard]] TimeStyle style(std::chrono::nanoseconds tick, DateOrder dates) const;

 private:
  std::optional<TimeForm> form_;
  bool beyond_seconds_ = false;
};

/// Finds a record's time, which may be in two cells or have a decimal comma.
class TimeCell {
 public:
  TimeCell(const Syntax& syntax, std::size_t field, std::optional<std::size_t> day_field)
      : field_(field), day_field_(day_field), mark_(syntax.mark_of(field)) {}

  /// Whether the cell as it stands, if TimeParser takes it, means what plain() would.
  [[nodiscard]] bool is_literal() const noexcept {
    return !day_field_ && mark_ != DecimalMark::kComma;
  }

  /// As TimeParser reads it. It lasts until the next call.
  [[nodiscard]] std::string_view plain(const Record& record);

 private:
  std::size_t field_;
  std::optional<std::size_t> day_field_;
  DecimalMark mark_;
  std::string plain_;
};

}  // namespace weir::tools
