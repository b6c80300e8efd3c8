#pragma once

// Which column of a table is its time.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/read/input.hpp"
#include "io/read/layout.hpp"

namespace weir::io {

/// So many of a table's first rows choose its time.
inline constexpr std::size_t kRowsToJudgeBy = 200;

struct TimeColumn {
  std::size_t field = 0;
  std::optional<std::size_t>
      day_field;             ///< If `field` has only times of day, and this their dates.
  bool holds_dates = false;  ///< So 20240131 is not a number of ticks.
  bool is_guess = false;     ///< Nothing speaks for it but that its numbers have not gone back.
};

/// What the user's program or --columns makes of a column, if they name it.
enum class Role : std::uint8_t { kUnnamed, kValue, kKey };
using RoleOf = std::function<Role(std::size_t field)>;

/// Chooses from the input's first rows; nothing if it has no time. Throws if that is in doubt.
[[nodiscard]] std::optional<TimeColumn> choose_time(const Input& input, const ReadOptions& options,
                                                    const RoleOf& role_of);

/// For a pipe whose first rows gave `chosen`. `roles` are by name, for the columns that are named.
[[nodiscard]] TimeReview time_review(const Input& input, const ReadOptions& options,
                                     std::map<std::string, Role> roles,
                                     const std::optional<TimeColumn>& chosen);

/// For a field that is known to be the time. It may be one that the first rows lack.
[[nodiscard]] TimeColumn time_in(const Input& input, const ReadOptions& options, std::size_t field);

/// The field with the most usual name for a time, if any has one.
[[nodiscard]] std::optional<std::size_t> usual_time_name(const Input& input,
                                                         const std::vector<std::string>& names);

}  // namespace weir::io
