#pragma once

// Stored state as text, from its layout alone.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "operators/stored/manifest.hpp"

namespace weir {

/// The operators, the keys of each KeyedPipeline, and the state that has no key.
std::string describe_manifest(const Manifest& manifest);

/// The fields of a detached part's record, under the part's name.
std::string describe_record(const Part& part, std::string_view fields);

/// A record's key, from its columns as text. Nothing if they cannot be one of the part's keys.
std::optional<std::string> encode_key(const Part& part, std::span<const std::string> columns);

}  // namespace weir
