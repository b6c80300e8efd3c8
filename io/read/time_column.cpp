#include "io/read/time_column.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "io/files/output_file.hpp"
#include "io/read/asides.hpp"
#include "io/read/fields.hpp"
#include "io/read/layout.hpp"
#include "io/text/names.hpp"

namespace weir::io {
namespace {

using Fields = std::vector<std::size_t>;

/// "Event Time (UTC)" as event_time, and "<DATE>" as date.
std::string bare_name(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of("<@#_"), name.size()));
  std::string bare = folded(name.substr(0, name.find_first_of("([>")));
  std::ranges::replace_if(bare, [](char c) { return c == ' ' || c == '-' || c == '/'; }, '_');
  return bare;
}

bool names_a_date(const std::string& bare) {
  constexpr std::array kWords{"day", "dt", "ds", "datum", "fecha"};
  return bare.find("date") != std::string::npos || bare.find("yymmdd") != std::string::npos ||
         bare.ends_with("_day") || bare.ends_with("_dt") || std::ranges::count(kWords, bare) > 0;
}

bool names_a_time(const std::string& bare) {
  return names_a_date(bare) || bare.find("time") != std::string::npos || bare.ends_with("_at") ||
         bare.ends_with("_ts") || bare == "month";
}

/// Whether the name is a usual one for a time, or the word for a time of day in some language.
bool names_a_time_of_day(std::string bare) {
  constexpr std::array kWords{"time",       "timestamp",   "time_stamp", "ts",      "epoch",
                              "event_time", "time_of_day", "hour",       "hhmm",    "hhmmss",
                              "hora",       "heure",       "ora",        "uhrzeit", "zeit",
                              "tijd",       "tid"};
  for (const std::string_view zone : {"_utc", "_gmt", "_local"}) {
    if (bare.ends_with(zone)) bare.resize(bare.size() - zone.size());
  }
  return std::ranges::count(kWords, bare) > 0;
}

bool names_a_length(const std::string& bare) {
  constexpr std::array kWords{"duration", "elapsed", "pace",  "length", "runtime", "uptime",
                              "downtime", "spent",   "taken", "moving", "lap",     "dauer"};
  return std::ranges::any_of(kWords, [words = '_' + bare + '_'](const char* word) {
    return words.find(fmt::format("_{}_", word)) != std::string::npos;
  });
}

std::optional<std::size_t> usual_field(std::string_view input,
                                       const std::vector<std::string>& names) {
  constexpr std::array kUsualNames{"time", "timestamp",  "datetime", "date_time", "time_stamp",
                                   "ts",   "event_time", "date",     "epoch"};
  for (const std::string_view name : kUsualNames) {
    if (const auto field = find_field(input, names, name)) return field;
  }
  for (const std::string_view name : kUsualNames) {
    const auto found = std::ranges::find(names, name, bare_name);
    if (found != names.end()) return found - names.begin();
  }
  return std::nullopt;
}

/// Seconds, milliseconds, microseconds or nanoseconds since 1970, in the years 2001 to 2033.
bool is_like_an_epoch(std::string_view text) {
  const std::size_t digits = std::min(text.find('.'), text.size());
  return text.starts_with('1') && digits >= 10 && digits <= 19 && digits % 3 == 1;
}

/// How many of a column's first cells were of each sort.
struct TimeProfile {
  std::size_t dates = 0;
  std::size_t compact_dates = 0;   ///< 20240131, which is also a number.
  std::size_t doubtful_dates = 0;  ///< 1.2.10 and 2024-01, which may be a version or a code.
  std::size_t clocks = 0;
  std::size_t six_digits = 0;  ///< 093000
  std::size_t numbers = 0;
  std::size_t epochs = 0;
  bool has_time_of_day = false;
  bool leaves_midnight = false;

  /// Returns whether the cell is a number or a time.
  bool add(std::string_view text) {
    if (std::ranges::none_of(text, is_digit)) return false;
    const bool is_digits = std::ranges::all_of(text, is_digit);
    const bool is_number = is_digits || is_written_number(text);
    numbers += is_number ? 1 : 0;
    epochs += is_number && is_like_an_epoch(text) ? 1 : 0;
    six_digits += is_digits && text.size() == 6 ? 1 : 0;

    Date date;
    if (!scan_date(text, date)) {
      const bool is_clock = text.find(':') != std::string_view::npos &&
                            scan_date(fmt::format("2000-01-01 {}", text), date);
      clocks += is_clock ? 1 : 0;
      return is_number || is_clock;
    }
    const bool is_likely = date.day >= 1 && date.day <= 31 && date.month >= 1 &&
                           date.month <= (date.separator == 0 ? 12 : 31) &&
                           (date.short_year || (date.year >= 1600 && date.year <= 2400));
    const bool is_terse = date.short_year ? date.separator != '/' : text.size() <= 7;
    if (is_digits) {
      compact_dates += is_likely ? 1 : 0;
    } else {
      ++(date.has_clock || (is_likely && !is_terse) ? dates : doubtful_dates);
    }
    has_time_of_day = has_time_of_day || date.has_clock;
    leaves_midnight = leaves_midnight || !date.is_midnight();
    return true;
  }
};

