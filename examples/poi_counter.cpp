// Stateful processing with feedback: each run reads the counts that the last one left, and counts
// how often the name or phone of each point of interest has changed.

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <map>
#include <sstream>
#include <string>

#include "weir/compiler.hpp"
#include "weir/tiles.hpp"

namespace {

struct Poi {
  std::string name;
  std::string phone;
  int counter = 0;
};
using Tile = std::map<std::string, Poi>;  // By id, so that equal tiles give equal bytes.
using Counter = weir::DirectManyToMany<Tile>;

// A payload has a line for each POI: id, name, phone, and in the output its counter.
Tile parse(const weir::InputKey& key, const std::string& payload) {
  Tile tile;
  std::istringstream lines(payload);
  for (std::string id; lines >> id;) {
    lines >> tile[id].name >> tile[id].phone;
    if (key.role == weir::InputRole::kFeedback) lines >> tile[id].counter;
  }
  return tile;
}

weir::Payload count(const weir::OutputKey& /*key*/, Counter::Inputs inputs) {
  Tile now;
  Tile known;
  for (const auto& [key, tile] : inputs) {
    (key.role == weir::InputRole::kFeedback ? known : now) = tile;
  }
  for (const auto& [id, poi] : now) {
    Poi& stored = known.try_emplace(id, poi).first->second;
    if (stored.name != poi.name || stored.phone != poi.phone) {
      stored = {poi.name, poi.phone, stored.counter + 1};
    }
  }
  std::ostringstream lines;
  for (const auto& [id, poi] : known) {
    lines << id << ' ' << poi.name << ' ' << poi.phone << ' ' << poi.counter << '\n';
  }
  return lines.str();
}

// An input tile and the feedback tile of the same name go into the same output tile.
std::vector<weir::OutputKey> same_tile(const weir::InputKey& key) {
  return {{"counts", key.partition}};
}

void four_runs(const std::string& folder) {
  weir::Catalog map(folder + "/map.weir");
  const weir::Catalog counts(folder + "/counts.weir");
  const std::string berlin = std::to_string(weir::tile_id(52.52, 13.405, 14));

  for (const char* pois :
       {"p Cafe 111\nq Inn 222\n", "p Bar 999\n", "p Bar 999\n", "p Cafe 999\nq Inn 222\n"}) {
    weir::Commit commit = map.begin(map.latest());
    commit.put("pois", berlin, pois);
    if (commit.changed()) commit.finish();

    weir::Job job({{.name = "map", .catalog = map, .layers = {"pois"}}},
                  {.catalog = counts, .layers = {"counts"}, .feedback_layers = {"counts"}},
                  {.fingerprint = "counter 1", .converges = true});
    const weir::JobResult result = job.run(Counter{{same_tile}, parse, count});
    if (result.committed) {
      std::cout << "version " << *result.version.number() << '\n'
                << *result.version.get("counts", berlin);
    } else {
      std::cout << "unchanged\n";
    }
  }
}

}  // namespace

int main() {
  std::string folder = std::filesystem::temp_directory_path() / "weir-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return 1;
  four_runs(folder);
  std::filesystem::remove_all(folder);
}
