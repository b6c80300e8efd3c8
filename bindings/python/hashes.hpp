#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bindings/python/array.hpp"
#include "bindings/python/sources.hpp"

namespace weir::python {

/// A null column is missing in every row.
using Columns = std::vector<Source*>;

/// A uint64 for each of these rows. Equal numbers hash alike, whatever their kind. Pickles hold
/// such hashes, so they never change.
Array hash_rows(const Columns& columns, std::span<const std::int64_t> rows);

/// Whether no key's times go back. Keys are known by their hashes, so it may wrongly say no.
bool keys_are_in_order(const Columns& key, std::span<const Time> times);

}  // namespace weir::python