/// The rows that a time is chosen from.
struct TimeSample {
  const std::string& name;
  std::uint64_t line;
  const Syntax& syntax;
  std::string_view text;
};

class TimeChooser {
 public:
  TimeChooser(const Input& input, const ReadOptions& options)
      : TimeChooser({input.name(), input.first_row_line(), input.syntax(), input.sample()}, options,
                    &input) {}

  TimeChooser(const TimeSample& sample, const ReadOptions& options, const Input* input)
      : sample_(sample),
        input_(input),
        options_(options),
        names_(sample.syntax.names),
        profiles_(names_.size()) {
    const auto rows = cursor(sample.syntax, sample.text);
    for (const Record* row = nullptr; rows_ < kRowsToJudgeBy && (row = rows->next()) != nullptr;) {
      if (!row->fault.empty() || row->cells.size() != names_.size()) continue;
      // A line of words alone may be one of units, and says nothing.
      bool has_value = false;
      for (std::size_t i = 0; i < names_.size(); ++i) {
        has_value = profiles_[i].add(trimmed(row->cells[i].text)) || has_value;
      }
      rows_ += has_value ? 1 : 0;
    }
  }

  [[nodiscard]] TimeColumn time_in(std::size_t field) const {
    if (field >= names_.size()) return {field};
    const std::optional<std::size_t> day = day_beside(field);
    return {field, day, day || holds_dates(field)};
  }

  [[nodiscard]] std::optional<TimeColumn> choose(const RoleOf& role_of) const {
    const auto may_be_time = [&](std::size_t field) {
      return type_of(field) != ColumnType::kText && type_of(field) != ColumnType::kPercent &&
             role_of(field) != Role::kKey;
    };
    const auto is_named = [&](std::size_t field) { return role_of(field) != Role::kUnnamed; };
    const Fields declared = all_that(
        [&](std::size_t field) { return type_of(field) == ColumnType::kTime && !is_named(field); });
    if (declared.size() == 1 && !is_day(declared[0])) return time_in(declared[0]);

    const Fields dated = all_that([&](std::size_t field) {
      const bool joins_day = holds_clocks(field) && has_days() && !is_named(field) &&
                             !names_a_length(bare_name(names_[field]));
      return (holds_dates(field) || joins_day) && may_be_time(field);
    });
    std::optional<std::size_t> usual = usual_field(sample_.name, names_);
    if (usual && !may_be_time(*usual)) usual.reset();
    if (!dated.empty() && !(usual && !is_named(*usual) && std::ranges::all_of(dated, is_named))) {
      const std::size_t best = best_of(dated, usual);
      if (holds_clocks(best) || profiles_[best].leaves_midnight) return time_in(best);
      // The dates would lose a time of day that is written in some other way, such as 0930.
      const Fields rivals = all_that([&](std::size_t field) {
        return field == best || (names_a_time_of_day(bare_name(names_[field])) &&
                                 !is_named(field) && may_be_time(field) && !holds_dates(field));
      });
      if (rivals.size() > 1) {
        refuse(
            "the time", rivals,
            fmt::format("write its times of day as 09:30:00, or give --time {} for the dates alone",
                        shown(names_[best])));
      }
      return time_in(best);
    }
    if (usual) return time_in(*usual);
    return guess(names_.size() > 1 && may_be_time(0) && !is_named(0), is_named);
  }

 private:
  template <class Predicate>
  [[nodiscard]] Fields all_that(Predicate wanted) const {
    Fields fields;
    for (std::size_t field = 0; field < names_.size(); ++field) {
      if (wanted(field)) fields.push_back(field);
    }
    return fields;
  }

  [[nodiscard]] ColumnType type_of(std::size_t field) const {
    return stated_type(options_, names_, field);
  }
  [[nodiscard]] bool is_most(std::size_t cells) const { return cells > 0 && 2 * cells >= rows_; }

  [[nodiscard]] bool holds_dates(std::size_t field) const {
    const TimeProfile& cells = profiles_[field];
    const ColumnType type = type_of(field);
    if (type != ColumnType::kUnstated && type != ColumnType::kTime) return false;
    if (cells.compact_dates + cells.doubtful_dates == 0) return is_most(cells.dates);
    const std::string name = bare_name(names_[field]);
    const bool is_stated = type == ColumnType::kTime;
    const bool is_expected =
        is_stated || names_a_time(name) || (field == 0 && !usual_field(sample_.name, names_));
    return is_most(cells.dates + (is_stated || names_a_date(name) ? cells.compact_dates : 0) +
                   (is_expected ? cells.doubtful_dates : 0));
  }

