#pragma once

// Reads a snapshot without its program, for people.

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace weir {

/// Indented text: the operators whose state the version holds, the keys of each KeyedPipeline, and
/// the state that has no key.
std::string describe_snapshot(const std::string& catalog, std::optional<std::uint64_t> version);

/// Indented text: one key's state, by operator and field, in each KeyedPipeline that has the key.
/// `key` is its columns, each read as the kind that the column has. Empty if none has it.
std::string describe_key(const std::string& catalog, std::optional<std::uint64_t> version,
                         std::span<const std::string> key);

}  // namespace weir
