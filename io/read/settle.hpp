#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "io/read/block.hpp"
#include "io/read/input.hpp"
#include "io/read/layout.hpp"
#include "io/read/options.hpp"
#include "weir/schema.hpp"

namespace weir::io {

/// What reading needs to know of whatever takes the rows.
struct Consumer {
  struct InputPort {
    PortType type = PortType::kVectorNumber;
    std::size_t fewest_columns = 1;
    std::vector<std::string> names{};  ///< Of those columns, if it knows them.
  };

  std::vector<InputPort> ports;
  /// By port and column, what would be done with such rows. Throws an Error if they do not fit.
  std::function<std::vector<std::vector<Use>>(const Schema&)> uses;
  /// What it has that rows without a time cannot serve, if anything: "the program has a duration".
  std::function<std::string()> why_time_is_needed = [] { return std::string(); };
};

/// What `{"time":1,"value":2}` is to this consumer; see open_json_lines().
[[nodiscard]] Syntax::Kind bare_value_kind(const Consumer& consumer, const ReadOptions& options);

/// Chooses the columns and their forms from the start of `first`. Where that does not show enough,
/// it looks ahead in `paths` (first's, and those after it) for as long as they are regular files.
[[nodiscard]] Layout settle(Input& first, std::span<const std::string> paths,
                            const ReadOptions& options, const Consumer& consumer);

struct PortInput {
  Input& input;
  const std::string& path;
  const ReadOptions& options;  ///< With a port.
};

/// The same for inputs that are read side by side. Their layouts differ only in the time column.
[[nodiscard]] std::vector<Layout> settle(std::span<const PortInput> inputs,
                                         const Consumer& consumer);

/// The same with no rows to go by: the columns that the options name, or else the fewest possible.
[[nodiscard]] Layout settle(const ReadOptions& options, const Consumer& consumer);

/// Finds the layout's columns in an input, by name, and learns how that input writes them. Like
/// settle(), it may wait for more of a pipe's rows.
[[nodiscard]] Binding bind(Input& input, const Layout& layout, const ReadOptions& options);

}  // namespace weir::io
