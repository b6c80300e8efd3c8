#pragma once

// Heavy: for load.cpp only.

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/config/text.hpp"
#include "support/json.hpp"
#include "support/nanoseconds.hpp"
#include "support/suggest.hpp"

namespace weir::scheduling {

/// A value of the configuration, which may be absent, and the words that name it in an error.
class Member {
 public:
  Member(const Json* value, std::string place) : value_(value), place_(std::move(place)) {}

  explicit operator bool() const noexcept { return value_ != nullptr; }
  [[nodiscard]] const Json& json() const {
    if (value_ == nullptr) reject(place_ + " is missing");
    return *value_;
  }
  [[nodiscard]] const std::string& place() const noexcept { return place_; }

  [[noreturn]] void fail(std::string_view cause) const {
    reject(fmt::format("{}: {} {}", place_, brief(json()), cause));
  }

  /// A bare number or boolean is taken as it is written.
  [[nodiscard]] std::string text() const {
    if (json().is_structured() || json().is_null()) fail("must be a string");
    return json().is_string() ? json().get<std::string>() : json().dump();
  }

  [[nodiscard]] std::int64_t integer() const {
    const auto number =
        json().is_string() ? read_integer(without_spaces(text())) : integer_of(json());
    if (!number) fail("is not a 64-bit integer");
    return *number;
  }
  [[nodiscard]] std::int64_t integer_or(std::int64_t absent) const {
    return *this ? integer() : absent;
  }
  [[nodiscard]] std::int64_t positive_or(std::int64_t otherwise) const {
    return integer_or(0) > 0 ? integer() : otherwise;
  }

  /// With a unit, or in seconds. Zero is the same as absent: for ever.
  [[nodiscard]] std::chrono::nanoseconds duration() const {
    const std::string written(*this ? without_spaces(text()) : "0");
    const std::optional<double> seconds = read_real(written);
    if (seconds == 0) return std::chrono::nanoseconds::max();
    const auto length = parse_nanoseconds(seconds ? written + 's' : written);
    if (!length) fail("is not a duration such as 500ms, 30s or 2h");
    return *length;
  }

  /// Adds the place to what `parse(text())` throws.
  template <class Parse>
  auto parsed(Parse parse) const {
    const std::string written = text();
    try {
      return parse(written);
    } catch (const Error& error) {
      fail(error.what());
    }
  }

  /// None if it is absent.
  [[nodiscard]] std::vector<Member> items() const {
    std::vector<Member> list;
    if (value_ == nullptr) return list;
    if (!value_->is_array()) fail("must be a list");
    for (const Json& item : *value_) {
      list.emplace_back(&item, fmt::format("{}[{}]", place_, list.size()));
    }
    return list;
  }

  /// The names and values of an object. None if it is absent.
  [[nodiscard]] std::vector<std::pair<std::string, Member>> members() const {
    std::vector<std::pair<std::string, Member>> list;
    if (value_ == nullptr) return list;
    if (!value_->is_object()) fail("must be an object");
    for (auto item = value_->begin(); item != value_->end(); ++item) {
      list.emplace_back(item.key(), Member(&*item, place_ + '.' + item.key()));
    }
    return list;
  }

 private:
  const Json* value_;
  std::string place_;
};

/// An object whose members have fixed names. It remembers those that were asked for.
class Section {
 public:
  /// `prefix` goes before a member's name in a message.
  Section(const Member& object, std::string prefix)
      : object_(object.json()), prefix_(std::move(prefix)) {
    if (!object_.is_object()) object.fail("must be an object");
  }
  explicit Section(const Member& object) : Section(object, object.place() + '.') {}

  Member operator[](const std::string& name) {
    known_.push_back(name);
    return {member(object_, name), prefix_ + name};
  }

  /// Other members are ignored, but one that is nearly a known one was probably meant as that.
  void warn_of_misspellings(std::vector<std::string>& warnings) const {
    for (auto item = object_.begin(); item != object_.end(); ++item) {
      if (std::ranges::find(known_, item.key()) != known_.end()) continue;
      const std::string hint = suggest(item.key(), known_);
      if (!hint.empty()) warnings.push_back(prefix_ + item.key() + " is ignored" + hint);
    }
  }

 private:
  const Json& object_;
  std::string prefix_;
  std::vector<std::string> known_;
};

}  // namespace weir::scheduling
