#pragma once

// Lines of a table that have no time and may be no rows: units, a total, a credit, the header
// again.

#include <cstddef>
#include <optional>

#include "io/read/syntax.hpp"

namespace weir::io {

struct Binding;

/// More lines than this, one after another, are rows that lack their times.
inline constexpr std::size_t kMostAsides = 8;

/// Where in a table a line would be no row.
struct AsidePlaces {
  bool anywhere = false;  ///< It is the header.
  bool above = false;     ///< Between the header and the first time.
  bool below = false;     ///< After the last time.

  [[nodiscard]] bool any() const noexcept { return anywhere || above || below; }
};

[[nodiscard]] bool repeats_header(const Syntax& syntax, const Record& record);

/// Whether one of its cells is exactly a word for a total.
[[nodiscard]] bool is_called_total(const Record& record);

/// For a table without a time: the line's first filled cell, if that makes it a total.
[[nodiscard]] std::optional<std::size_t> label_of_total(const Binding& binding,
                                                        const Record& record);

/// For a record that could not be read as a row.
[[nodiscard]] AsidePlaces aside_places(const Binding& binding, const Record& record);

}  // namespace weir::io
