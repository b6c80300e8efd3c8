#include <doctest/doctest.h>

#include <stdexcept>

#include "tests/catalog/catalogs.hpp"
#include "weir/compiler.hpp"

namespace weir::test {
namespace {

/// Copies the layer "in" to the layer "out".
struct Copying {
  Scratch scratch;
  Catalog input{scratch.path("input")};
  Catalog output{scratch.path("output")};
  DirectOneToMany<std::string> compiler{
      {[](const InputKey& key) { return std::vector<OutputKey>{{"out", key.partition}}; }},
      [](const InputKey& /*key*/, std::string payload) { return payload; },
      [](const OutputKey& /*key*/, const std::string& value) { return value; }};

  Copying() { publish(input, "in", {{"a", "1"}, {"b", "2"}, {"c", "3"}}); }

  Job job(const JobOptions& options = {}) {
    return {{{"source", input, {"in"}}}, {output, {"out"}}, options};
  }
  JobResult run(const JobOptions& options = {}) { return job(options).run(compiler); }
};

TEST_CASE_FIXTURE(Copying, "a run reads only what changed, and makes no version for nothing") {
  CHECK(run().full);
  const JobResult again = run();
  CHECK(!again.committed);
  CHECK(again.inputs_read == 0);
  CHECK(output.latest().number() == 0);

  const Layer next{{"a", "1"}, {"b", "two"}, {"d", "4"}};
  publish(input, "in", next);
  const JobResult result = run();
  CHECK(!result.full);
  CHECK(result.inputs_read == 2);
  CHECK(read_layer(result.version, "out") == next);

  publish(input, "unread", {{"x", "y"}});
  const JobResult moved = run();
  CHECK(moved.inputs_read == 0);
  CHECK(moved.version.number() == 2);
  CHECK(moved.version.info().dependencies.at(0).version == 2);
}

TEST_CASE_FIXTURE(Copying, "a changed fingerprint forces one full run") {
  run({.fingerprint = "1"});
  CHECK(job().previous_fingerprint() == "1");
  CHECK(run({.fingerprint = "2"}).inputs_read == 3);
  CHECK(run({.fingerprint = "2"}).inputs_read == 0);
}

TEST_CASE_FIXTURE(Copying, "another catalog in an input's place forces a full run") {
  run();
  input = Catalog(scratch.path("other"));
  publish(input, "in", {{"z", "26"}});
  CHECK(refusal(ErrorCode::kUsage, [&] { (void)job().previous("source"); }) ==
        Containing{"no longer has the version 0"});
  CHECK(read_layer(run().version, "out") == Layer{{"z", "26"}});
}

TEST_CASE_FIXTURE(Copying, "the previous run's input need not be the version before") {
  CHECK(!job().previous("source").number());
  run();
  publish(input, "in", {{"a", "skipped"}});
  publish(input, "in", {{"a", "now"}});
  const Job next = job();
  CHECK(next.previous("source").get("in", "a") == "1");
  CHECK(next.input("source").get("in", "a") == "now");
  CHECK(next.feedback().get("out", "b") == "2");
  CHECK(next.previous_dependency("source") == output.latest().info().dependencies.at(0));
}

TEST_CASE_FIXTURE(Copying, "dependencies are inherited, and feedback is none") {
  run();
  const Catalog last(scratch.path("last"));
  compiler.mapping.outputs_of = [](const InputKey& /*key*/) { return std::vector<OutputKey>(); };
  const JobResult result = Job({{"middle", output, {"out"}}}, {last, {"x"}, {"x"}}).run(compiler);
  CHECK(result.version.info().dependencies ==
        std::vector<Dependency>{{"middle", 0, output.latest().info().stamp, true},
                                {"source", 0, input.latest().info().stamp, false}});
}

TEST_CASE_FIXTURE(Copying, "a job's own writes are changes, unless it converges") {
  const DirectManyToMany<std::string> joining{
      compiler.mapping, compiler.compile_in, [](const OutputKey& /*key*/, auto inputs) {
        return inputs.front().second + (inputs.size() == 2 ? inputs.back().second : "");
      }};
  const auto run_with = [&](bool converges) {
    return Job({{"source", input, {"in"}}}, {output, {"out"}, {"out"}}, {.converges = converges})
        .run(joining);
  };
  CHECK(run_with(false).version.get("out", "a") == "1");
  CHECK(run_with(false).version.get("out", "a") == "11");
  CHECK(run_with(true).version.get("out", "a") == "111");
  CHECK(run_with(true).inputs_read == 0);
}

TEST_CASE_FIXTURE(Copying, "jobs with different layers share a catalog and stay incremental") {
  DirectOneToMany<std::string> other = compiler;
  other.mapping.outputs_of = [](const InputKey& key) {
    return std::vector<OutputKey>{{"other", key.partition}};
  };
  const auto run_other = [&] {
    return Job({{"source", input, {"in"}}}, {output, {"other"}}).run(other);
  };
  run();
  run_other();
  publish(input, "in", {{"a", "1"}, {"b", "2"}, {"c", "three"}});
  CHECK(run().inputs_read == 1);
  CHECK(run_other().inputs_read == 1);
  CHECK(!run().committed);
}

TEST_CASE_FIXTURE(Copying, "a run that fails commits nothing") {
  SUBCASE("the first failure in key order is passed on") {
    compiler.compile_in = [](const InputKey& key, std::string payload) {
      if (key.partition != "a") throw std::domain_error(key.partition);
      return payload;
    };
    CHECK_THROWS_WITH_AS(run(), "b", std::domain_error);
  }
  SUBCASE("two inputs for one output") {
    compiler.mapping.outputs_of = [](const InputKey& /*key*/) {
      return std::vector<OutputKey>{{"out", "one"}};
    };
    CHECK(refusal(ErrorCode::kData, [&] { run(); }) == Containing{"both map to partition 'one'"});
  }
  SUBCASE("a layer that is not the job's") {
    CHECK(refusal(ErrorCode::kUsage, [&] {
            Job({{"source", input, {"in"}}}, {output, {"elsewhere"}}).run(compiler);
          }) == Containing{"not among the job's outputs"});
  }
  SUBCASE("an inverse that is wrong") {
    compiler.mapping.inputs_of = [](const OutputKey& /*key*/) { return std::vector<InputKey>(); };
    CHECK(refusal(ErrorCode::kUsage, [&] { run(); }) == Containing{"inputs_of leaves it out"});
  }
  CHECK(!output.latest().number());
}

TEST_CASE_FIXTURE(Copying, "of two runs on one base, the second is refused") {
  Job late = job();
  run();
  CHECK(refusal(ErrorCode::kConflict, [&] { late.run(compiler); }) == Containing{"came first"});
}

TEST_CASE_FIXTURE(Copying, "MapGroup reads an output's unchanged inputs again, and no others") {
  const auto large = [](const InputKey& key) { return noise(700'000, key.partition[0]); };
  const MapGroup by_content{
      [&](const InputKey& key, const std::string& payload) {
        return MapGroup::Emitted{{{"out", payload}, large(key)}, {{"out", payload}, ""}};
      },
      [](const OutputKey& /*key*/, auto values) {
        return std::to_string(values.size()) + values[0] + values[values.size() - 2];
      }};
  job().run(by_content);
  publish(input, "in", {{"a", "2"}, {"b", "2"}, {"c", "3"}});
  const JobResult result = job().run(by_content);
  CHECK(result.inputs_read == 2);
  const std::string a = large({.partition = "a"});
  const std::string b = large({.partition = "b"});
  const std::string c = large({.partition = "c"});
  CHECK(read_layer(result.version, "out") == Layer{{"2", "4" + a + b}, {"3", "2" + c + c}});
}

}  // namespace
}  // namespace weir::test
