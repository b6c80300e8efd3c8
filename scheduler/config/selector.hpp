#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "scheduler/config/pattern.hpp"
#include "scheduler/config/subject.hpp"

namespace weir::scheduling {

/// Numeric ranges, of which any may hold a value.
class Ranges {
 public:
  /// Whether values and bounds are doubles, not 64-bit integers.
  explicit Ranges(bool real) noexcept : real_(real) {}

  /// "[1,5)" or "(0.5,)". Throws if it is not valid.
  void add(std::string_view text);

  [[nodiscard]] bool contain(std::string_view text) const noexcept;

 private:
  // Holds every double and every 64-bit integer exactly.
  using Number = long double;

  struct Range {
    Number low, high;
    bool includes_low, includes_high;
  };

  [[nodiscard]] std::optional<Number> read(std::string_view text) const noexcept;

  bool real_;
  std::vector<Range> ranges_;
};

/// A test of one property, or of the body.
struct Test {
  std::optional<Property> property;
  std::variant<Pattern, Ranges> condition;
  /// A bit that it shares with equal tests of other groups, so that only one of them runs; or zero.
  std::uint64_t shared_bit = 0;
};

/// Decides whether a ruleset takes a message.
struct Selector {
  /// It matches if all its tests do.
  using Group = std::vector<Test>;

  [[nodiscard]] bool selects(Subject& subject) const;

  // Each of these two lets a message pass if it is empty or any group matches.
  std::vector<Group> by_properties;
  std::vector<Group> by_body;
  std::vector<Group> excluded;
};

/// Gives a `shared_bit` to the patterns that occur more than once, for as long as bits last.
void share_equal_tests(const std::vector<Selector*>& selectors);

}  // namespace weir::scheduling
