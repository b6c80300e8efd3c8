#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace weir {

/// A count of ticks. It never passes through a double.
using Time = std::int64_t;

/// What a column holds.
enum class Kind : std::uint8_t {
  kNumber,  ///< A double. A boolean is a number that is 1 or 0.
  kInt64,   ///< Exact as a key and when copied; the nearest double in arithmetic.
  kText,    ///< Bytes. May be a key or be copied; arithmetic on it is an error.
};

/// What a port carries, as a program's JSON names it.
enum class PortType : std::uint8_t { kNumber, kBoolean, kVectorNumber, kVectorBoolean };

struct Column {
  std::string name;
  Kind kind = Kind::kNumber;
  bool is_time = false;  ///< In an Output: an int64 that counts ticks, such as a bar's start.
};

inline Column number(std::string name) { return {std::move(name), Kind::kNumber}; }
inline Column int64(std::string name) { return {std::move(name), Kind::kInt64}; }
inline Column text(std::string name) { return {std::move(name), Kind::kText}; }

/// The rows that a program will be given: `Schema{text("symbol"), number("price")}`.
struct Schema {
  Schema() = default;
  /// The columns of the first input port.
  Schema(std::initializer_list<Column> columns) : ports(1, std::vector<Column>(columns)) {}

  /// The columns of each input port; `ports[0]` is i1. Where none are given, a number or boolean
  /// port has one number column, and a vector port takes no rows.
  std::vector<std::vector<Column>> ports;
  /// The length of a tick; zero if time has no unit.
  std::chrono::nanoseconds tick{0};
};

/// One port that the program reports, and the columns of its rows. A column that copies an input
/// column has its name and kind; any other is a number named after its operator.
struct Output {
  std::string operator_id;
  std::size_t port = 0;  ///< 0 is o1.
  PortType type = PortType::kNumber;
  std::vector<Column> columns;
};

}  // namespace weir
