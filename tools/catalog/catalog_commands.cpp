// `weir catalog`, but for publish.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "io/files/output_file.hpp"
#include "io/text/names.hpp"
#include "io/text/times.hpp"
#include "io/write/quoting.hpp"
#include "tools/catalog/layers.hpp"
#include "tools/command/console.hpp"
#include "tools/command/subcommands.hpp"

namespace weir::tools {
namespace {

struct CatalogQuery {
  std::string path;
  std::optional<std::string> layer;
  std::optional<std::string> partition;
  std::optional<VersionNumber> version;
  std::optional<VersionNumber> from;
  bool json = false;
  std::optional<std::size_t> keep;
  std::optional<std::chrono::nanoseconds> older_than;

  [[nodiscard]] Catalog open() const { return Catalog(path, {.create = false}); }

  /// The version that was asked for, which has the layer if one was named.
  [[nodiscard]] CatalogVersion pin(const Catalog& catalog) const {
    CatalogVersion found = version ? catalog.at(*version) : catalog.latest();
    if (layer && !has_layer(found, *layer)) {
      throw no_such_layer(io::ExitStatus::kFailed, catalog, found, *layer);
    }
    return found;
  }
};

/// A name as it is, unless it could upset a terminal or a line of tab-separated fields.
std::string listed_name(std::string_view name) {
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7F; };
  const bool plain = !name.empty() && name[0] != '"' && io::is_utf8(name) &&
                     std::ranges::none_of(name, is_control);
  return plain ? std::string(name) : io::json_text(name);
}

std::string commit_time(const VersionInfo& version) {
  using std::chrono::milliseconds;
  std::array<char, io::TimeWriter::kMostBytes> text{};
  io::TimeWriter writer({.form = io::TimeForm::kDate, .tick = milliseconds(1)});
  const auto time = std::chrono::floor<milliseconds>(version.time.time_since_epoch());
  return {text.data(), writer.write(text.data(), time.count())};
}

std::set<std::string> layers_of_either(const CatalogVersion& a, const CatalogVersion& b) {
  std::set<std::string> names;
  for (const CatalogVersion* version : {&a, &b}) {
    for (std::string& name : version->layers()) names.insert(std::move(name));
  }
  return names;
}

std::string log_json(const VersionInfo& version, const ChangeCounts& counts) {
  std::string inputs;
  for (const Dependency& input : version.dependencies) {
    inputs +=
        fmt::format(R"({}{{"catalog":{},"version":{},"direct":{}}})", inputs.empty() ? "" : ",",
                    io::json_text(input.catalog), input.version, input.direct);
  }
  return fmt::format(R"({{"version":{},"time":"{}","added":{},"changed":{},"deleted":{},)"
                     R"("note":{},"dependencies":[{}]}})",
                     version.number, commit_time(version), counts.added, counts.changed,
                     counts.deleted, io::json_text(version.note), inputs);
}

std::string log_text(const VersionInfo& version, const ChangeCounts& counts) {
  std::string line = fmt::format("{}\t{}\t{}\t{}", version.number, commit_time(version),
                                 counts.describe(), listed_name(version.note));
  for (const Dependency& input : version.dependencies) {
    line += fmt::format("\t{} {} version {}", input.direct ? "from" : "indirectly from",
                        listed_name(input.catalog), input.version);
  }
  return line;
}

void show_log(const CatalogQuery& query) {
  const Catalog catalog = query.open();
  CatalogVersion before;
  for (const VersionInfo& info : catalog.versions()) {
    const CatalogVersion version = catalog.at(info.number);
    ChangeCounts counts;
    for (const std::string& layer : layers_of_either(before, version)) {
      counts.add(before, version, layer);
    }
    print((query.json ? log_json(info, counts) : log_text(info, counts)) + '\n');
    before = version;
  }
}

std::string layer_line(const CatalogVersion& version, const std::string& layer, bool json) {
  const std::vector<PartitionInfo> partitions = version.partitions(layer);
  std::uint64_t bytes = 0;
  for (const PartitionInfo& partition : partitions) bytes += partition.bytes;
  const std::string split = version.partitioning(layer).value_or("");
  if (json) {
    return fmt::format(R"({{"layer":{},"partitions":{},"bytes":{},"partitioning":{}}})",
                       io::json_text(layer), partitions.size(), bytes, io::json_text(split));
  }
  return fmt::format("{}\t{}\t{}\t{}", listed_name(layer),
                     io::counted(partitions.size(), "partition"), io::counted(bytes, "byte"),
                     split.empty() ? "" : listed_name(split));
}

void list_contents(const CatalogQuery& query) {
  const CatalogVersion version = query.pin(query.open());
  if (!query.layer) {
    for (const std::string& layer : version.layers()) {
      print(layer_line(version, layer, query.json) + '\n');
    }
    return;
  }
  std::string lines;
  for (const auto& [name, bytes, since] : version.partitions(*query.layer)) {
    lines += query.json ? fmt::format(R"({{"partition":{},"bytes":{},"since":{}}})",
                                      io::json_text(name), bytes, since)
                        : fmt::format("{}\t{}\t{}", listed_name(name), bytes, since);
    lines += '\n';
  }
  print(lines);
}

void print_payloads(const CatalogQuery& query) {
  const CatalogVersion version = query.pin(query.open());
  const auto print_one = [&](const std::string& name) {
    const std::optional<std::string> payload = version.get(*query.layer, name);
    if (!payload) {
      throw io::run_failure(fmt::format("{} has no partition {} in layer {} at version {}",
                                        query.path, io::shown(name), io::shown(*query.layer),
                                        *version.number()));
    }
    print(*payload);
  };
  if (query.partition) return print_one(*query.partition);
  for (const PartitionInfo& partition : version.partitions(*query.layer)) print_one(partition.name);
}

CatalogVersion version_before(const Catalog& catalog, const CatalogVersion& version) {
  std::optional<VersionNumber> found;
  for (const VersionInfo& info : catalog.versions()) {
    if (info.number < version.number()) found = info.number;
  }
  return found ? catalog.at(*found) : CatalogVersion();
}

void show_diff(const CatalogQuery& query) {
  constexpr std::array kKindNames{"added", "changed", "deleted"};
  const Catalog catalog = query.open();
  const CatalogVersion to = query.version ? catalog.at(*query.version) : catalog.latest();
  const CatalogVersion from = query.from ? catalog.at(*query.from) : version_before(catalog, to);
  if (query.layer && !has_layer(to, *query.layer) && !has_layer(from, *query.layer)) {
    throw no_such_layer(io::ExitStatus::kFailed, catalog, to, *query.layer);
  }
  std::string lines;
  for (const std::string& layer :
       query.layer ? std::set{*query.layer} : layers_of_either(from, to)) {
    for (const PartitionChange& change : to.changes_from(from, layer)) {
      const char* const kind = kKindNames[static_cast<std::size_t>(change.kind)];
      lines += query.json
                   ? fmt::format(R"({{"change":"{}","layer":{},"partition":{}}})", kind,
                                 io::json_text(layer), io::json_text(change.name))
                   : fmt::format("{}\t{}\t{}", kind, listed_name(layer), listed_name(change.name));
      lines += '\n';
    }
  }
  print(lines);
}

void verify_catalog(const CatalogQuery& query) {
  const Catalog catalog = query.open();
  const std::vector<std::string> faults = catalog.verify();
  for (const std::string& fault : faults) tell(fault);
  if (!faults.empty()) throw io::run_failure(io::counted(faults.size(), "fault") + " found");
  print(fmt::format("ok: {}\n", io::counted(catalog.versions().size(), "version")));
}

void collect_garbage(const CatalogQuery& query) {
  Catalog catalog = query.open();
  const std::vector<VersionInfo> versions = catalog.versions();
  const std::size_t keep = query.keep.value_or(query.older_than ? 1 : versions.size());
  const auto now = std::chrono::system_clock::now();
  std::vector<VersionNumber> old;
  for (std::size_t i = 0; i < versions.size() - std::min(keep, versions.size()); ++i) {
    if (!query.older_than || now - versions[i].time > *query.older_than) {
      old.push_back(versions[i].number);
    }
  }
  catalog.remove(old);
  catalog.shrink();
  tell(fmt::format("{}: {} removed, {} kept{}", query.path, io::counted(old.size(), "version"),
                   versions.size() - old.size(),
                   query.keep || query.older_than ? "" : "; --keep N removes old ones"));
}

/// A subcommand whose first argument is the catalog.
struct QueryCommand {
  QueryCommand(Command& parent, const std::string& name, const std::string& purpose,
               const std::string& arguments, void (*action)(const CatalogQuery&))
      : command(parent.subcommand(name, purpose,
                                  fmt::format("  weir catalog {} map.weir{}", name, arguments))),
        query(command.runs(action)) {
    command.text("CATALOG", "", "The catalog's file", query.path).required();
  }

