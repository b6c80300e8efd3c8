#include "scheduler/config/subject.hpp"

#include <fmt/core.h>

#include <utility>

#include "scheduler/config/calendar.hpp"

namespace weir::scheduling {

Property::Property(std::string given_name) : name(std::move(given_name)) {
  if (name == "JMSTimestamp") source = Source::kTimestamp;
  if (name == "JMSDate") source = Source::kDate;
  if (name == "JMSAge") source = Source::kAge;
  if (name == "JMSFamily") source = Source::kFamily;
}

const std::string& Subject::derive(Property::Source source) {
  switch (source) {
    case Property::Source::kTimestamp:
      return derived_ = std::to_string(message_.time);
    case Property::Source::kDate:
      return derived_ = format_date(message_.time);
    case Property::Source::kAge:
      return derived_ = std::to_string(clock_.wall_ms() - within_calendar(message_.time));
    default:
      return derived_ = "jms_text";
  }
}

std::string Subject::describe_cut_off() const {
  return fmt::format(
      "the pattern '{:.100}' backtracks too much; it was cut off and taken as no match",
      cut_off_->source());
}

}  // namespace weir::scheduling