  [[nodiscard]] bool holds_clocks(std::size_t field) const {
    const ColumnType type = type_of(field);
    if (type != ColumnType::kUnstated && type != ColumnType::kTime) return false;
    if (is_most(profiles_[field].clocks)) return true;
    // 093000 is a time of day only beside a date that is written as tersely.
    return field > 0 && is_most(profiles_[field].six_digits) &&
           bare_name(names_[field]) == "time" && is_most(profiles_[field - 1].compact_dates);
  }

  [[nodiscard]] bool is_day(std::size_t field) const {
    return !profiles_[field].has_time_of_day && holds_dates(field);
  }
  /// The columns of dates alone, or else those that write each date with its midnight.
  [[nodiscard]] Fields days() const {
    const Fields bare = all_that([this](std::size_t field) { return is_day(field); });
    return !bare.empty() ? bare : all_that([this](std::size_t field) {
      return !profiles_[field].leaves_midnight && holds_dates(field);
    });
  }
  [[nodiscard]] bool has_days() const { return !days().empty(); }

  /// Of several columns of dates, it is the one with the usual name, or else the one just before.
  [[nodiscard]] std::optional<std::size_t> day_beside(std::size_t clock) const {
    const Fields all = holds_clocks(clock) ? days() : Fields();
    if (all.size() < 2) return all.empty() ? std::nullopt : std::optional(all[0]);
    const bool follows_day = clock > 0 && std::ranges::count(all, clock - 1) > 0;
    for (const std::size_t day : all) {
      const std::string name = bare_name(names_[day]);
      if ((name == "date" || name == "day") &&
          (!follows_day || bare_name(names_[clock]) == "time")) {
        return day;
      }
    }
    if (follows_day) return clock - 1;
    refuse(fmt::format("the dates of {}", shown(names_[clock])), all,
           "give --types NAME=text for the others");
  }

  [[nodiscard]] std::size_t best_of(Fields dated, std::optional<std::size_t> usual) const {
    const bool has_clock =
        std::ranges::any_of(dated, [this](std::size_t field) { return holds_clocks(field); });
    const Fields joined = has_clock ? days() : Fields();
    const auto is_only_a_day = [&](std::size_t field) {
      return is_day(field) || std::ranges::count(joined, field) > 0;
    };
    if (!std::ranges::all_of(dated, is_only_a_day)) std::erase_if(dated, is_only_a_day);
    const std::optional<std::size_t> named = usual_field(sample_.name, names_of(dated));
    if (dated.size() > 1 && !named) refuse_time(dated);
    const std::size_t best = dated[named.value_or(0)];
    if (!usual || holds_clocks(best) || profiles_[best].leaves_midnight) return best;
    // The dates would lose the times of day that the column with the usual name seems to hold.
    const bool has_rival =
        holds_clocks(*usual) || (is_day(best) && is_most(profiles_[*usual].epochs));
    if (has_rival) refuse_time({best, *usual});
    return best;
  }

  /// With no dates and no usual name, only the first column can be the time.
  [[nodiscard]] std::optional<TimeColumn> guess(bool first_is_free, const auto& is_named) const {
    const TimeProfile& first = profiles_[0];
    const bool is_called_so = names_a_time(bare_name(names_[0]));
    const bool numbers_are_dates =
        options_.dates == DateOrder::kSerial || options_.dates == DateOrder::kYearFirst;
    if (first_is_free &&
        (holds_clocks(0) || (numbers_are_dates && is_most(first.numbers)) ||
         bare_name(names_[0]) == "t" || (input_ != nullptr && !input_->has_rows()))) {
      return time_in(0);
    }
    const bool has_numbers = first_is_free && is_most(first.numbers);
    const bool rises = has_numbers && first_rises(is_called_so);
    const Fields rivals = all_that([&](std::size_t field) {
      const bool is_epoch = is_most(profiles_[field].epochs);
      if (field == 0) return has_numbers && (rises || is_called_so || is_epoch);
      return is_epoch && !is_most(first.epochs) && names_a_time(bare_name(names_[field])) &&
             type_of(field) == ColumnType::kUnstated && !is_named(field);
    });
    if (rises && rivals.size() == 1) return TimeColumn{.is_guess = true};
    if (!rivals.empty()) refuse_time(rivals);
    if (has_numbers && input_ != nullptr) {
      options_.notes(
          fmt::format("{} has no time, and its rows go in the order read (--time {} makes that "
                      "column the time)",
                      sample_.name, shown(names_[0])));
    }
    return std::nullopt;
  }

