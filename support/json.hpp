#pragma once

// Heavy: for the few sources that load a program or a configuration.

#include <cstddef>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "weir/error.hpp"
#include "weir/limits.hpp"

namespace weir {

using Json = nlohmann::json;

[[noreturn]] inline void reject(const std::string& message) {
  throw Error(ErrorCode::kProgram, message);
}

/// Takes UTF-8, or UTF-16 with a byte order mark. Errors name `what`, the line and the column.
Json parse_json(std::string_view text, const Limits& limits, const std::string& what);

/// Null if `object` is no object or has no such member.
const Json* member(const Json& object, std::string_view name);
/// Also for 3.0.
std::optional<std::int64_t> integer_of(const Json& value);
/// Cut short, for a message.
std::string brief(const Json& value);

}  // namespace weir