  void add_json() { command.flag("--json", "Print JSON Lines", query.json); }
  void add_version(const std::string& name) {
    command.version(name, "A version (default: the latest)", query.version);
  }

  Command command;
  CatalogQuery& query;
};

}  // namespace

void add_catalog(Command& parent) {
  Command catalog = parent.subcommand("catalog", "Keep layers of partitions, version by version",
                                      "  weir catalog publish map.weir pois pois.csv --tile-level "
                                      "12\n  weir catalog log map.weir");
  add_publish(catalog);

  QueryCommand(catalog, "log", "List the versions, oldest first", " --json", show_log).add_json();

  QueryCommand ls(catalog, "ls", "List the layers, or a layer's partitions", " pois",
                  list_contents);
  ls.command.text("LAYER", "", "List its partitions: name, bytes, version written", ls.query.layer);
  ls.add_version("--version");
  ls.add_json();

  QueryCommand get(catalog, "get", "Print payloads", " pois 23618402 --version 0", print_payloads);
  get.command.text("LAYER", "", "The layer", get.query.layer).required();
  get.command.text("PARTITION", "", "(default: all of them, by name)", get.query.partition);
  get.add_version("--version");

  QueryCommand diff(catalog, "diff", "List the partitions that differ between two versions", " 0 1",
                    show_diff);
  diff.command.version("FROM", "A version (default: the one before the latest)", diff.query.from);
  diff.add_version("TO");
  diff.command.text("--layer", "LAYER", "Only this one", diff.query.layer);
  diff.add_json();

  const QueryCommand verify(catalog, "verify", "Check every version against its checksums", "",
                            verify_catalog);

  QueryCommand gc(catalog, "gc", "Remove old versions, and give unused space back", " --keep 10",
                  collect_garbage);
  gc.command.count("--keep", "Keep the last N versions", gc.query.keep, 1);
  gc.command.duration("--older-than", "Remove only versions of that age", gc.query.older_than);
}

}  // namespace weir::tools
