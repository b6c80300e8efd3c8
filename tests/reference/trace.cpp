#include "tests/reference/trace.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <map>

namespace reference {
namespace {

using Rows = std::vector<const OutputRow*>;
using SameCell = std::function<bool(const Cell&, const Cell&, std::size_t column)>;

std::string describe(const Cell& cell) {
  if (is_missing(cell)) return "missing";
  if (const auto* text = std::get_if<std::string>(&cell)) return '"' + *text + '"';
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return std::to_string(*integer) + "L";
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), to_number(cell)).ptr};
}

std::string describe(const Rows& rows, std::size_t index) {
  if (index >= rows.size()) return "nothing";
  return rows[index]->port + " " + reference::describe(rows[index]->time, rows[index]->cells);
}

std::string describe(const std::vector<SkippedRow>& skipped, std::size_t index) {
  if (index >= skipped.size()) return "nothing";
  return "row " + std::to_string(skipped[index].row) + " (" + skipped[index].reason + ")";
}

bool same_bits(const Cell& a, const Cell& b, std::size_t /*column*/) {
  if (!std::holds_alternative<double>(a) || !std::holds_alternative<double>(b)) return a == b;
  return std::bit_cast<std::uint64_t>(to_number(a)) == std::bit_cast<std::uint64_t>(to_number(b));
}

bool is_numeric(const Cell& cell) {
  return std::holds_alternative<double>(cell) || std::holds_alternative<std::int64_t>(cell);
}

/// Holds both kinds without rounding, so an int64 equals a number only if nothing was lost.
long double widen(const Cell& cell) {
  const auto* integer = std::get_if<std::int64_t>(&cell);
  return integer != nullptr ? static_cast<long double>(*integer) : to_number(cell);
}

bool close(const Cell& expected, const Cell& actual, Tolerance tolerance) {
  if (!is_numeric(expected) || !is_numeric(actual)) return expected == actual;
  const long double a = widen(expected);
  const long double b = widen(actual);
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) && std::isnan(b);
  if (tolerance.relative == 0 || std::isinf(a) || std::isinf(b)) {
    return a == b && std::signbit(a) == std::signbit(b);
  }
  const long double gap = std::abs(a - b);
  return gap <= tolerance.absolute || gap <= tolerance.relative * std::abs(a);
}

bool same_row(const OutputRow& a, const OutputRow& b, const SameCell& same) {
  if (a.port != b.port || a.time != b.time || a.cells.size() != b.cells.size()) return false;
  for (std::size_t column = 0; column < a.cells.size(); ++column) {
    if (!same(a.cells[column], b.cells[column], column)) return false;
  }
  return true;
}

std::string difference(const Rows& expected, const Rows& actual, const SameCell& same) {
  for (std::size_t i = 0; i < std::max(expected.size(), actual.size()); ++i) {
    if (i < expected.size() && i < actual.size() && same_row(*expected[i], *actual[i], same)) {
      continue;
    }
    return "result " + std::to_string(i) + ": expected " + describe(expected, i) + ", got " +
           describe(actual, i);
  }
  return "";
}

std::string difference_in_skips(const Trace& expected, const Trace& actual) {
  const auto& wanted = expected.skipped;
  const auto& got = actual.skipped;
  if (wanted == got) return "";
  std::size_t i = 0;
  while (i < wanted.size() && i < got.size() && wanted[i] == got[i]) ++i;
  return "skip " + std::to_string(i) + ": expected " + describe(wanted, i) + ", got " +
         describe(got, i);
}

}  // namespace

double to_number(const Cell& cell) {
  const auto* integer = std::get_if<std::int64_t>(&cell);
  return integer != nullptr ? static_cast<double>(*integer) : std::get<double>(cell);
}

std::string port_name(const std::string& operator_id, std::size_t port) {
  return operator_id + ".o" + std::to_string(port + 1);
}

std::string describe(Time time, const Cells& cells) {
  std::string text = std::to_string(time) + ":[";
  for (const Cell& cell : cells) {
    if (&cell != cells.data()) text += ',';
    text += describe(cell);
  }
  return text + "]";
}

std::string difference_by_port(const Trace& expected, const Trace& actual,
                               const Tolerances& tolerances) {
  std::string found = difference_in_skips(expected, actual);
  std::map<std::string, std::pair<Rows, Rows>> ports;
  for (const OutputRow& row : expected.outputs) ports[row.port].first.push_back(&row);
  for (const OutputRow& row : actual.outputs) ports[row.port].second.push_back(&row);
  for (auto port = ports.begin(); port != ports.end() && found.empty(); ++port) {
    found = difference(port->second.first, port->second.second,
                       [&](const Cell& a, const Cell& b, std::size_t column) {
                         return close(a, b, tolerances(port->first, column));
                       });
  }
  return found;
}

std::string difference_in_bits(const Trace& expected, const Trace& actual) {
  Rows wanted;
  Rows got;
  for (const OutputRow& row : expected.outputs) wanted.push_back(&row);
  for (const OutputRow& row : actual.outputs) got.push_back(&row);
  const std::string found = difference_in_skips(expected, actual);
  return found.empty() ? difference(wanted, got, same_bits) : found;
}

}  // namespace reference
