#pragma once

// What the cells of a run's inputs mean. It is settled once, from the program and the first rows.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/read/options.hpp"
#include "io/read/syntax.hpp"
#include "io/text/times.hpp"
#include "weir/schema.hpp"

namespace weir::io {

/// What the program does with a column. With none of these, it may hold anything.
struct Use {
  bool key = false;
  bool computed = false;
  bool copied = false;
  bool as_written = false;   ///< Only a pipe reads it, so it stays text.
  bool is_property = false;  ///< A pipe reads it.

  /// The last two are left out: they only choose a Form, which a snapshot stores in their place.
  bool operator==(const Use& other) const noexcept {
    return key == other.key && computed == other.computed && copied == other.copied;
  }
};

/// How a column is held. The forms of text differ in which cells are numbers in JSON output.
enum class Form : std::uint8_t {
  kUnread,
  kNumber,
  kBoolean,
  kInt64,
  kText,   ///< None is.
  kMixed,  ///< Those that are spelt as numbers.
  kKey,    ///< Only plain integers.
  kCopy,   ///< Those that are spelt as numbers or booleans, and do not begin with kTextMark.
  kDate,   ///< Ticks since 1970.
  kClock,  ///< Ticks since midnight.
};

/// Goes before a JSON string that would otherwise come out as a number. It is no byte of UTF-8.
inline constexpr char kTextMark = '\xFF';

[[nodiscard]] inline bool is_json_literal(std::string_view text) noexcept {
  return is_json_number(text) || text == "true" || text == "false";
}

struct ColumnLayout {
  std::string name;
  Use use;
  Form form = Form::kUnread;
  std::size_t field = 0;   ///< Its place in the first table, which tells equal names apart.
  std::string currency{};  ///< The sign that its amounts have.
  ColumnType type = ColumnType::kUnstated;  ///< From the options of the run, so it is not stored.

  [[nodiscard]] bool holds_text() const noexcept {
    return form == Form::kText || form == Form::kMixed || form == Form::kKey || form == Form::kCopy;
  }
  [[nodiscard]] bool is_stated_numeric() const noexcept {
    return type == ColumnType::kNumber || type == ColumnType::kInteger ||
           type == ColumnType::kPercent;
  }
  /// Whether a decimal mark can change what its cells mean.
  [[nodiscard]] bool may_hold_numbers() const noexcept {
    if (!holds_text()) return form == Form::kNumber || form == Form::kInt64;
    return use.key ? is_stated_numeric() : form != Form::kText;
  }
};

struct PortLayout {
  PortType type = PortType::kVectorNumber;
  std::vector<ColumnLayout> columns;
  /// The program would read one more column if there were one.
  bool open_ended = false;
  /// No row of this port had come, so it has the fewest columns that the program accepts.
  bool width_guessed = false;
};

/// Is given a pipe's rows so far. Returns why a file of them would have another time, if it would.
using TimeReview = std::function<std::string(std::string_view rows)>;

struct Layout {
  std::string time_name = "time";
  std::size_t time_field = 0;  ///< As ColumnLayout::field.
  TimeStyle time;
  std::vector<PortLayout> ports;
  /// As the first input's Syntax has them.
  char delimiter = ',';
  DecimalMark mark = DecimalMark::kUnknown;
  /// The first column is the time only for as long as it does not go back. It is not stored.
  bool time_is_guess = false;
  /// Set if the time was chosen from fewer rows than a file would have shown. It is not stored.
  TimeReview review_time{};
  std::string reviewed_input{};  ///< The name of the pipe that it is for.

  [[nodiscard]] bool has_time() const noexcept { return time.form != TimeForm::kNone; }
  /// Of a column of Form::kDate or Form::kClock.
  [[nodiscard]] TimeStyle style_of(Form form) const;
  [[nodiscard]] Schema schema() const;
};

[[nodiscard]] constexpr bool is_vector(PortType type) noexcept {
  return type == PortType::kVectorNumber || type == PortType::kVectorBoolean;
}
[[nodiscard]] constexpr bool is_boolean(PortType type) noexcept {
  return type == PortType::kBoolean || type == PortType::kVectorBoolean;
}

[[nodiscard]] bool is_nan(std::string_view text) noexcept;
/// Whether a cell among a table's numbers or times stands for no value.
[[nodiscard]] bool is_missing(std::string_view text) noexcept;

/// The same for a time, which has more such words.
[[nodiscard]] bool is_missing_time(std::string_view text) noexcept;

/// What the first cells of a column were like.
class ColumnEvidence {
 public:
  /// With `may_choose_text` false, the cell cannot make the column one of text.
  void add(const Cell& cell, Syntax::Kind syntax, bool may_choose_text);
  /// Sets the form and the currency of a column whose use and type are known.
  void settle(ColumnLayout& column, PortType port) const;

 private:
  [[nodiscard]] Form form(const ColumnLayout& column) const;

  bool is_csv_ = false;
  bool text_ = false;       // Of CSV, any cell; of JSON, the first.
  bool fits_point_ = true;  // All cells are numbers under that decimal mark.
  bool fits_comma_ = true;
  bool long_integers_ = false;
  bool beyond_int64_ = false;  // A fraction, or too long.
  std::string first_;          // That was not missing.
};

/// The same for the time column.
class TimeEvidence {
 public:
  /// Returns whether it is a time.
  bool add(std::string_view text);
  /// Overrules what the cells show.
  void state(TimeForm form) { stated_ = form; }
  /// `tick` is zero if the user gave none.
  [[nodiscard]] TimeStyle style(std::chrono::nanoseconds tick, DateOrder dates) const;

 private:
  std::optional<TimeForm> form_;
  std::optional<TimeForm> stated_;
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

}  // namespace weir::io
