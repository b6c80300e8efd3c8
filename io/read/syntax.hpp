#pragma once

// From text to records of cells. What the cells mean is the business of layout.hpp.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/notation.hpp"

namespace weir::io {

/// How one input is written.
struct Syntax {
  enum Kind : std::uint8_t {
    kCsv,
    kObjects,   ///< JSON Lines of flat objects.
    kMessages,  ///< JSON Lines of {"time", "port", "value"}.
    kLines,     ///< Any text, blank lines too. A record has no cells.
  };

  Kind kind = kCsv;
  char delimiter = ',';
  /// The fields of a table, in the order of a Record's cells.
  std::vector<std::string> names;
  /// CSV's header as it was written; empty if there is none.
  std::string header;
  /// What CSV's first rows show, of each field and of the file as a whole.
  std::vector<DecimalMark> marks;
  DecimalMark mark = DecimalMark::kUnknown;

  [[nodiscard]] DecimalMark mark_of(std::size_t field) const noexcept {
    return field < marks.size() ? marks[field] : DecimalMark::kUnknown;
  }
};

struct Cell {
  enum Type : std::uint8_t {
    kPlain,    ///< Any cell of CSV, or a JSON number.
    kString,   ///< A JSON string.
    kBoolean,  ///< JSON's true or false.
    kNested,   ///< A JSON array or object.
    kAbsent,   ///< JSON's null, or a field that was left out.
  };

  /// Without quotes, escapes or the spaces around it.
  std::string_view text;
  Type type = kAbsent;
};

/// A cell takes far more memory than the byte that it may be written in, so the length of a line
/// is not bound enough.
inline constexpr std::size_t kMostCells = 1'000'000;
[[nodiscard]] inline std::string too_many_cells() {
  return "the row has more than " + std::to_string(kMostCells) + " cells";
}

/// A cell that comes with its own name.
struct NamedCell {
  std::string_view name;
  Cell cell;
  bool is_inner = false;  ///< See named_cursor().
};

/// One row of input. Its cells last until the Cursor moves on.
struct Record {
  std::string_view text;  ///< As it was written, without the line end.
  /// A message has its time, then its values.
  std::span<const Cell> cells;
  /// Why it could not be split into cells; empty if it could.
  std::string fault;

  std::size_t port = 0;                      ///< Messages only.
  bool is_vector = false;                    ///< Messages only.
  std::optional<std::string> unknown_field;  ///< Objects only: the first that Syntax lacks.
  std::span<const NamedCell> named;          ///< From named_cursor() only, in place of `cells`.
};

/// Walks over whole records, passing blank ones by.
class Cursor {
 public:
  virtual ~Cursor() = default;
  /// Null at the end.
  [[nodiscard]] virtual const Record* next() = 0;
};

/// In all that follows, `text` is part of a Buffer, so that a little may be read past its end.
[[nodiscard]] std::unique_ptr<Cursor> csv_cursor(char delimiter, std::string_view text);
/// A delimiter at the end of only the rows, or only the header, makes no difference in width.
[[nodiscard]] std::unique_ptr<Cursor> csv_cursor(const Syntax& syntax, std::string_view text);
[[nodiscard]] std::unique_ptr<Cursor> line_cursor(std::string_view text);
[[nodiscard]] std::unique_ptr<Cursor> json_cursor(const Syntax& syntax, std::string_view text);
/// For JSON Lines whose objects need not agree. If the field `inner` holds an object, its fields
/// follow it; any other nested value has its JSON as its text.
[[nodiscard]] std::unique_ptr<Cursor> named_cursor(std::string_view inner, std::string_view text);

[[nodiscard]] inline std::unique_ptr<Cursor> cursor(const Syntax& syntax, std::string_view text) {
  if (syntax.kind == Syntax::kLines) return line_cursor(text);
  return syntax.kind == Syntax::kCsv ? csv_cursor(syntax, text) : json_cursor(syntax, text);
}

/// What the first records of an input show.
struct Opening {
  Syntax syntax;
  std::size_t preamble_bytes = 0;  ///< Before the first row: the header and all above it.
  std::size_t title_bytes = 0;     ///< The part of that which is titles and comments.
  std::string fault;               ///< Why the input cannot be read; empty if it can.
  /// The lines below the header are few and have words alone, so they may be titles or units.
  bool may_be_all_heading = false;
};

inline constexpr std::string_view kDelimiters = "\t;|,";

/// `delimiters` are the candidates; of equally good ones, the first wins.
[[nodiscard]] Opening open_csv(std::string_view text, std::string_view delimiters);

/// `{"time":1,"value":2}` could be an object or a message; `bare_value` says which to take it for.
[[nodiscard]] Opening open_json_lines(std::string_view text, Syntax::Kind bare_value);

/// The index that `i1`, `i2`, ... names. `o1` is taken for `i1`, so results can be read again.
[[nodiscard]] std::optional<std::size_t> parse_port(std::string_view name);

}  // namespace weir::io
