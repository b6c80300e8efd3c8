#pragma once

// A line ends in LF, CRLF or CR.

#include <cstddef>
#include <string_view>

namespace weir::io {

constexpr bool is_line_end(char c) noexcept { return c == '\n' || c == '\r'; }

[[nodiscard]] std::size_t count_line_ends(std::string_view text) noexcept;

}  // namespace weir::io