  /// Whether the first column holds integers, or else any numbers, that do not go back.
  [[nodiscard]] bool first_rises(bool any_numbers) const {
    constexpr std::size_t kBytesToJudgeBy = std::size_t{16} << 20;
    TimeCell cell(sample_.syntax, 0, std::nullopt);
    long double last = -HUGE_VALL;
    std::size_t bytes = 0;
    bool rises = true;
    const auto settles = [&](const Record& row) {
      std::int64_t integer = 0;
      double number = 0;
      if (parse_integer(row.cells[0].text, integer)) {
        const bool is_code = row.cells[0].text.size() > 1 && row.cells[0].text[0] == '0';
        rises = (any_numbers || !is_code) && std::exchange(last, integer) <= integer;
      } else if (parse_number(cell.plain(row), number)) {
        rises = any_numbers && std::exchange(last, number) <= number;
      } else if (row.cells.size() == names_.size() && !is_missing_time(row.cells[0].text)) {
        // Text beside numbers is a row's own, unless it is a total's.
        rises =
            is_called_total(row) || std::ranges::none_of(row.cells, is_written_number, &Cell::text);
      }
      return !rises || (bytes += row.text.size()) > kBytesToJudgeBy;
    };
    if (input_ == nullptr || input_->is_live() || input_->ended()) {
      const auto rows = cursor(sample_.syntax, sample_.text);
      for (const Record* row = rows->next(); row != nullptr && !settles(*row);) row = rows->next();
    } else {
      look_ahead({&input_->path(), 1}, options_, sample_.syntax, settles);
    }
    return rises;
  }

  [[nodiscard]] std::vector<std::string> names_of(const Fields& fields) const {
    std::vector<std::string> names;
    names.reserve(fields.size());
    for (const std::size_t field : fields) names.push_back(names_[field]);
    return names;
  }

  [[noreturn]] void refuse_time(const Fields& candidates) const {
    refuse("the time", candidates, "name it with --time, or give --time none");
  }
  [[noreturn]] void refuse(std::string_view what, const Fields& candidates,
                           std::string_view remedy) const {
    throw run_failure(fmt::format("{}, line {}: {} may be in {}{}; {}", sample_.name, sample_.line,
                                  what, candidates.size() > 1 ? "any of " : "",
                                  listed(names_of(candidates)), remedy));
  }

  TimeSample sample_;
  const Input* input_;  // Null if the sample is all that there is to see.
  const ReadOptions& options_;
  const std::vector<std::string>& names_;
  std::vector<TimeProfile> profiles_;
  std::size_t rows_ = 0;  // That were profiled and had a number or a time.
};

std::string describe_time(const std::optional<TimeColumn>& time,
                          const std::vector<std::string>& names) {
  if (!time) return "no time";
  const std::string day = time->day_field ? shown(names[*time->day_field]) + " and " : "";
  return "its time in " + day + shown(names[time->field]);
}

}  // namespace

std::optional<TimeColumn> choose_time(const Input& input, const ReadOptions& options,
                                      const RoleOf& role_of) {
  return TimeChooser(input, options).choose(role_of);
}

TimeReview time_review(const Input& input, const ReadOptions& options,
                       std::map<std::string, Role> roles, const std::optional<TimeColumn>& chosen) {
  return [name = input.name(), line = input.first_row_line(), first_syntax = input.syntax(),
          options, named = std::move(roles),
          taken = describe_time(chosen, input.syntax().names)](std::string_view rows) {
    const Syntax syntax = first_syntax.kind == Syntax::kObjects
                              ? open_json_lines(rows, Syntax::kObjects).syntax
                              : first_syntax;
    if (syntax.names.empty()) return std::string();
    const auto role_of = [&](std::size_t field) {
      const auto found = named.find(syntax.names[field]);
      return found == named.end() ? Role::kUnnamed : found->second;
    };
    try {
      const std::string due = describe_time(
          TimeChooser({name, line, syntax, rows}, options, nullptr).choose(role_of), syntax.names);
      if (due == taken) return std::string();
      return fmt::format(
          "{}, line {}: the table was taken to have {}, but later rows show that it has {}; "
          "name the time with --time, or give --time none",
          name, line, taken, due);
    } catch (const Failure& doubt) {
      return std::string(doubt.what());
    }
  };
}

TimeColumn time_in(const Input& input, const ReadOptions& options, std::size_t field) {
  return TimeChooser(input, options).time_in(field);
}

std::optional<std::size_t> usual_time_name(const Input& input,
                                           const std::vector<std::string>& names) {
  return usual_field(input.name(), names);
}

}  // namespace weir::io
