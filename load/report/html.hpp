#pragma once

#include <string>
#include <string_view>

namespace weir::load {

/// Text that is safe in an element or a quoted attribute, of HTML or SVG.
[[nodiscard]] inline std::string html_text(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    if (std::string_view("<>&\"'").find(c) != std::string_view::npos) {
      safe += "&#" + std::to_string(c) + ';';
    } else {
      safe += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return safe;
}

}  // namespace weir::load
