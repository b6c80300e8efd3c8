#include <fmt/core.h>

#include <filesystem>
#include <map>

#include "io/files/input_file.hpp"
#include "io/files/output_file.hpp"
#include "io/text/names.hpp"
#include "support/read_file.hpp"
#include "support/spill.hpp"
#include "tools/catalog/layers.hpp"
#include "tools/catalog/split_records.hpp"
#include "tools/catalog/tiling.hpp"
#include "tools/command/console.hpp"
#include "tools/command/options.hpp"
#include "tools/command/progress.hpp"
#include "weir/tiles.hpp"

namespace weir::tools {
namespace {

struct PublishOptions {
  std::string catalog;
  std::string layer;
  std::string path;
  Split split;
  std::optional<std::string> note;
  io::ReadOptions read = reading_options();
  CommandLimits limits;
};

io::Failure partition_too_large(const PublishOptions& options, const std::string& name) {
  return io::run_failure(
      fmt::format("partition {} is larger than the limit partition_bytes ({}); raise it with "
                  "--limit partition_bytes=N",
                  io::shown(name), options.limits.partition_bytes));
}

/// Makes the layer hold just the partitions that `sources` names. Each is fetched in its turn.
template <class Source, class Fetch>
void replace_layer(const PublishOptions& options, Catalog& catalog, const CatalogVersion& base,
                   const std::string& partitioning, const std::map<std::string, Source>& sources,
                   Fetch fetch) {
  Commit commit = catalog.begin(base);
  commit.set_partitioning(options.layer, partitioning);
  for (const PartitionInfo& old : base.partitions(options.layer)) {
    if (!sources.contains(old.name)) commit.erase(options.layer, old.name);
  }
  for (const auto& [name, source] : sources) {
    const std::string payload = fetch(source);
    if (payload.size() > options.limits.partition_bytes) throw partition_too_large(options, name);
    commit.put(options.layer, name, payload);
  }
  const std::string note = options.note.value_or("publish " + io::shown(options.layer));
  tell_outcome(catalog, base, commit.changed() ? commit.finish(note) : base, options.layer);
}

void publish_folder(const PublishOptions& options) {
  if (options.split.column || options.split.tile_level) {
    throw io::usage_failure("a folder's files are its partitions, and cannot be split again");
  }
  Catalog catalog(options.catalog);
  const CatalogVersion base = catalog.latest();
  const std::string real_path = std::filesystem::canonical(options.catalog);
  const auto is_catalog = [&](const std::string& path) {
    return same_file(path, real_path) || same_file(path, real_path + "-wal") ||
           same_file(path, real_path + "-shm");
  };

  const std::filesystem::path folder = std::filesystem::canonical(options.path);
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(options.path)) {
    if ((entry.is_directory() && !entry.is_symlink()) || is_catalog(entry.path())) continue;
    if (!entry.is_regular_file()) {
      throw io::run_failure(io::shown(entry.path().string()) + " is not a file, or a link to one");
    }
    const std::filesystem::path file = std::filesystem::canonical(entry.path());
    if (*file.lexically_relative(folder).begin() == "..") {
      throw io::run_failure(io::shown(entry.path().string()) +
                            " is a link out of the folder; to publish that file, copy it in");
    }
    const std::string name = entry.path().lexically_relative(options.path);
    if (entry.file_size() > options.limits.partition_bytes)
      throw partition_too_large(options, name);
    files.emplace(name, file);
  }
  replace_layer(options, catalog, base, "files", files, [&](const std::string& path) {
    return read_file(path, options.limits.partition_bytes);
  });
}

/// Records come in any order, so partitions grow side by side: in memory, and beyond that on disk.
class Piles {
 public:
  struct Pile {
    std::vector<Spill::Place> spilled;
    std::string held;
    std::size_t bytes = 0;
  };

  explicit Piles(const PublishOptions& options) : options_(options) {}

  void add(const std::string& name, std::string_view record) {
    Pile& pile = piles_[name];
    pile.held.append(record).push_back('\n');
    pile.bytes += record.size() + 1;
    if (pile.bytes > options_.limits.partition_bytes) throw partition_too_large(options_, name);
    held_bytes_ += record.size() + 1;
    if (held_bytes_ > kHeldBytes) spill_all();
  }

