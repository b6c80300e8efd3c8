// `weir catalog`.

#include <doctest/doctest.h>
#include <sys/stat.h>

#include <array>
#include <cstdio>

#include "tests/catalog/catalogs.hpp"
#include "tests/tools/command/process.hpp"

namespace weir::test {
namespace {

TEST_CASE_FIXTURE(Workspace, "an empty file is no catalog to read, but a run may start on it") {
  // The second is what a kill leaves between SQLite's first page and the tables.
  std::string first_page("SQLite format 3\0\x40\0\2\2\0\x40\x20\x20\0\0\0\1\0\0\0\1", 32);
  first_page.resize(16384);
  first_page[100] = '\x0D';
  first_page[105] = '\x40';
  for (const std::string& bytes : {std::string(), first_page}) {
    write("c", bytes);
    for (const char* command : {"catalog verify c", "catalog log c", "catalog ls c"}) {
      const Exit exit = weir(command);
      CHECK(exit.status != 0);
      CHECK(exit.err == Containing{"c is not a catalog: it is empty"});
    }
    CHECK((read("c") == bytes));
    CHECK(weir("run sum.json --state c", "time,key,value\n1,a,2\n").out == "time,key,sum\n1,a,2\n");
    CHECK(weir("catalog verify c").status == 0);
  }
}

TEST_CASE_FIXTURE(Workspace, "a header may be a comment, and rows may end in a delimiter") {
  for (const char* saved :
       {"# id,name\na,Cafe\nb,Inn", "# by hand\n# id, name\na,Cafe\nb,Inn\n",
        "# Source: north, south\nid,name\na,Cafe\nb,Inn", "id,name\na,Cafe,\nb,Inn,,\n"}) {
    CAPTURE(saved);
    CHECK(weir("catalog publish c pois -", saved).status == 0);
    CHECK(weir("catalog get c pois").out ==
          "{\"id\":\"a\",\"name\":\"Cafe\"}\n{\"id\":\"b\",\"name\":\"Inn\"}\n");
  }
}

TEST_CASE_FIXTURE(Workspace, "CSV is published by tile, as strings, however it was saved") {
  const std::string wanted =
      R"({"id":"q","lat":"52.5146484375","lon":"13.359375","name":"NA"})"
      "\n"
      R"({"id":"007","lat":"52.52","lon":"13.405","name":"Café \"A\",\nB","phone":"+49 030"})"
      "\n";
  for (const char* saved :
       {"id,lat,lon,name,phone\n007,52.52,13.405,\"Café \"\"A\"\",\nB\",+49 030\n"
        "q,52.5146484375,13.359375,NA,",
        "Our places\r\n\r\nid;lat;lon;name;phone\r\n007;52.52;13.405;\"Café \"\"A\"\",\nB\";"
        "+49 030\r\n;;;;\r\nq;52.5146484375;13.359375;NA;\r\n"}) {
    CHECK(weir("catalog publish c pois - --tile-level 14", saved).status == 0);
    CHECK(weir("catalog get c pois").out == wanted);
  }
  CHECK(Catalog(path("c")).latest().number() == 0);
  CHECK(weir("catalog ls c pois").out == "377894440\t63\t0\n377894444\t85\t0\n");
  CHECK(weir("catalog ls c").out == "pois\t2 partitions\t148 bytes\ttile level 14\n");

  weir("catalog publish c pois - --tile-level 12", "id;Latitude;Longitude\np;52,520;13,405\n");
  CHECK(weir("catalog ls c pois").out.starts_with("23618402\t"));
}

TEST_CASE_FIXTURE(Workspace, "JSON Lines are kept as written, and names are only names") {
  const std::string up = R"({"k": "../up", "n": 1.50, "deep": {"a": [1, null]}})";
  const std::string sql = R"({"k":"';--\n"})";
  write("in.jsonl", up + "\r\n\r\n" + sql + "\n{\"k\":7.0}\n{\"k\":7}");
  CHECK(weir("catalog publish c a in.jsonl --partition-by k").status == 0);
  CHECK(read_layer(Catalog(path("c")).latest(), "a") ==
        Layer{{"../up", up + '\n'}, {"';--\n", sql + '\n'}, {"7", "{\"k\":7.0}\n{\"k\":7}\n"}});
  CHECK(weir("catalog ls c a").out.starts_with("\"';--\\n\"\t15\t0\n../up\t"));
}

