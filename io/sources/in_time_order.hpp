#pragma once

#include <cstddef>

#include "io/source.hpp"
#include "io/sources/order_check.hpp"
#include "io/sources/sorted.hpp"

namespace weir::io {

inline constexpr std::size_t kLookAheadBytes = std::size_t{16} << 20;

/// The rows of `source`, as they come for as long as they keep to `rule`. It looks `ahead_bytes` of
/// text ahead; once it sees a row break the rule, it sorts all that it has not given. A row that
/// belongs before one that has been given is left for the program to find late.
///
/// Premature rows are only checked, unless they show the need of a sort. Live rows cannot wait, so
/// from the first of them on it passes all through.
[[nodiscard]] SourcePtr in_time_order(SourcePtr source, OrderRule rule, SortOptions options,
                                      std::size_t ahead_bytes = kLookAheadBytes);

}  // namespace weir::io
