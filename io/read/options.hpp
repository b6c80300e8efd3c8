#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/notes.hpp"
#include "io/stop.hpp"
#include "io/text/dates.hpp"
#include "io/text/notation.hpp"
#include "io/text/zone.hpp"

namespace weir::io {

class History;

enum class Format : std::uint8_t {
  kCsv,
  kJsonLines,
  kLines,  ///< Any text. Only for Depth::kRecords.
};

/// What --types may say of a column.
enum class ColumnType : std::uint8_t { kUnstated, kText, kNumber, kInteger, kPercent, kTime };

/// How much of each row is read. Short of its values, a row's cells may hold anything.
enum class Depth : std::uint8_t {
  kValues,
  kTimes,
  kRecords,  ///< Only where it begins and ends. Its time is 0.
};

/// How much of an input settles its syntax.
inline constexpr std::size_t kSampleBytes = std::size_t{128} << 10;
inline constexpr std::size_t kDefaultLineBytes = std::size_t{16} << 20;
/// Places within a block are counted in 32 bits.
inline constexpr std::size_t kMostLineBytes = std::size_t{1} << 30;

/// What the user says of the inputs. Whatever is left out is learnt from them.
struct ReadOptions {
  std::optional<std::size_t> port;  ///< If set, it takes every row, even of messages.
  Depth depth = Depth::kValues;
  std::optional<Format> format;
  std::optional<char> delimiter;
  std::optional<std::string> time_column;
  std::vector<std::string> columns;
  std::map<std::string, ColumnType> types;
  std::map<std::size_t, std::size_t> widths;  ///< Of messages, by port.
  std::chrono::nanoseconds tick{0};
  Zone zone;
  bool skip_bad_rows = false;
  bool keeps_rejects = false;  ///< A row that lacks its time or key is then skipped.
  std::size_t line_bytes = kDefaultLineBytes;
  std::string encoding;
  DecimalMark decimal = DecimalMark::kUnknown;
  bool thousands = false;  ///< Where 1.234 or 1,234 is in doubt, it is a whole number.
  DateOrder dates = DateOrder::kUnknown;
  std::size_t sample_bytes = kSampleBytes;
  /// On a pipe, the first few lines are not taken for rows while they have no number or time.
  bool awaits_values = false;
  bool growing = false;  ///< A last line without its end is still being written, and is no row.
  Notes notes{};         ///< They say what was passed by or taken for granted,
  bool header_remark = false;  ///< and with this, which line is the header.
  StopToken stop{};
  History* history = nullptr;  ///< If set, the run goes on from earlier ones.

  [[nodiscard]] bool has_no_time() const { return time_column == "none"; }
};

}  // namespace weir::io