TEST_CASE_FIXTURE(Workspace, "a record that cannot be read or placed publishes nothing") {
  const std::array<std::array<std::string, 3>, 12> cases{{
      {"--partition-by k", "k,v\na,1\n,2\n", "line 3: 'k' is missing"},
      {"--partition-by k", "k,v\na,1\nb,2\nc,3,4\n", "line 4: the row has 3 cells"},
      {"--partition-by key", "keys,v\na,1\n", "did you mean 'keys'"},
      {"--partition-by k", "k,v,v\na,1,2\n", "several columns named 'v'"},
      {"--partition-by k", "{\"k\":1}\n{\"k\":[1]}\n", "line 2: 'k' is an array"},
      {"--partition-by k", "{\"k\":1}\n{\"k\":2,\"v\":[1 2]}\n", "line 2"},
      {"--partition-by k", "{\"k\":1}\n{\"k\":2,\"v\":01}\n", "line 2"},
      {"--partition-by k", "k,v\n" + std::string(5000, 'k') + ",1\n", "line 2: 'k' is longer"},
      {"--tile-level 3", "lat,lon\n1,2\n91,2\n", "line 3: 'lat' is '91'"},
      {"--tile-level 3", "lat,lon\n1,2\n1,NaN\n", "line 3: 'lon' is 'NaN'"},
      {"--tile-level 3", "1,2\n3,4\n", "has no header"},
      {"--limit partition_bytes=9", "a,b\n1,2\n", "larger than the limit partition_bytes"},
  }};
  for (const auto& [options, text, cause] : cases) {
    const Exit exit = weir("catalog publish c a - " + options, text);
    CHECK(exit.status > 0);
    CHECK(exit.err == Containing{cause});
  }
  CHECK(!Catalog(path("c")).latest().number());
}

TEST_CASE_FIXTURE(Workspace, "records beyond what is held in memory keep their order") {
  Layer wanted;
  std::string lines;
  for (int i = 0; i < 35; ++i) {
    const std::string line = "{\"k\":" + std::to_string(i % 3) + R"(,"v":")" +
                             std::string(1 << 20, static_cast<char>('a' + i % 26)) + "\"}\n";
    wanted[std::to_string(i % 3)] += line;
    lines += line;
  }
  write("in.jsonl", lines);
  CHECK(weir("catalog publish c a in.jsonl --partition-by k").status == 0);
  CHECK((read_layer(Catalog(path("c")).latest(), "a") == wanted));
}

TEST_CASE_FIXTURE(Workspace, "a folder is published, compared, collected and verified") {
  mkdir(path("in").c_str(), 0700);
  mkdir(path("in/sub").c_str(), 0700);
  write("in/a", "first");
  write("in/b", "");
  CHECK(weir("catalog publish in/c files in").err == Containing{"version 0: partitions 2 added"});
  write("in/a", "second");
  write("in/sub/c", noise(100, 1));
  std::remove(path("in/b").c_str());
  weir("catalog publish in/c files in/ --note why");
  CHECK(weir("catalog publish in/c files in").err == Containing{"nothing changed"});

  CHECK(weir("catalog get in/c files a --version 0").out == "first");
  CHECK(weir("catalog get in/c files").out == "second" + noise(100, 1));
  CHECK(weir("catalog diff in/c").out ==
        "changed\tfiles\ta\ndeleted\tfiles\tb\nadded\tfiles\tsub/c\n");
  CHECK(weir("catalog diff in/c 1 0 --json").out ==
        Containing{R"({"change":"added","layer":"files","partition":"b"})"});
  CHECK(weir("catalog log in/c --json").out ==
        Containing{R"(Z","added":1,"changed":1,"deleted":1,"note":"why","dependencies":[]})"});
  CHECK(weir("catalog get in/c files b").err == Containing{"has no partition 'b'"});
  CHECK(weir("catalog get in/c file").err == Containing{"did you mean 'files'"});
  CHECK(weir("catalog log missing").err == Containing{"No such file"});

  CHECK(weir("catalog gc in/c").err == Containing{"0 versions removed"});
  CHECK(weir("catalog gc in/c --older-than 1h").err == Containing{"0 versions removed"});
  CHECK(weir("catalog gc in/c --keep 1").err == Containing{"1 version removed, 1 kept"});
  CHECK(weir("catalog get in/c files a --version 0").err == Containing{"it was removed"});
  CHECK(weir("catalog verify in/c").out == "ok: 1 version\n");

  std::string bytes = read("in/c");
  bytes[bytes.find("second")] ^= 1;
  write("in/c", bytes);
  for (const char* command : {"catalog verify in/c", "catalog get in/c files a"}) {
    const Exit exit = weir(command);
    CHECK(exit.status == 1);
    CHECK(exit.out.empty());
    CHECK(exit.err == Containing{"partition 'a' of layer 'files', written in version 1"});
  }
}

}  // namespace
}  // namespace weir::test