  [[nodiscard]] const std::map<std::string, Pile>& by_name() const noexcept { return piles_; }

  [[nodiscard]] std::string payload_of(const Pile& pile) const {
    std::string payload;
    payload.reserve(pile.bytes);
    for (const Spill::Place place : pile.spilled) payload += spill_->read(place);
    payload += pile.held;
    return payload;
  }

 private:
  static constexpr std::size_t kHeldBytes = std::size_t{32} << 20;

  void spill_all() {
    if (!spill_) spill_.emplace(options_.catalog);
    for (auto& [name, pile] : piles_) {
      if (pile.held.empty()) continue;
      pile.spilled.push_back(spill_->append(pile.held));
      std::string().swap(pile.held);
    }
    held_bytes_ = 0;
  }

  const PublishOptions& options_;
  std::map<std::string, Pile> piles_;
  std::size_t held_bytes_ = 0;
  std::optional<Spill> spill_;
};

void publish_records(const PublishOptions& options) {
  // Closing it after reading would also drop this process's locks on it.
  if (same_file(options.path, options.catalog)) {
    throw io::usage_failure("a catalog cannot be published into itself");
  }
  io::ReadOptions read = options.read;
  read.line_bytes = options.limits.line_bytes;
  io::Input input(options.path, read, io::Syntax::kObjects);
  Catalog catalog(options.catalog);
  const CatalogVersion base = catalog.latest();

  Piles piles(options);
  Progress progress(io::regular_size(options.path), false);
  std::uint64_t records = 0;
  std::uint64_t bytes_read = 0;
  split_records(input, options.split, [&](const std::string& name, std::string_view record) {
    piles.add(name, record);
    if (++records % 4096 == 0) progress.show(bytes_read += input.take_stored_bytes(), records);
  });
  progress.erase();

  std::string partitioning = "one partition";
  if (options.split.column) partitioning = column_partitioning(*options.split.column);
  if (options.split.tile_level) partitioning = tile_partitioning(*options.split.tile_level);
  replace_layer(options, catalog, base, partitioning, piles.by_name(),
                [&](const Piles::Pile& pile) { return piles.payload_of(pile); });
}

void publish(const PublishOptions& options) {
  require_writable(options.layer);
  std::error_code unknown;  // The reader says what is wrong with a path.
  if (options.path == "-" || !std::filesystem::is_directory(options.path, unknown)) {
    return publish_records(options);
  }
  try {
    publish_folder(options);
  } catch (const std::filesystem::filesystem_error& error) {
    const std::string path = error.path1().empty() ? options.path : error.path1().string();
    throw io::run_failure(
        fmt::format("cannot read {}: {}", io::shown(path), error.code().message()));
  }
}

}  // namespace

void add_publish(Command& catalog) {
  Command command =
      catalog.subcommand("publish", "Replace a layer's content with records or a folder's files",
                         "  weir catalog publish map.weir pois pois-later.csv --tile-level 12\n"
                         "  weir catalog publish shops.weir sales monday.csv --partition-by shop");
  PublishOptions& options = command.runs(publish);
  command.text("CATALOG", "", "It is made if it is not there", options.catalog).required();
  command.text("LAYER", "", "The layer to replace", options.layer).required();
  command.text("PATH", "", "CSV or JSON Lines (- is standard input), or a folder", options.path)
      .required();
  const Option by_column = command.text("--partition-by", "COLUMN",
                                        "A partition for each of its values", options.split.column);
  command
      .count("--tile-level", "A partition for each HERE tile, by the columns lat and lon",
             options.split.tile_level, 0, kMaxTileLevel)
      .excludes(by_column);
  command.text("--note", "TEXT", "For the log", options.note);
  command.repeated("--limit", "NAME=VALUE", "Change line_bytes or partition_bytes",
                   [&](const std::string& text) { set_limit(options.limits, text); });
  command.section("Reading");
  add_syntax(command, options.read);
}

}  // namespace weir::tools
