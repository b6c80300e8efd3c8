#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "runtime/snapshot/stored_state.hpp"
#include "tools/command/options.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/io/failure.hpp"
#include "tools/io/output_file.hpp"
#include "tools/state/diary.hpp"
#include "tools/text/names.hpp"
#include "tools/text/numbers.hpp"
#include "weir/catalog.hpp"
#include "weir/snapshot.hpp"

namespace weir::tools {
namespace {

struct ShowOptions {
  std::string catalog;
  std::optional<std::uint64_t> version;
  std::optional<std::string> key;
};

std::string spelt(TimeStyle style, Time time) {
  std::array<char, TimeWriter::kMostBytes> text{};
  return {text.data(), TimeWriter(style).write(text.data(), time)};
}

std::string describe_versions(const Catalog& catalog, std::uint64_t shown_version) {
  using std::chrono::seconds;
  std::string text = "Versions\n";
  for (const VersionInfo& info : catalog.versions()) {
    const Time time = std::chrono::floor<seconds>(info.time.time_since_epoch()).count();
    text +=
        fmt::format("{} {:>5}  {}  {}\n", std::cmp_equal(info.number, shown_version) ? '*' : ' ',
                    info.number, spelt({TimeForm::kDate, seconds(1)}, time), printable(info.note));
  }
  return text;
}

std::string describe_positions(const std::string& catalog, const Snapshot& snapshot) {
  const Diary diary = StoredDiary(catalog, snapshot).read();
  std::string text = "Positions\n";
  for (const auto& [inlet, position] : snapshot.inlets) {
    text += fmt::format("  inlet {}: {}{}\n", shown(inlet), counted(position.rows_since, "row"),
                        position.mark != 0 ? fmt::format(" after mark {}", position.mark) : "");
  }
  for (const InputRead& input : diary.inputs) {
    text += fmt::format("  read {}{}: {}, {}{}\n", printable(input.name),
                        input.port != 0 ? fmt::format(" for port i{}", input.port + 1) : "",
                        counted(input.end.lines, "line"), counted(input.end.bytes, "byte"),
                        input.was_finished ? "" : ", not to its end");
  }
  for (const OutputWritten& output : diary.outputs) {
    text += fmt::format("  wrote {}: {}\n", printable(output.path), counted(output.bytes, "byte"));
  }
  if (diary.deliveries.empty() || diary.layouts.empty()) return text;
  text += "Runs\n";
  for (const auto& [first_input, base, highest] : diary.deliveries) {
    text += fmt::format("  {}, from {}{}\n", printable(first_input),
                        base ? fmt::format("version {}", *base) : "nothing",
                        highest != INT64_MIN && diary.layouts[0].has_time()
                            ? ", up to " + spelt(diary.layouts[0].time, highest)
                            : "");
  }
  return text;
}

std::string describe_one_key(const ShowOptions& options, const Snapshot& snapshot) {
  const std::uint64_t version = snapshot.version;
  const StoredDiary diary(options.catalog, snapshot);
  std::vector<std::string> key = parse_columns("--key", *options.key);
  for (const Diary whole = diary.read(); const MigratedKeys& migrated : whole.migrated) {
    for (std::string& column : key) {
      const auto alias = std::ranges::find(migrated.aliases, column, &KeyAlias::written);
      if (alias != migrated.aliases.end()) column = alias->stored;
    }
  }
  std::string text = describe_key(options.catalog, version, key);
  if (!text.empty()) return text;
  for (std::string& column : key) {  // 7.0 is stored as 7, and by format 1 so is 1.50 as 1.5.
    std::array<char, kNumberBytes> scratch{};
    column =
        std::string(diary.is_format_1() ? canonical(column, scratch.data()) : key_text(column));
  }
  text = describe_key(options.catalog, version, key);
  if (!text.empty()) return text;
  throw run_failure(
      fmt::format("version {} of {} has no key {}", version, options.catalog, shown(*options.key)));
}

void show_state(const ShowOptions& options) {
  const Catalog catalog(options.catalog, {.create = false});
  const std::optional<Snapshot> snapshot = find_snapshot(options.catalog, options.version);
  if (!snapshot) throw run_failure(options.catalog + " holds no snapshot");
  if (options.key) return print(describe_one_key(options, *snapshot));
  print(fmt::format("{}\n{}\nState at version {}: {}, {}\n{}",
                    describe_versions(catalog, snapshot->version),
                    describe_positions(options.catalog, *snapshot), snapshot->version,
                    counted(snapshot->keys, "key"), counted(snapshot->bytes, "byte"),
                    describe_snapshot(options.catalog, snapshot->version)));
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
