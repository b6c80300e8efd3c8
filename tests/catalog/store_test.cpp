#include <doctest/doctest.h>

#include <array>
#include <atomic>
#include <random>
#include <thread>

#include "tests/catalog/catalogs.hpp"

namespace weir::test {
namespace {

std::vector<PartitionChange> changes_between(const Layer& before, const Layer& after) {
  Layer both = before;
  both.insert(after.begin(), after.end());
  std::vector<PartitionChange> changes;
  for (const auto& [name, payload] : both) {
    if (!before.contains(name)) {
      changes.push_back({name, ChangeKind::kAdded});
    } else if (!after.contains(name)) {
      changes.push_back({name, ChangeKind::kDeleted});
    } else if (payload != after.at(name)) {
      changes.push_back({name, ChangeKind::kChanged});
    }
  }
  return changes;
}

TEST_CASE("a new catalog reads as empty, and versions count from 0") {
  const Scratch scratch;
  const std::string path = scratch.path("a?b#c%41.weir");
  CHECK(refusal(ErrorCode::kSystem, [&] { const Catalog missing(path, {.create = false}); }) ==
        Containing{"No such file"});
  Catalog catalog(path);
  const CatalogVersion none = catalog.latest();
  CHECK(!none.number());
  CHECK(none.layers().empty());
  CHECK(!none.get("roads", "a"));

  const auto before = std::chrono::system_clock::now();
  const std::vector<Dependency> inputs{{"map", 7, ~0ULL, true}, {"survey", 2, 5, false}};
  Commit commit = catalog.begin(none);
  commit.put("roads", "a", "first");
  commit.set_partitioning("rivers", "tile level 3");
  CHECK(!catalog.latest().number());
  CHECK(commit.finish("a note", inputs).number() == 0);
  CHECK(refusal(ErrorCode::kUsage, [&] { commit.put("roads", "b", ""); }) ==
        Containing{"already finished"});

  const CatalogVersion first = Catalog(path, {.create = false}).at(0);
  CHECK(first.layers() == std::vector<std::string>{"rivers", "roads"});
  CHECK(first.partitioning("rivers") == "tile level 3");
  CHECK(first.partitions("roads").at(0).bytes == 5);
  CHECK(first.info().note == "a note");
  CHECK(first.info().dependencies == inputs);
  CHECK(first.info().time >= before);
  CHECK(refusal(ErrorCode::kUsage, [&] { (void)catalog.at(1); }) == Containing{"the latest is 0"});
}

TEST_CASE("names and payloads are any bytes") {
  const Scratch scratch;
  Catalog catalog(scratch.path("c"));
  const Layer odd{{"", "no name"},
                  {"'); DROP TABLE partitions; --", ""},
                  {"../up", noise(3'000'001, 1)},
                  {"007", "a"},
                  {"7", "b"},
                  {std::string("7\0x", 3), std::string(2, '\0')},
                  {"\xff", noise(256 << 10, 2)}};
  CHECK(read_layer(publish(catalog, "", odd), "") == odd);
  CHECK(refusal(ErrorCode::kUsage, [&] { publish(catalog, "", {{std::string(4097, 'n'), ""}}); }) ==
        Containing{"the limit is 4096"});
  CHECK(catalog.latest().number() == 0);
  CHECK(catalog.verify().empty());
}

TEST_CASE("every version that is kept reads and differs as a model says") {
  const Scratch scratch;
  Catalog catalog(scratch.path("c"));
  std::mt19937 random(4);
  std::map<VersionNumber, Layer> model;
  Layer now;
  for (VersionNumber number = 0; number < 100; ++number) {
    const Layer before = now;
    Commit commit = catalog.begin(catalog.latest());
    for (auto edits = random() % 8; edits > 0; --edits) {
      const std::string name = std::to_string(random() % 12 == 0 ? random() % 20 : random() % 5);
      if (random() % 3 == 0) {
        commit.erase("layer", name);
        now.erase(name);
      } else {
        commit.put("layer", name, now[name] = std::to_string(random() % 3));
      }
      REQUIRE(commit.changed() == (now != before));
    }
    commit.finish();
    model[number] = now;
    if (number % 4 == 3) {
      const std::array<VersionNumber, 2> old{static_cast<VersionNumber>(random() % number),
                                             static_cast<VersionNumber>(random() % number)};
      catalog.remove(old);
      for (const VersionNumber removed : old) model.erase(removed);
    }
  }
  CHECK(catalog.verify().empty());
  CHECK(catalog.versions().size() == model.size());
  for (const auto& [number, layer] : model) {
    const CatalogVersion version = catalog.at(number);
    CHECK(read_layer(version, "layer") == layer);
    CHECK(version.layers().empty() == layer.empty());
    CHECK(version.changes_from({}, "layer") == changes_between({}, layer));
    for (const auto& [other, other_layer] : model) {
      CHECK(version.changes_from(catalog.at(other), "layer") ==
            changes_between(other_layer, layer));
    }
  }
}

TEST_CASE("equal payloads are stored once, and the space of removed versions is used again") {
  constexpr std::size_t kBytes = 2 << 20;
  const Scratch scratch;
  const auto size_after = [&](const std::function<void(Catalog&)>& work) {
    {
      Catalog catalog(scratch.path("c"));
      work(catalog);
    }
    return scratch.read("c").size();
  };
  const auto twice = [](Catalog& catalog, std::uint64_t seed) {
    return publish(catalog, "layer", {{"a", noise(kBytes, seed)}, {"b", noise(kBytes, seed)}});
  };
  CHECK(size_after([&](Catalog& catalog) { twice(catalog, 0); }) < kBytes * 5 / 4);
  const auto replace_often = [&](Catalog& catalog) {
    for (VersionNumber number = 1; number < 8; ++number) {
      twice(catalog, number);
      catalog.remove(std::array{number - 1});
    }
  };
  CHECK(size_after(replace_often) < kBytes * 9 / 4);
  CHECK(size_after([](Catalog& catalog) { catalog.shrink(); }) < kBytes * 5 / 4);
  CHECK(Catalog(scratch.path("c")).verify().empty());
}

TEST_CASE("a removed version says so, and the latest stays") {
  const Scratch scratch;
  Catalog catalog(scratch.path("c"));
  const CatalogVersion first = publish(catalog, "layer", {{"a", "1"}});
  publish(catalog, "layer", {{"a", "2"}});
  CHECK(refusal(ErrorCode::kUsage, [&] { catalog.remove(std::array<VersionNumber, 2>{0, 1}); }) ==
        Containing{"is the latest"});
  CHECK(first.get("layer", "a") == "1");
  catalog.remove(std::array<VersionNumber, 1>{0});
  CHECK(refusal(ErrorCode::kConflict, [&] { (void)first.get("layer", "a"); }) ==
        Containing{"version 0 was removed"});
}

TEST_CASE("a commit on a stale base is refused, and one that is dropped changes nothing") {
  const Scratch scratch;
  Catalog catalog(scratch.path("c"), {.writer_wait = {}});
  const CatalogVersion first = publish(catalog, "layer", {{"a", "1"}});
  {
    Commit dropped = catalog.begin(first);
    dropped.put("layer", "a", "lost");
    CHECK(refusal(ErrorCode::kConflict, [&] { (void)catalog.begin(first); }) ==
          Containing{"another writer is at work"});
  }
  CHECK(catalog.latest().get("layer", "a") == "1");
  publish(catalog, "layer", {{"a", "2"}});
  for (const CatalogVersion& stale : {CatalogVersion(), first}) {
    CHECK(refusal(ErrorCode::kConflict, [&] { (void)catalog.begin(stale); }) ==
          Containing{"the latest version is 1"});
  }
}

TEST_CASE("threads read a pinned version while another commits") {
  const Scratch scratch;
  Catalog catalog(scratch.path("c"));
  const auto layer_of = [](std::uint64_t seed) {
    return Layer{{"a", noise(300'000, seed)}, {"b", std::to_string(seed)}};
  };
  const CatalogVersion pinned = publish(catalog, "layer", layer_of(0));
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> readers(3);
    for (std::jthread& reader : readers) {
      reader = std::jthread([&](const std::stop_token& stop) {
        do {
          const CatalogVersion latest = catalog.latest();
          if (read_layer(pinned, "layer") != layer_of(0)) ++wrong;
          if (read_layer(latest, "layer") != layer_of(*latest.number())) ++wrong;
        } while (!stop.stop_requested());
      });
    }
    for (std::uint64_t seed = 1; seed <= 10; ++seed) publish(catalog, "layer", layer_of(seed));
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace weir::test
