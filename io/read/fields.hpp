#pragma once

// Finding an input's columns by name, and looking further into it than its sample.

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/failure.hpp"
#include "io/read/input.hpp"

namespace weir::io {

/// The field of exactly that name, or else the one that differs only in case and spaces.
[[nodiscard]] std::optional<std::size_t> find_field(const Input& input,
                                                    const std::vector<std::string>& names,
                                                    std::string_view name);

/// `input` is only for the message if several have the name.
[[nodiscard]] std::optional<std::size_t> find_field(std::string_view input,
                                                    const std::vector<std::string>& names,
                                                    std::string_view name);

[[nodiscard]] Failure no_such_column(ExitStatus status, const Input& input, std::string_view name);

/// What --types says of a field.
[[nodiscard]] ColumnType stated_type(const ReadOptions& options,
                                     const std::vector<std::string>& names, std::size_t field);

/// Shows `visit` the records of the regular files at the start of `paths`, until it returns true.
/// Returns whether it did, or a pipe kept the rest from being seen.
bool look_ahead(std::span<const std::string> paths, ReadOptions options, const Syntax& syntax,
                const std::function<bool(const Record&)>& visit);

}  // namespace weir::io
