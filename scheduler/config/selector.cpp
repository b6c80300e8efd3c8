#include "scheduler/config/selector.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "scheduler/config/text.hpp"

namespace weir::scheduling {
namespace {

bool run_test(const Test& test, Subject& subject) {
  const std::string* text = test.property ? subject.find(*test.property) : &subject.message().body;
  if (text == nullptr) return false;
  if (const Pattern* pattern = std::get_if<Pattern>(&test.condition)) {
    return subject.search(*pattern, *text);
  }
  return std::get<Ranges>(test.condition).contain(*text);
}

bool passes(const Test& test, Subject& subject) {
  if ((subject.tests_run & test.shared_bit) != 0)
    return (subject.tests_passed & test.shared_bit) != 0;
  const bool passed = run_test(test, subject);
  subject.tests_run |= test.shared_bit;
  subject.tests_passed |= passed ? test.shared_bit : 0;
  return passed;
}

bool any_matches(const std::vector<Selector::Group>& groups, Subject& subject) {
  for (const Selector::Group& group : groups) {
    auto test = group.begin();
    while (test != group.end() && passes(*test, subject)) ++test;
    if (test == group.end()) return true;
  }
  return false;
}

}  // namespace

std::optional<Ranges::Number> Ranges::read(std::string_view text) const noexcept {
  static_assert(std::numeric_limits<Number>::digits >= 64);
  if (real_) return read_real(text);
  return read_integer(text);
}

void Ranges::add(std::string_view text) {
  constexpr Number kUnbounded = std::numeric_limits<Number>::infinity();
  text = without_spaces(text);
  if (text.find_first_of("[(") != 0 || text.find_first_of("])") != text.size() - 1 ||
      text.find(',') == std::string_view::npos) {
    invalid("is not a range such as [1,5) or (0,)");
  }
  const auto bound = [&](std::string_view digits, Number otherwise) {
    if (without_spaces(digits).empty()) return otherwise;
    const std::optional<Number> number = read(without_spaces(digits));
    if (number) return *number;
    invalid(real_ ? "has a bound that is no number" : "has a bound that is no 64-bit integer");
  };
  std::string_view bounds = text.substr(1, text.size() - 2);
  const Number low = bound(take_until(bounds, ','), -kUnbounded);
  const Number high = bound(bounds, kUnbounded);
  if (low == -kUnbounded && high == kUnbounded) invalid("has no bound");
  if (low > high) invalid("has its lower bound above its upper one");
  ranges_.push_back({low, high, text.front() == '[', text.back() == ']'});
}

bool Ranges::contain(std::string_view text) const noexcept {
  const std::optional<Number> value = read(text);
  return value && std::ranges::any_of(ranges_, [&](const Range& range) {
           return (range.includes_low ? *value >= range.low : *value > range.low) &&
                  (range.includes_high ? *value <= range.high : *value < range.high);
         });
}

[[gnu::flatten]] bool Selector::selects(Subject& subject) const {
  return (by_properties.empty() || any_matches(by_properties, subject)) &&
         (by_body.empty() || any_matches(by_body, subject)) && !any_matches(excluded, subject);
}

void share_equal_tests(const std::vector<Selector*>& selectors) {
  std::map<std::pair<std::optional<std::string>, std::string>, Test*> first_of_kind;
  std::uint64_t next_bit = 1;
  const auto share = [&](Test& test) {
    const Pattern* pattern = std::get_if<Pattern>(&test.condition);
    if (pattern == nullptr) return;
    const auto name = test.property ? std::optional(test.property->name) : std::nullopt;
    Test& first = *first_of_kind.try_emplace({name, pattern->source()}, &test).first->second;
    if (&first != &test && first.shared_bit == 0)
      first.shared_bit = std::exchange(next_bit, next_bit << 1);
    test.shared_bit = first.shared_bit;
  };
  for (Selector* selector : selectors) {
    for (auto* groups : {&selector->by_properties, &selector->by_body, &selector->excluded}) {
      for (Selector::Group& group : *groups) std::ranges::for_each(group, share);
    }
  }
}

}  // namespace weir::scheduling
