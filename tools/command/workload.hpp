#pragma once

// Where a program meets its inputs, for all the commands that take both.

#include "tools/command/options.hpp"
#include "tools/io/output_file.hpp"
#include "tools/read/settle.hpp"
#include "tools/write/formatter.hpp"
#include "weir/program.hpp"
#include "weir/runtime.hpp"

namespace weir::tools {

[[nodiscard]] Program load_program(const Workload& workload);

/// The files that no output may replace.
[[nodiscard]] FilesInUse files_read(const Workload& workload);

[[nodiscard]] Consumer consumer_of(const Program& program, Order order);
/// The same, with the columns that only its pipe reads.
[[nodiscard]] Consumer consumer_of(const Program& program, const Workload& workload);

/// In ticks.
[[nodiscard]] std::optional<Time> lateness_of(const Workload& workload,
                                              std::chrono::nanoseconds tick);

[[nodiscard]] RuntimeOptions runtime_options(const Workload& workload, const Execution& execution,
                                             const Schema& schema);

[[nodiscard]] ResultShape shape_of_results(const Program& program, const Layout& layout,
                                           Order order);

/// State of format 1 has copied columns as numbers. This makes text of those that no operator's
/// state holds, so that their cells keep their characters.
[[nodiscard]] Layout with_copies_as_text(Layout layout, const Program& program, Order order);

/// Throws if the name asks for a format that weir does not write.
void check_output_name(std::string_view option, const std::string& path);

/// In `format`, or else as the name of `output` ends.
[[nodiscard]] std::unique_ptr<Formatter> choose_formatter(const std::string& output,
                                                          std::optional<Format> format,
                                                          bool raw_text, const ResultShape& shape);

}  // namespace weir::tools
