#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "io/text/names.hpp"
#include "io/text/numbers.hpp"

namespace weir::io {

/// Takes pieces off the front of a cell. To go back, keep a copy.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool done() const { return rest_.empty(); }

  bool take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  /// The one of `choices` that is next, or else 0.
  char take_any(std::string_view choices) {
    for (const char c : choices) {
      if (take(c)) return c;
    }
    return 0;
  }

  template <class Predicate>
  std::string_view take_while(Predicate wanted) {
    std::size_t count = 0;
    while (count < rest_.size() && wanted(rest_[count])) ++count;
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view take_digits() {
    return take_while([](char c) { return is_digit(c); });
  }
  std::string_view take_letters() {
    return take_while([](char c) { return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z'; });
  }

  bool take_number(std::size_t fewest_digits, std::size_t most_digits, int& value) {
    std::size_t count = 0;
    for (value = 0; count < std::min(most_digits, rest_.size()) && is_digit(rest_[count]);
         ++count) {
      value = value * 10 + (rest_[count] - '0');
    }
    rest_.remove_prefix(count);
    return count >= fewest_digits;
  }

  /// One space, which may be of the no-break kinds that locales put in numbers and times.
  bool take_space() { return take(' ') || take("\u00A0") || take("\u202F") || take("\u2009"); }

 private:
  std::string_view rest_;
};

}  // namespace weir::io
