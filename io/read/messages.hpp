#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/buffer.hpp"
#include "io/failure.hpp"
#include "io/read/input.hpp"
#include "io/read/time_column.hpp"
#include "weir/pipe.hpp"
#include "weir/schema.hpp"

namespace weir::io {

/// A message as a file gives it.
struct FiledMessage {
  PipeMessage message;
  std::uint64_t line = 0;
  std::string_view text;  ///< As it was written; valid until the reader moves on.
  std::chrono::nanoseconds service{0};
};

/// A record that is no message. The reader can go on after it.
class BadMessage : public Failure {
 public:
  using Failure::Failure;
};

/// Reads messages: `{"time":MS,"properties":{...},"body":"..."}`, or flat objects or rows of CSV
/// whose fields are the properties, or plain lines, each a body. A message that cannot be read is a
/// BadMessage that names its line.
class MessageReader {
 public:
  enum class Times : std::uint8_t {
    kOptional,  ///< Only a field called `time` counts, and without one it is now.
    kUsual,     ///< So does one with another usual name.
    kRequired,  ///< The same, or else a table's time column. `service_ms` is read too.
  };

  /// Waits for the first message.
  MessageReader(const std::string& path, const ReadOptions& options, Times times);

  /// What goes above its records for them to be read again: CSV's header line, or nothing.
  [[nodiscard]] std::string heading() const;
  [[nodiscard]] bool is_csv() const noexcept { return input_.syntax().kind == Syntax::kCsv; }
  [[nodiscard]] bool is_json() const noexcept {
    return !is_csv() && input_.syntax().kind != Syntax::kLines;
  }
  /// Empty for JSON Lines, where each message has its own fields.
  [[nodiscard]] std::span<const std::string> columns() const noexcept {
    return is_csv() ? input_.syntax().names : std::span<const std::string>();
  }
  /// "FILE, line N".
  [[nodiscard]] std::string place(std::uint64_t line) const;

  /// Waits for the next message. Nothing at the end, or after Ctrl-C.
  [[nodiscard]] std::optional<FiledMessage> next();
  /// The same, but only of what has been read from the input already.
  [[nodiscard]] std::optional<FiledMessage> next_at_hand();
  /// The record that was last read, as it was written; valid until the reader moves on.
  [[nodiscard]] std::string_view last_record() const noexcept { return last_record_; }
  /// The next record as it was written, whether or not it is a message.
  [[nodiscard]] std::optional<std::string_view> skip();

 private:
  [[nodiscard]] std::optional<TimeColumn> find_time() const;
  const Record* next_record(bool may_read);
  FiledMessage convert(const Record& record);
  void read_row(const Record& record, FiledMessage& filed);
  void read_object(const Record& record, FiledMessage& filed);
  void read_special(std::string_view name, std::string_view text, FiledMessage& filed);
  [[nodiscard]] std::int64_t read_time(std::string_view text);
  [[noreturn]] void refuse(std::string_view cause) const;

  Input input_;
  ReadOptions options_;
  Times times_;
  std::string time_name_ = "time";
  std::optional<std::string> day_name_;  // If the time's own field has only times of day.
  bool holds_dates_ = false;
  std::string_view time_text_;  // These two are of the record in hand.
  std::string_view day_text_;

  Buffer block_;
  std::unique_ptr<Cursor> cursor_;
  std::string_view last_record_;
  std::size_t counted_to_ = 0;
  std::uint64_t line_ = 0;  // Of counted_to_.
};

/// Notes each property that the rules read and no column holds. Names must match exactly.
void warn_of_absent_columns(const PipeConfig& config, std::span<const std::string> columns,
                            const Notes& notes);
void warn_of_absent_columns(const PipeConfig& config, const Schema& schema, const Notes& notes);

}  // namespace weir::io
