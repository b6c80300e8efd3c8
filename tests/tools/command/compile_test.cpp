// `weir compile`.

#include <doctest/doctest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "tests/catalog/catalogs.hpp"
#include "tests/tools/command/process.hpp"

namespace weir::test {
namespace {

/// JSON in these tests is written with ' for ".
std::string with_quotes(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return text;
}

struct Counting : Workspace {
  /// Each row is "id,name,phone", in Berlin.
  void publish_pois(const std::vector<std::string>& rows, const std::string& level = "14") {
    std::string csv = "id,name,phone,lat,lon\n";
    for (const std::string& row : rows) csv += row + ",52.52,13.405\n";
    REQUIRE(weir("catalog publish in pois - --tile-level " + level, csv).status == 0);
  }

  void publish_json(const Layer& partitions) {
    Layer layer;
    for (const auto& [name, lines] : partitions) layer[name] = with_quotes(lines);
    Catalog input(path("in"));
    publish(input, "pois", layer);
  }

  Exit count(const std::string& options = "--watch name,phone") {
    return weir("compile changes in out --layer pois --id id " + options);
  }

  std::string counts(const std::string& options = "--watch name,phone") {
    const Exit exit = count(options);
    CAPTURE(exit.err);
    REQUIRE(exit.status == 0);
    std::string lines = weir("catalog get out pois").out;
    std::ranges::replace(lines, '"', '\'');
    return lines;
  }

  void check_refused(const std::string& cause, const std::string& options = "--watch name,phone") {
    const auto before = version();
    const Exit exit = count(options);
    CHECK(exit.status == 1);
    CHECK(exit.err == Containing{cause});
    CHECK(version() == before);
  }

