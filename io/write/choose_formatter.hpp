#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/write/formatter.hpp"
#include "weir/engine.hpp"

namespace weir::io {

[[nodiscard]] ResultShape shape_of_results(const Program& program, const Layout& layout,
                                           Order order);

/// Throws if the name asks for a format that weir does not write.
void check_output_name(std::string_view option, const std::string& path);

/// In `format`, or else as the name of `output` ends.
[[nodiscard]] std::unique_ptr<Formatter> choose_formatter(const std::string& output,
                                                          std::optional<Format> format,
                                                          bool raw_text, const ResultShape& shape);

}  // namespace weir::io
