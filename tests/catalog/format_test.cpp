// format1/ holds dumps of catalogs in the first format. They never change: every release must read
// them, and go on from them.

#include <numeric>

#include "support/read_file.hpp"
#include "tests/catalog/catalogs.hpp"
#include "tests/catalog/run_sql.hpp"
#include "weir/compiler.hpp"

namespace weir::test {
namespace {

/// Groups the names of partitions by their payloads.
JobResult group_names(const Catalog& input, const Catalog& output) {
  return Job({{"map", input, {"in"}}}, {output, {"out"}}, {.fingerprint = "1", .note = "a note"})
      .run(MapGroup{[](const InputKey& key, const std::string& payload) {
                      return MapGroup::Emitted{{{"out", payload}, key.partition}};
                    },
                    [](const OutputKey& /*key*/, auto names) {
                      return std::accumulate(names.begin(), names.end(), std::string());
                    }});
}

TEST_CASE("a job goes on from catalogs of format 1") {
  const Scratch scratch;
  const auto load = [&](const std::string& name) {
    const std::string dump = WEIR_SOURCE_DIR "/tests/catalog/format1/" + name + ".sql";
    run_sql(scratch.path(name), read_file(dump, 1 << 20).c_str());
    return Catalog(scratch.path(name));
  };
  Catalog input = load("input");
  const Catalog output = load("output");
  CHECK(input.verify().empty());
  CHECK(output.verify().empty());
  CHECK(read_layer(input.at(0), "in") == Layer{{"a", "x"}, {"b", "y"}});
  CHECK(read_layer(output.at(0), "out") == Layer{{"x", "ab"}, {"z", "c"}});
  CHECK(output.at(0).info().note == "a note");

  publish(input, "in", {{"a", "x"}, {"b", "w"}, {"c", "z"}});
  const JobResult result = group_names(input, output);
  CHECK(result.inputs_read == 2);
  CHECK(read_layer(result.version, "out") == Layer{{"w", "b"}, {"x", "a"}, {"z", "c"}});
}

}  // namespace
}  // namespace weir::test
