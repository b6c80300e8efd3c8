#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "scheduler/clock.hpp"
#include "scheduler/config/pattern.hpp"
#include "weir/pipe.hpp"

namespace weir::scheduling {

/// The name of a property, or of one of the JMS headers that are worked out from the message.
struct Property {
  enum class Source : std::uint8_t { kGiven, kTimestamp, kDate, kAge, kFamily };

  explicit Property(std::string given_name);

  std::string name;
  Source source = Source::kGiven;
};

/// A message while the rules look at it.
class Subject {
 public:
  Subject(const PipeMessage& message, const Clock& clock) noexcept
      : message_(message), clock_(clock) {}

  [[nodiscard]] const PipeMessage& message() const noexcept { return message_; }

  /// Null if it is missing. Valid until the next call.
  [[nodiscard]] const std::string* find(const Property& property) {
    if (property.source != Property::Source::kGiven) return &derive(property.source);
    for (const auto& [name, value] : message_.properties) {
      // Most names differ at once, which spares a call.
      if (name[0] == property.name[0] && name == property.name) return &value;
    }
    return nullptr;
  }

  /// A search that is cut off counts as a miss, and is remembered.
  [[nodiscard]] bool search(const Pattern& pattern, std::string_view text, std::size_t from = 0) {
    const Pattern::Outcome outcome = pattern.search(text, from);
    if (outcome == Pattern::Outcome::kCutOff) cut_off_ = &pattern;
    return outcome == Pattern::Outcome::kHit;
  }

  [[nodiscard]] bool was_cut_off() const noexcept { return cut_off_ != nullptr; }
  [[nodiscard]] std::string describe_cut_off() const;

  /// By Test::shared_bit.
  std::uint64_t tests_run = 0;
  std::uint64_t tests_passed = 0;

 private:
  const std::string& derive(Property::Source source);

  const PipeMessage& message_;
  const Clock& clock_;
  std::string derived_;
  const Pattern* cut_off_ = nullptr;
};

}  // namespace weir::scheduling
