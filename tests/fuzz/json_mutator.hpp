#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir::fuzz {

/// Changes one value of a document, and leaves it JSON: a changed byte seldom gets past the syntax.
/// Nothing if `text` is not JSON.
std::optional<std::string> mutate_json(std::string_view text, unsigned seed,
                                       void (*mutate_bytes)(std::string&));

}  // namespace weir::fuzz
