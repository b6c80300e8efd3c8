#pragma once

// What goes into a run and what comes out, in a form that the interpreter and the library share.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace reference {

using Time = std::int64_t;
using Missing = std::monostate;
using Cell = std::variant<Missing, double, std::int64_t, std::string>;
/// A message's value. A number is one cell, and so is a boolean: 1 or 0.
using Cells = std::vector<Cell>;

inline bool is_missing(const Cell& cell) { return std::holds_alternative<Missing>(cell); }
/// The cell as arithmetic sees it. Throws for text, and if it is missing.
double to_number(const Cell& cell);

enum class Order { kPerKey, kStrict, kArrival };

/// An advance has only a time, and finish() not even that.
enum class Call { kPush, kAdvance, kFinish };

struct InputRow {
  std::size_t port = 0;
  Time time = 0;
  Cells cells;
  Call call = Call::kPush;
};

struct OutputRow {
  std::string port;  ///< As in "out.o1".
  Time time = 0;
  Cells cells;
};

struct SkippedRow {
  std::size_t row = 0;
  std::string reason;

  bool operator==(const SkippedRow&) const = default;
};

struct Trace {
  std::vector<OutputRow> outputs;
  std::vector<SkippedRow> skipped;
};

std::string port_name(const std::string& operator_id, std::size_t port);
std::string describe(Time time, const Cells& cells);

/// How far a number may be from the expected one. With none, even a zero's sign must match.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};
using Tolerances = std::function<Tolerance(const std::string& port, std::size_t column)>;

/// The first difference, or "". How the rows of different ports interleave is free.
std::string difference_by_port(const Trace& expected, const Trace& actual,
                               const Tolerances& tolerances);
/// The first difference in any bit or in the order of rows, or "".
std::string difference_in_bits(const Trace& expected, const Trace& actual);

}  // namespace reference