  [[nodiscard]] std::optional<VersionNumber> version() const {
    return Catalog(path("out")).latest().number();
  }
};

TEST_CASE_FIXTURE(Counting, "the four runs of the specification") {
  const std::string q = "{'id':'q','name':'Inn','phone':'222','counter':0}\n";
  publish_pois({"q,Inn,222", "p,Cafe,111"});
  CHECK(counts() == "{'id':'p','name':'Cafe','phone':'111','counter':0}\n" + q);
  for (int run = 2; run <= 3; ++run) {
    publish_pois({"p,Bar,999"});
    CHECK(counts() == "{'id':'p','name':'Bar','phone':'999','counter':1}\n" + q);
    CHECK(version() == 1);
  }
  publish_pois({"p,Cafe,999", "q,Inn,222"});
  for (const char* options : {"--watch name,phone", "--watch name --watch phone --full"}) {
    CHECK(counts(options) == "{'id':'p','name':'Cafe','phone':'999','counter':2}\n" + q);
    CHECK(version() == 2);
  }
  CHECK(weir("catalog ls out pois").out.starts_with("377894444\t"));
  CHECK(weir("catalog log out --json").out ==
        Containing{R"("dependencies":[{"catalog":"in","version":2,"direct":true}])"});
}

TEST_CASE_FIXTURE(Counting, "a tile that vanishes stays, and an absent value is a value") {
  publish_pois({"p,Cafe,111"});
  counts();
  publish_pois({});
  CHECK(counts() == "{'id':'p','name':'Cafe','phone':'111','counter':0}\n");
  publish_pois({"p,Cafe,"});
  CHECK(counts() == "{'id':'p','name':'Cafe','counter':1}\n");
  publish_json({{"377894444", "{'id':'p','name':'Cafe','phone':''}"}});
  CHECK(counts() == "{'id':'p','name':'Cafe','phone':'','counter':2}\n");
}

TEST_CASE_FIXTURE(Counting, "another spelling of the same value is no change") {
  publish_json({{"a",
                 "{'id':10,'name':{'x':[1.0,'é'],'a':null}}\n{'id':9,'phone':null}\n"
                 "{'id':9007199254740993}\n{'id':9007199254740992}"}});
  const std::string first = counts();
  CHECK(first ==
        "{'id':9,'counter':0}\n{'id':10,'name':{'a':null,'x':[1,'é']},'counter':0}\n"
        "{'id':9007199254740992,'counter':0}\n{'id':9007199254740993,'counter':0}\n");
  publish_json({{"a",
                 "\xEF\xBB\xBF{'id':9}\r\n\r\n{ 'Name' : {'a':null, 'x':[1, '\\u00e9']}, "
                 "'id' : 1e1 }\r\n"}});
  CHECK(counts() == first);
}

TEST_CASE_FIXTURE(Counting, "a newly watched field is stored without counting") {
  publish_pois({"p,Cafe,111", "q,Inn,222", "r,Pub,"});
  counts("--watch name");
  publish_pois({"p,Cafe,333", "r,Pub,"});
  counts();
  publish_pois({"p,Cafe,333", "r,Pub,444"});
  counts();
  publish_pois({"q,Inn,555"});
  CHECK(counts() ==
        "{'id':'p','name':'Cafe','phone':'333','counter':0}\n"
        "{'id':'q','name':'Inn','phone':'555','counter':0}\n"
        "{'id':'r','name':'Pub','phone':'444','counter':1}\n");
  publish_pois({"q,Inn,666"});
  CHECK(counts() == Containing{"'phone':'666','counter':1}"});
}

TEST_CASE_FIXTURE(Counting, "a misspelt field is refused before it drops what is stored") {
  publish_pois({"p,Cafe,111"});
  CHECK(count("--watch phone,nmae").err == Containing{"no record had 'nmae'"});
  const std::string before = counts();
  for (const std::vector<std::string>& rows : {std::vector<std::string>{"p,Cafe,111"}, {}}) {
    publish_pois(rows);
    check_refused("no record has 'phoen', which is newly watched", "--watch name,phoen");
  }
  CHECK(counts("--watch name,phone,fax --allow-absent") == before);
}

TEST_CASE_FIXTURE(Counting, "a watched field in other letters is the same field") {
  publish_pois({"p,Cafe,111"});
  counts("--watch name");
  publish_pois({"p,Bar,111"});
  CHECK(counts("--watch Name") == "{'id':'p','Name':'Bar','counter':1}\n");
}

TEST_CASE_FIXTURE(Counting, "a field that all records lose is refused, or if they are few, told") {
  const auto records = [](int many, const std::string& field) {
    std::string lines;
    for (int i = 0; i < many; ++i) {
      lines += "{'id':" + std::to_string(i) + ",'name':'n','" + field + "':'1'}\n";
    }
    return lines;
  };
  const std::string other = "{'id':'q','name':'n','phone':'2'}";
  publish_json({{"a", records(10, "phone")}, {"b", other}});
  counts();
  SUBCASE("many") {
    publish_json({{"a", records(10, "tel")}});
    check_refused("no record has 'phone', which would count as a change in 10 records");
    check_refused("no record has 'phone'", "--watch name,phone --full");
    CHECK(counts("--watch name,phone --allow-absent") == Containing{"'n','counter':1}"});
  }
  SUBCASE("few") {
    publish_json({{"a", records(2, "tel")}});
    CHECK(count().err == Containing{"no record has 'phone' any longer"});
    CHECK(version() == 1);
  }
  SUBCASE("not all") {
    publish_json({{"a", records(10, "tel")}, {"b", other}});
    CHECK(count().err.find("no record") == std::string::npos);
    CHECK(version() == 1);
  }
}

TEST_CASE_FIXTURE(Counting, "an id that an unchanged partition has is refused, but may move") {
  std::string crowd;  // It fills a segment of the index.
  for (int i = 0; i < 9000; ++i) crowd += "{'id':" + std::to_string(i) + "}\n";
  const auto place = [&](const std::string& b, const std::string& c) {
    publish_json({{"a", crowd}, {"b", b}, {"c", c}});
  };
  place("{'id':'p'}", "{'id':'7'}");
  counts();
  place("{'id':'p'}", "{'id':7}");
  check_refused("the id '7' is repeated, in partitions 'a' and 'c'");
  place("{'id':'p'}", "{'id':'p'}");
  check_refused("the id 'p' is repeated, in partitions 'b' and 'c'");
  place("", "{'id':'7'}");
  counts();
  place("", "{'id':'p'}");
  CHECK(count().err == Containing{"an incremental run"});
  place("{'id':'p'}", "{'id':'p'}");
  check_refused("the id 'p' is repeated, in partitions 'b' and 'c'");

  // The bytes of the index are a format: one name, and the FNV-1a of "a".
  publish_json({{"x", "{'id':'a'}"}});
  weir("compile changes in small --layer pois --id id --watch name");
  CHECK(Catalog(path("small")).latest().get("weir.ids/pois", "0") ==
        std::string("\1\0\0\0\0\0\0\0x\1\0\0\0\0\0\0\0\x8C\xEC\x01\x86\x4C\xDC\x63\xAF", 25));
}

TEST_CASE_FIXTURE(Counting, "--each-version counts what a run would skip") {
  publish_pois({"p,A,1"});
  counts();
  publish_pois({"p,B,1"});
  publish_pois({"p,A,1"});
  SUBCASE("without") { CHECK(counts() == Containing{"'counter':0"}); }
  SUBCASE("with") {
    for (int run = 0; run < 2; ++run) {
      CHECK(counts("--watch name,phone --each-version") == Containing{"'counter':2"});
      CHECK(version() == 2);
    }
    // The same catalog by another name is not gone through again.
    std::rename(path("in").c_str(), path("moved").c_str());
    weir("compile changes moved out --layer pois --id id --watch name,phone --each-version");
    CHECK(weir("catalog get out pois").out == Containing{"\"counter\":2"});
  }
}

TEST_CASE_FIXTURE(Counting, "a missing or repeated id is refused") {
  publish_json({{"a", "{'id':'p'}\n{'name':'x'}"}});
  check_refused("partition 'a', line 2: the id is missing");
  publish_json({{"a", "{'id':'p'}\n{'id':'q'}\n{'id':'p'}"}});
  check_refused("line 3: the id 'p' is repeated from line 1");
  publish_json({{"a", "{'id':'p'}"}, {"b", "{'id':'q'}"}, {"c", "{'id':'p'}"}});
  check_refused("the id 'p' is repeated, in partitions 'a' and 'c'");
  publish_json({{"a", "id,name"}});
  check_refused("is not one whole JSON object");
}

TEST_CASE_FIXTURE(Counting, "a changed tiling or id field is refused") {
  SUBCASE("as it was published") {
    publish_pois({"p,Cafe,111"});
    counts();
    publish_pois({"p,Cafe,111"}, "12");
  }
  SUBCASE("as the names show") {
    publish_json({{"377894444", "{'id':'p'}"}});
    counts();
    publish_json({{"23618402", "{'id':'p'}"}});
    CHECK(count().status == 1);
    publish_json({{"377894444", "{'id':'p'}"}});
    CHECK(weir("compile changes in out --layer pois --id name --watch phone").err ==
          Containing{"are by --id 'id', not 'name'"});
    publish_json({{"23618402", "{'id':'p'}"}});
  }
  check_refused("has changed from 'tile level 14' to 'tile level 12'");
}

TEST_CASE_FIXTURE(Counting, "a bad compile command line is status 2") {
  publish_pois({"p,Cafe,111"});
  for (const char* arguments :
       {"in out --layer poi --id id --watch name", "in ./in --layer pois --id id --watch name",
        "in out --layer pois --id id --watch id", "in out --layer pois --id id --watch counter",
        "in out --layer pois --id id"}) {
    CHECK(weir(std::string("compile changes ") + arguments).status == 2);
  }
}

struct Scripted : Workspace {
  Catalog input{path("in")};

