// What a catalog costs: an incremental run, a long history, and large partitions.

#include "weir/catalog.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <memory>
#include <random>

#include "perf/folder.hpp"
#include "perf/measure.hpp"
#include "tools/catalog/change_counter.hpp"
#include "tools/catalog/tiling.hpp"

namespace weir::perf {
namespace {

constexpr std::size_t kTiles = 10'000;
constexpr std::size_t kPoisATile = 100;
constexpr std::size_t kTilesChanged = kTiles / 100;

/// A layer of tiles of points of interest. Each version renames all those of 1% of the tiles, and
/// replaces one in ten of them with a new id.
class PoiMap {
 public:
  explicit PoiMap(const std::string& path) : catalog(path) {
    Commit commit = catalog.begin({});
    commit.set_partitioning("pois", tools::tile_partitioning(14));
    for (std::size_t tile = 0; tile < kTiles; ++tile) commit.put("pois", name(tile), pois(tile, 0));
    commit.finish();
  }

  static std::string name(std::size_t tile) { return std::to_string(377'880'000 + tile); }

  /// Returns how long the commit took.
  double change_ms() {
    const CatalogVersion base = catalog.latest();
    std::vector<std::pair<std::string, std::string>> tiles;
    for (std::size_t first = 0; first < kTiles; first += kTiles / kTilesChanged) {
      const std::size_t tile = first + random_() % (kTiles / kTilesChanged);
      tiles.emplace_back(name(tile), pois(tile, *base.number() + 1));
    }
    return nanoseconds_each(1'000'000, [&] {
      Commit commit = catalog.begin(base);
      for (const auto& [tile, payload] : tiles) commit.put("pois", tile, payload);
      commit.finish();
    });
  }

  Catalog catalog;

 private:
  static std::string pois(std::size_t tile, VersionNumber version) {
    std::string lines;
    for (std::size_t id = tile * kPoisATile; id < (tile + 1) * kPoisATile; ++id) {
      lines += fmt::format(R"({{"id":"p{0}-{2}","type":"cafe","lat":"52.{0}","lon":"13.{0}",)"
                           R"("name":"Place {0}/{1}","phone":"+49 30 {0:07}"}})"
                           "\n",
                           id, version, id % 10 == 0 ? version : 0);
    }
    return lines;
  }

  std::mt19937 random_{1};
};

/// The change counter over a million points of interest. A run opens and closes its output.
struct CounterRuns {
  struct Cost {
    double ms;
    double megabytes;  ///< By which the file grew.
  };

  Cost run(const std::string& path, std::size_t expected_reads) const {
    const auto before = std::filesystem::exists(path) ? std::filesystem::file_size(path) : 0;
    const double ms = nanoseconds_each(1'000'000, [&] {
      const JobResult result = tools::count_changes({"map", map.catalog, {"pois"}}, Catalog(path),
                                                    {"id", {"name", "phone"}}, {});
      require(result.committed && result.inputs_read == expected_reads,
              "the wrong tiles were read");
    });
    return {ms, static_cast<double>(std::filesystem::file_size(path) - before) / 1e6};
  }

  Cost first() const { return run(folder.fresh_path("counts"), kTiles); }
  Cost later() {
    map.change_ms();
    return run(folder.path("counts"), 2 * kTilesChanged);
  }

  CatalogFolder folder;
  PoiMap map{folder.path("map")};
};

Sides counter_sides(double CounterRuns::Cost::* figure) {
  const auto runs = std::make_shared<CounterRuns>();
  runs->first();
  return {[=] { return runs->later().*figure; }, [=] { return runs->first().*figure; }};
}

/// Lists the latest version, and reads what its commit changed.
double read_latest_ms(const std::string& path) {
  return nanoseconds_each(1'000'000, [&] {
    const Catalog catalog(path);
    const CatalogVersion latest = catalog.latest();
    require(latest.partitions("pois").size() == kTiles, "tiles were lost");
    const auto changes = latest.changes_from(catalog.at(*latest.number() - 1), "pois");
    require(changes.size() == kTilesChanged, "changes were lost");
    for (const PartitionChange& change : changes) {
      require(latest.get("pois", change.name).has_value(), "a tile was lost");
    }
  });
}

/// The same map after ten versions and after a thousand, which take more than a gigabyte.
struct Histories {
  Histories() {
    for (int versions = 1; versions < 10; ++versions) young.change_ms();
    for (int versions = 1; versions < 1000; ++versions) old.change_ms();
  }

  CatalogFolder folder;
  PoiMap young{folder.path("young")};
  PoiMap old{folder.path("old")};
};

Histories& histories() {
  static Histories both;
  return both;
}

Sides history_commit_sides() {
  // Several at a time, so that each pass pays its share of emptying SQLite's log.
  const auto mean_ms = [](PoiMap& map) {
    constexpr int kCommits = 8;
    double total = 0;
    for (int i = 0; i < kCommits; ++i) total += map.change_ms();
    return total / kCommits;
  };
  return {[=] { return mean_ms(histories().old); }, [=] { return mean_ms(histories().young); }};
}

Sides history_read_sides() {
  return {[] { return read_latest_ms(histories().old.catalog.path()); },
          [] { return read_latest_ms(histories().young.catalog.path()); }};
}

Sides large_commit_sides() {
  constexpr int kPartitions = 4;
  const auto folder = std::make_shared<CatalogFolder>();
  const auto payload = std::make_shared<std::string>(std::size_t{32} << 20, 'x');
  const auto commit_them = [=] {
    const std::string path = folder->fresh_path("catalog");
    return nanoseconds_each(1'000'000, [&] {
      Commit commit = Catalog(path).begin({});
      for (int i = 0; i < kPartitions; ++i) {
        ++payload->front();
        commit.put("state", std::to_string(i), *payload);
      }
      commit.finish();
    });
  };
  const auto write_them = [=] {
    const std::string path = folder->fresh_path("plain");
    return nanoseconds_each(1'000'000, [&] {
      const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
      for (int i = 0; i < kPartitions; ++i) {
        require(write(file, payload->data(), payload->size()) == std::ssize(*payload), "no room");
      }
      require(fsync(file) == 0 && close(file) == 0, "no room");
    });
  };
  return {commit_them, write_them};
}

}  // namespace

void add_catalog_measures() {
  using Cost = CounterRuns::Cost;
  add({"catalog/one-percent/time",
       "ms",
       "the first run",
       {0.05},
       [] { return counter_sides(&Cost::ms); },
       3});
  add({"catalog/one-percent/growth",
       "MB",
       "the first run",
       {0.05},
       [] { return counter_sides(&Cost::megabytes); },
       1});
  add({"catalog/version-1000/read", "ms", "version 10", {1.5, 1.1}, history_read_sides, 20});
  add({"catalog/version-1000/commit", "ms", "version 10", {1.5, 1.1}, history_commit_sides, 3});
  add({"catalog/commit-4x32MiB", "ms", "write and fsync", {}, large_commit_sides, 3});
}

}  // namespace weir::perf
