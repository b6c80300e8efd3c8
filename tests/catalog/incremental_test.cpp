// After any series of changes, an incremental run commits what a full run from the same base does.

#include <doctest/doctest.h>

#include <array>
#include <random>

#include "tests/catalog/catalogs.hpp"
#include "tests/effort.hpp"
#include "weir/compiler.hpp"

namespace weir::test {
namespace {

constexpr int kNames = 12;

std::string label(const InputKey& key) {
  return std::to_string(static_cast<int>(key.role)) + key.catalog + key.layer + key.partition;
}

/// Short, so that feedback does not grow; and one time in five, no output.
Payload summary(const std::string& text) {
  const std::size_t hash = std::hash<std::string>()(text) % 1000;
  return hash % 5 == 0 ? Payload() : std::to_string(hash);
}

std::string same_payload(const InputKey& /*key*/, std::string payload) { return payload; }

JobResult one_to_many(Job& job) {
  const auto outputs_of = [](const InputKey& key) {
    std::vector<OutputKey> outputs;
    if (key.role == InputRole::kFeedback) return std::vector<OutputKey>{{"more", key.partition}};
    const int count = std::stoi(key.partition) % 3;
    if (count > 0) outputs.push_back({"out", label(key)});
    if (count > 1) outputs.push_back({"out", label(key) + " again"});
    return outputs;
  };
  return job.run(DirectOneToMany<std::string>{
      {outputs_of}, same_payload, [](const OutputKey& key, const std::string& value) {
        return summary(key.partition + value);
      }});
}

DirectManyToMany<std::string> neighbours() {
  const auto outputs_of = [](const InputKey& key) -> std::vector<OutputKey> {
    const int number = std::stoi(key.partition);
    if (key.role == InputRole::kFeedback) return {{"more", std::to_string(number / 2)}};
    return {{"out", key.partition}, {"out", std::to_string(number + number % 2)}};
  };
  return {{outputs_of}, same_payload, [](const OutputKey& /*key*/, auto inputs) {
            std::string all;
            for (const auto& [key, value] : inputs) all += label(key) + value;
            return summary(all);
          }};
}

JobResult many_to_many(Job& job) { return job.run(neighbours()); }

JobResult many_to_many_with_inverse(Job& job) {
  DirectManyToMany<std::string> compiler = neighbours();
  compiler.mapping.inputs_of = [](const OutputKey& /*key*/) {
    std::vector<InputKey> every;
    for (int i = 0; i <= kNames; ++i) {
      every.push_back({InputRole::kInput, "a", "in", std::to_string(i)});
      every.push_back({InputRole::kInput, "b", "in", std::to_string(i)});
      every.push_back({InputRole::kPrevious, "b", "in", std::to_string(i)});
      every.push_back({InputRole::kFeedback, "", "out", std::to_string(i)});
    }
    return every;
  };
  return job.run(compiler);
}

JobResult map_group(Job& job) {
  const auto compile_in = [](const InputKey& key, const std::string& payload) {
    MapGroup::Emitted emitted;
    const bool fed_back = key.role == InputRole::kFeedback;
    for (const char digit : payload) {
      emitted.push_back(
          {{fed_back && digit != '7' ? "more" : "out", {digit}}, label(key) + payload});
    }
    return emitted;
  };
  return job.run(MapGroup{compile_in, [](const OutputKey& /*key*/, auto values) {
                            std::string all;
                            for (const std::string& value : values) all += value + ';';
                            return summary(all);
                          }});
}

void edit_at_random(Catalog& catalog, const std::string& layer, std::mt19937& random) {
  Commit commit = catalog.begin(catalog.latest());
  for (auto edits = random() % 4; edits > 0; --edits) {
    const std::string name = std::to_string(random() % kNames);
    if (random() % 3 == 0) {
      commit.erase(layer, name);
    } else {
      commit.put(layer, name, random() % 9 == 0 ? "" : std::to_string(random() % 30));
    }
  }
  commit.finish();
}

void check_series(JobResult (*compile)(Job&), unsigned seed) {
  const Scratch scratch;
  Catalog a(scratch.path("a"));
  Catalog b(scratch.path("b"));
  Catalog incremental(scratch.path("incremental"));
  Catalog full(scratch.path("full"));
  const auto run = [&](const Catalog& output, bool in_full) {
    Job job({{"a", a, {"in"}}, {"b", b, {"in"}, {"in"}}}, {output, {"out", "more"}, {"out"}},
            {.full = in_full});
    return compile(job);
  };

  std::mt19937 random(seed);
  std::size_t read_incrementally = 0;
  std::size_t read_in_full = 0;
  for (int step = 0; step < 40; ++step) {
    CAPTURE(step);
    const auto before = a.latest().number();
    for (auto versions = random() % 4; versions > 0; --versions) {
      edit_at_random(random() % 2 == 0 ? a : b, "in", random);
    }
    if (random() % 16 == 0 && before != a.latest().number()) {
      a.remove(std::array{before.value_or(-1)});
    }
    if (random() % 8 == 0) {
      const std::string layer = random() % 2 == 0 ? "out" : "unrelated";
      std::mt19937 twin = random;
      edit_at_random(incremental, layer, random);
      edit_at_random(full, layer, twin);
    }

    const JobResult got = run(incremental, false);
    const JobResult wanted = run(full, true);
    REQUIRE(got.version.number() == wanted.version.number());
    for (const char* layer : {"out", "more", "unrelated"}) {
      REQUIRE(read_layer(got.version, layer) == read_layer(wanted.version, layer));
    }
    read_incrementally += got.inputs_read;
    read_in_full += wanted.inputs_read;
  }
  CHECK(read_incrementally < read_in_full);
  CHECK(!read_layer(full.latest(), "more").empty());
  CHECK(incremental.verify().empty());
}

TEST_CASE("an incremental run commits what a full run would") {
  int pattern = 0;
  for (const auto compile : {one_to_many, many_to_many, many_to_many_with_inverse, map_group}) {
    CAPTURE(pattern);
    for (unsigned seed = 1; seed <= effort(3U, 1U); ++seed) {
      CAPTURE(seed);
      check_series(compile, seed + 10 * pattern);
    }
    ++pattern;
  }
}

}  // namespace
}  // namespace weir::test