  void script(const std::string& text) const {
    chmod(write("script", "#!/bin/sh\n" + text).c_str(), 0700);
  }
  [[nodiscard]] static std::string command(const std::string& options = "") {
    return "compile exec in out --layer a --exec ./script --fingerprint script" + options;
  }
  [[nodiscard]] Layer output() const { return read_layer(Catalog(path("out")).latest(), "a"); }
};

TEST_CASE_FIXTURE(Scripted, "a command gets each changed partition and its feedback") {
  const std::string odd = "../$(touch made) 'x'";
  const std::string merge = R"sh(echo "$WEIR_PARTITION $WEIR_HAS_INPUT$WEIR_HAS_FEEDBACK" >> calls
                                 sort -u "$WEIR_INPUT" "$WEIR_FEEDBACK")sh";
  const auto calls = [&](const std::string& options) {
    write("calls", "");
    CHECK(weir(command(" --workers 1" + options)).status == 0);
    return read("calls");
  };
  script(merge);
  publish(input, "a", {{odd, "1\n"}, {"b", "2\n"}, {"c", "3\n"}});
  CHECK(calls(" --converges") == odd + " 10\nb 10\nc 10\n");
  CHECK(calls(" --converges").empty());
  publish(input, "a", {{odd, "1\n"}, {"b", "4\n"}});
  CHECK(calls(" --converges") == "b 11\nc 01\n");
  CHECK(output() == Layer{{odd, "1\n"}, {"b", "2\n4\n"}, {"c", "3\n"}});
  CHECK(access(path("made").c_str(), F_OK) != 0);

  script(merge + "\n# edited");
  CHECK(calls(" --converges") == odd + " 11\nb 11\nc 01\n");
  CHECK(calls(" --no-feedback") == odd + " 10\nb 10\n");
  CHECK(output() == Layer{{odd, "1\n"}, {"b", "4\n"}});
}

TEST_CASE_FIXTURE(Scripted, "a command that prints nothing deletes its partition") {
  script("tr -d x");
  publish(input, "a", {{"b", "xy"}, {"c", "z"}});
  weir(command());
  CHECK(output() == Layer{{"b", "y"}, {"c", "z"}});
  publish(input, "a", {{"b", "x"}});
  weir(command());
  CHECK(output().empty());
}

TEST_CASE_FIXTURE(Scripted, "if a command fails, nothing is committed") {
  publish(input, "a", {{"b", "1"}, {"c", "2"}});
  SUBCASE("with a status") {
    script(R"(cat; [ "$WEIR_PARTITION" = b ] || { echo why >&2; exit 7; })");
    const Exit exit = weir(command());
    CHECK(exit.status == 1);
    CHECK(exit.err == Containing{"why\n"});
    CHECK(exit.err == Containing{"partition 'c': the command ended with status 7"});
  }
  SUBCASE("with too much output") {
    script("yes");
    CHECK(weir(command(" --limit partition_bytes=1k")).err == Containing{"partition_bytes"});
  }
  SUBCASE("at Ctrl-C") {
    script("echo \"$WEIR_INPUT\" > started; sleep 600");
    REQUIRE(mkfifo(path("started").c_str(), 0600) == 0);
    Process process(*this, command(" --workers 1"));
    std::string file = read("started");
    file.pop_back();
    process.interrupt();
    CHECK(process.wait().err == Containing{"was interrupted"});
    CHECK(access(file.c_str(), F_OK) != 0);
  }
  CHECK(!Catalog(path("out")).latest().number());
}

}  // namespace
}  // namespace weir::test
