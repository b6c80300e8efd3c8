#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "io/failure.hpp"
#include "io/files/output_file.hpp"
#include "io/state/input_log.hpp"
#include "io/text/names.hpp"
#include "io/text/numbers.hpp"
#include "tools/command/console.hpp"
#include "tools/command/options.hpp"
#include "tools/command/subcommands.hpp"
#include "weir/catalog.hpp"
#include "weir/snapshot.hpp"
#include "weir/stored_state.hpp"

namespace weir::tools {
namespace {

struct ShowOptions {
  std::string catalog;
  std::optional<std::uint64_t> version;
  std::optional<std::string> key;
};

std::string spelt(io::TimeStyle style, Time time) {
  std::array<char, io::TimeWriter::kMostBytes> text{};
  return {text.data(), io::TimeWriter(style).write(text.data(), time)};
}

std::string describe_versions(const Catalog& catalog, std::uint64_t shown_version) {
  using std::chrono::seconds;
  std::string text = "Versions\n";
  for (const VersionInfo& info : catalog.versions()) {
    const Time time = std::chrono::floor<seconds>(info.time.time_since_epoch()).count();
    text += fmt::format("{} {:>5}  {}  {}\n",
                        std::cmp_equal(info.number, shown_version) ? '*' : ' ', info.number,
                        spelt({io::TimeForm::kDate, seconds(1)}, time), io::printable(info.note));
  }
  return text;
}

std::string describe_positions(const std::string& catalog, const Snapshot& snapshot) {
  const io::InputLog input_log = io::StoredInputLog(catalog, snapshot).read();
  std::string text = "Positions\n";
  for (const auto& [inlet, position] : snapshot.inlets) {
    text +=
        fmt::format("  inlet {}: {}{}\n", io::shown(inlet), io::counted(position.rows_since, "row"),
                    position.mark != 0 ? fmt::format(" after mark {}", position.mark) : "");
  }
  for (const io::InputRead& input : input_log.inputs) {
    text += fmt::format("  read {}{}: {}, {}{}\n", io::printable(input.name),
                        input.port != 0 ? fmt::format(" for port i{}", input.port + 1) : "",
                        io::counted(input.end.lines, "line"), io::counted(input.end.bytes, "byte"),
                        input.was_finished ? "" : ", not to its end");
  }
  for (const io::OutputWritten& output : input_log.outputs) {
    text += fmt::format("  wrote {}: {}\n", io::printable(output.path),
                        io::counted(output.bytes, "byte"));
  }
  if (input_log.deliveries.empty() || input_log.layouts.empty()) return text;
  text += "Runs\n";
  for (const auto& [first_input, base, highest] : input_log.deliveries) {
    text += fmt::format("  {}, from {}{}\n", io::printable(first_input),
                        base ? fmt::format("version {}", *base) : "nothing",
                        highest != INT64_MIN && input_log.layouts[0].has_time()
                            ? ", up to " + spelt(input_log.layouts[0].time, highest)
                            : "");
  }
  return text;
}

std::string describe_one_key(const ShowOptions& options, const StoredState& state) {
  const Snapshot snapshot = state.summary();
  const std::uint64_t version = snapshot.version;
  const io::StoredInputLog input_log(options.catalog, snapshot);
  std::vector<std::string> key = parse_columns("--key", *options.key);
  for (const io::InputLog whole = input_log.read();
       const io::MigratedKeys& migrated : whole.migrated) {
    for (std::string& column : key) {
      const auto alias = std::ranges::find(migrated.aliases, column, &io::KeyAlias::written);
      if (alias != migrated.aliases.end()) column = alias->stored;
    }
  }
  std::string text = state.describe(key);
  if (!text.empty()) return text;
  for (std::string& column : key) {  // 7.0 is stored as 7, and by format 1 so is 1.50 as 1.5.
    std::array<char, io::kNumberBytes> scratch{};
    column = std::string(input_log.is_format_1() ? io::canonical(column, scratch.data())
                                                 : io::key_text(column));
  }
  text = state.describe(key);
  if (!text.empty()) return text;
  throw io::run_failure(fmt::format("version {} of {} has no key {}", version, options.catalog,
                                    io::shown(*options.key)));
}

void show_state(const ShowOptions& options) {
  const Catalog catalog(options.catalog, {.create = false});
  const std::optional<StoredState> state = StoredState::find(catalog, options.version);
  if (!state) throw io::run_failure(options.catalog + " holds no snapshot");
  const Snapshot snapshot = state->summary();
  if (options.key) return print(describe_one_key(options, *state));
  print(fmt::format(
      "{}\n{}\nState at version {}: {}, {}\n{}", describe_versions(catalog, snapshot.version),
      describe_positions(options.catalog, snapshot), snapshot.version,
      io::counted(snapshot.keys, "key"), io::counted(snapshot.bytes, "byte"), state->describe()));
}

}  // namespace

void add_state(Command& parent) {
  const std::string examples =
      "  weir state show bands.weir\n  weir state show bands.weir --key ACME";
  Command command =
      parent.subcommand("state", "Look into the state that `run --state` keeps", examples)
          .subcommand("show", "Show versions, positions and keys, or one key's state", examples);
  ShowOptions& options = command.runs(show_state);
  command.text("CATALOG", "", "As given to --state", options.catalog).required();
  command.text("--key", "A,B,...", "Show the state of the key with these values", options.key);
  command.version("--version", "A version (default: the latest)", options.version);
}

}  // namespace weir::tools
