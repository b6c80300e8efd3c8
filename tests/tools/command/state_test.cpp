// `weir run --state` and `weir state show`.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <filesystem>
#include <string>

#include "tests/tools/command/process.hpp"
#include "weir/catalog.hpp"

namespace weir::test {
namespace {

/// Monday and Tuesday, for sum.json.
class Week : public Workspace {
 public:
  Week() {
    write("monday.csv", "time,key,value\n1,a,1\n2,b,2\n3,a,3\n");
    write("tuesday.csv", "time,key,value\n3,a,4\n5,b,5\n");
  }

  Exit day(std::string_view more, std::string_view input = "") const {
    return weir(fmt::format("run sum.json --state s.db --output out.csv {}", more), input);
  }

  static constexpr std::string_view kMonday = "time,key,sum\n1,a,1\n2,b,2\n3,a,4\n";
  const std::string both = std::string(kMonday) + "3,a,8\n5,b,7\n";
};

/// Enough rows for several blocks, some of them late under --order strict.
std::string long_day(int first, int count, int step = 1) {
  std::string rows = "time,key,value\r\n";
  for (int i = 0, time = first; i < count; ++i, time += step) {
    rows +=
        fmt::format("{},k{},{}\r\n", i % 1000 == 999 ? time - 500 : time, time % 37, time % 101);
  }
  return rows;
}

TEST_CASE_FIXTURE(Week, "Monday's file and then Tuesday's give what both together give") {
  write("1.csv", long_day(1, 30'000));
  write("2.csv", long_day(30'001, 30'000));
  const std::string run =
      "run --key key --select m=mean(value,20) --select s=std(value,9) --order strict ";
  CHECK(weir(run + "1.csv 2.csv --output whole.csv --rejects whole.bad").status == 0);
  const std::string kept = run + "--state s.db --output out.csv --rejects out.bad ";
  CHECK(weir(kept + "1.csv --workers 3 --snapshot-every 1ms").status == 0);
  CHECK(weir(kept + "2.csv --workers 0").status == 0);
  CHECK((read("out.csv") == read("whole.csv")));
  CHECK(read("out.bad") == read("whole.bad"));
  CHECK(read("out.bad").size() > 500);
}

TEST_CASE_FIXTURE(Week, "a later file is read under the first one's layout") {
  CHECK(day("monday.csv").status == 0);
  CHECK(day("", "Value;Key;Time\n4;a;3\n5;b;5\n").err.empty());
  CHECK(read("out.csv") == both);

  const std::string copy = "run copy.json --state copy.db";
  CHECK(weir(copy, "t,note\n31/01/2024,x\n").status == 0);
  CHECK(weir(copy, "t,note\n01/02/2024,1.50\n").out == "t,note\n2024-02-01T00:00:00Z,1.50\n");
}

TEST_CASE_FIXTURE(Week, "a file is known by its content, and changes nothing the second time") {
  CHECK(day("monday.csv tuesday.csv").status == 0);
  const std::string before = weir("state show s.db").out;
  CHECK(day("monday.csv").err == Containing{"monday.csv has been read before"});
  CHECK(weir("state show s.db").out == before);

  write("copy.csv", read("tuesday.csv"));
  CHECK(day("copy.csv monday.csv").status == 0);
  CHECK(read("out.csv") == both);
  CHECK(weir("run sum.json --state s.db", "time,key,value\n6,a,0\n").out ==
        "time,key,sum\n6,a,8\n");
}

TEST_CASE_FIXTURE(Week, "a file that has grown is read from where it left off") {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    const std::string state =
        fmt::format("run sum.json log.csv --state {}.db", end.size() + end[0]);
    const std::string start = fmt::format("time,key,value{0}1,a,1{0}2,a,2", end);
    write("log.csv", start);
    CHECK(weir(state).out == "time,key,sum\n1,a,1\n2,a,3\n");
    write("log.csv", start + end[0]);
    CHECK(weir(state).out == "time,key,sum\n");
    write("log.csv", fmt::format("{0}{1}1,a,9{1}3,a,3{1}", start, end));
    CHECK(weir(state).err == Containing{"log.csv, line 4: this row is late"});
    const Exit grown = weir(state + " --late skip");
    CHECK(grown.out == "time,key,sum\n3,a,6\n");
    CHECK(grown.err == Containing{"1 late row of 2 rows; the first is at log.csv, line 4"});
  }
}

TEST_CASE_FIXTURE(Week, "half a line is no row with --growing, and is caught without it") {
  write("log.csv", "time,key,value\n1,a,1\n2,a,2");
  CHECK(day("log.csv --growing").status == 0);
  CHECK(weir("run sum.json log.csv --state hasty.db").status == 0);
  write("log.csv", "time,key,value\n1,a,1\n2,a,25\n");
  CHECK(day("log.csv --growing").status == 0);
  CHECK(read("out.csv") == "time,key,sum\n1,a,1\n2,a,26\n");
  const Exit hasty = weir("run sum.json log.csv --state hasty.db");
  CHECK(hasty.status == 1);
  CHECK(hasty.err == Containing{"line 3: this line was read as a row before it was complete"});
}

TEST_CASE_FIXTURE(Week, "a corrected file stops the run, and the ways out work") {
  CHECK(day("monday.csv").status == 0);
  write("wednesday.csv", "time,key,value\n6,a,10\n7,a,10\n");
  CHECK(day("wednesday.csv").status == 0);
  write("corrected.csv", "time,key,value\n6,a,20\n7,a,10\n8,a,1\n");
  const Exit stopped = day("corrected.csv --skip-bad-rows");
  CHECK(stopped.status == 1);
  CHECK(stopped.err == Containing{"corrected.csv, line 2: this row is from a time"});
  CHECK(stopped.err == Containing{"--from-version 0 goes back to the state before wednesday.csv"});
  CHECK(stopped.err == Containing{"--overlap skip"});

  CHECK(day("corrected.csv --overlap skip").err == Containing{"2 rows that the state already"});
  CHECK(read("out.csv") == std::string(kMonday) + "6,a,14\n7,a,24\n8,a,25\n");
  CHECK(day("corrected.csv --from-version 0").status == 0);
  CHECK(read("out.csv") == std::string(kMonday) + "6,a,24\n7,a,34\n8,a,35\n");
}

TEST_CASE_FIXTURE(Week, "two days in one file are not taken for the first having grown") {
  CHECK(day("monday.csv").status == 0);
  CHECK(day("tuesday.csv").status == 0);
  write("week.csv", read("monday.csv") + "3,a,4\n4,b,5\n5,b,5\n6,b,1\n");
  CHECK(day("week.csv").err == Containing{"week.csv, line 5: this row is from a time"});
  CHECK(day("week.csv --overlap skip").status == 0);
  CHECK(day("monday.csv").err == Containing{"has been read before"});
  CHECK(read("out.csv") == both + "6,b,8\n");
}

TEST_CASE_FIXTURE(Week, "only a row that is not after its own key's or port's time reaches back") {
  CHECK(day("monday.csv").status == 0);
  const Exit next = day("", "time,key,value\n1,c,1\n3,b,1\n9,a,1\n");
  CHECK(next.status == 0);
  CHECK(day("", "time,key,value\n3,b,5\n").err == Containing{"counted twice"});

  const std::string unkeyed = "run --select s=sum(value) --state port.db";
  CHECK(weir(unkeyed + " monday.csv").status == 0);
  CHECK(weir(unkeyed, "time,value\n2,1\n").status == 1);
  CHECK(weir(unkeyed + " --overlap skip", "time,value\n3,3\n4,1\n").out == "time,s\n4,7\n");
}

TEST_CASE_FIXTURE(Week, "the output is continued, or else the run is refused") {
  CHECK(day("monday.csv").status == 0);
  for (const auto& [contents, cause] : {std::pair{"time,key,sum\n1,a,1\n", "shorter"},
                                        {"something else altogether, and longer", "changed"}}) {
    write("out.csv", contents);
    const Exit refused = day("tuesday.csv");
    CHECK(refused.status == 1);
    CHECK(refused.err == Containing{cause});
    CHECK(read("out.csv") == contents);
  }
  write("out.csv", std::string(kMonday) + "3,a,half a ro");
  CHECK(day("tuesday.csv --output-format jsonl").err == Containing{"another format"});
  CHECK(day("tuesday.csv").status == 0);
  CHECK(read("out.csv") == both);

  CHECK(weir("run sum.json --state s.db --output other.csv", "time,key,value\n6,a,0\n").status ==
        0);
  CHECK(read("other.csv") == "time,key,sum\n6,a,8\n");
  CHECK(day("monday.csv").status == 0);
  CHECK(read("out.csv") == both);
  CHECK(weir("run sum.json monday.csv --state s.weir --output s.weir").err ==
        Containing{"the catalog"});
}

TEST_CASE_FIXTURE(Week, "an output is known again after it or its folder has moved") {
  namespace fs = std::filesystem;
  const auto run_in = [&](const char* folder, const char* output, const char* input) {
    return weir(
        fmt::format("run sum.json --state {0}/s.db --output {0}/{1} {2}", folder, output, input));
  };
  fs::create_directory(path("old"));
  CHECK(run_in("old", "out.csv", "monday.csv").status == 0);
  fs::rename(path("old"), path("new"));
  write("new/out.csv", "time,key,sum\n1,a,1\n2,b,2\n3,a,400\n");
  CHECK(run_in("new", "out.csv", "tuesday.csv").err == Containing{"has changed"});
  write("new/out.csv", kMonday);
  CHECK(run_in("new", "out.csv", "tuesday.csv").status == 0);
  CHECK(read("new/out.csv") == both);

  fs::rename(path("new/out.csv"), path("new/renamed.csv"));
  write("wednesday.csv", "time,key,value\n6,a,1\n");
  CHECK(run_in("new", "renamed.csv", "wednesday.csv").status == 0);
  CHECK(read("new/renamed.csv") == both + "6,a,9\n");

  // A copy is continued, and is not cut back to the original's length when it takes its place.
  fs::copy_file(path("new/renamed.csv"), path("new/copy.csv"));
  write("thursday.csv", "time,key,value\n7,a,1\n");
  CHECK(run_in("new", "copy.csv", "thursday.csv").status == 0);
  fs::rename(path("new/copy.csv"), path("new/renamed.csv"));
  CHECK(run_in("new", "renamed.csv", "thursday.csv").status == 0);
  CHECK(read("new/renamed.csv") == both + "6,a,9\n7,a,10\n");
}

TEST_CASE_FIXTURE(Week, "a run that goes back and is refused has cut nothing") {
  CHECK(day("monday.csv").status == 0);
  CHECK(day("tuesday.csv").status == 0);
  write("early.csv", "time,key,value\n1,a,5\n");
  write("other.csv", "written after version 0\n");
  CHECK(day("early.csv --from-version 0").err == Containing{"counted twice"});
  CHECK(read("out.csv") == both);
  CHECK(weir("run sum.json early.csv --state s.db --output other.csv").status == 1);
  CHECK(read("other.csv") == "written after version 0\n");

  CHECK(day("monday.csv --from-version 0").status == 0);
  CHECK(read("out.csv") == kMonday);
  CHECK(read("out.csv.cut-1") == "time,key,sum\n3,a,8\n5,b,7\n");
}

TEST_CASE_FIXTURE(Week, "the rows of keys that have expired are not counted twice") {
  std::string rows = "time,key,value\n";
  const auto add_keys = [&](int first, int end) {
    for (int time = first; time < end; ++time) rows += fmt::format("{},k{},1\n", time, time / 2);
  };
  add_keys(0, 9000);
  write("1.csv", rows);
  rows.replace(rows.find("0,k0,1"), 6, "0,k0,1.0");
  rows += "8999,new,1\n";
  add_keys(9000, 9010);
  write("2.csv", rows);
  const std::string run = "run --key key --select s=sum(value) --time-unit s --ttl 5s ";
  const std::string kept = run + "--state s.db --output out.csv ";
  CHECK(weir(kept + "1.csv").status == 0);
  CHECK(weir(kept + "2.csv").err == Containing{"2.csv, line 2: this row is from a time"});
  CHECK(weir(kept + "2.csv --overlap skip").err == Containing{"9,000 rows that the state already"});
  CHECK((read("out.csv") == weir(run + "2.csv").out));
}

TEST_CASE_FIXTURE(Week, "a corrected file with one time for each key stops the run") {
  CHECK(day("monday.csv").status == 0);
  write("6.csv", "time,key,value\n6,a,1\n6,b,1\n");
  write("7.csv", "time,key,value\n7,a,1\n7,b,1\n");
  CHECK(day("6.csv 7.csv").status == 0);
  const std::string before = read("out.csv");
  write("corrected.csv", "time,key,value\n7,a,1\n7,b,2\n");
  const Exit stopped = day("corrected.csv");
  CHECK(stopped.err == Containing{"line 2: this row is from a time"});
  CHECK(stopped.err == Containing{"--from-version 0 goes back to the state before 6.csv"});
  CHECK(read("out.csv") == before);
  CHECK(day("corrected.csv --overlap allow").status == 0);
  CHECK(read("out.csv") == before + "7,a,7\n7,b,6\n");

  CHECK(day("", "time,key,value\n8,a,1\n9,b,1\n").status == 0);
  CHECK(day("", "time,key,value\n8,a,2\n9,b,1\n").err == Containing{"line 2: this row is from"});
}

TEST_CASE_FIXTURE(Week, "a feed may be cut within equal times, but no row is taken twice") {
  for (const char* rows : {"1,a,1\n", "1,b,1\n", "1,a,2\n2,a,1\n", "2,a,4\n"}) {
    CHECK(day("", std::string("time,key,value\n") + rows).status == 0);
  }
  const std::string results = "time,key,sum\n1,a,1\n1,b,1\n1,a,3\n2,a,4\n2,a,8\n";
  CHECK(read("out.csv") == results);
  CHECK(day("", "time,key,value\n2,a,1.0\n").err == Containing{"--overlap"});
  CHECK(day("--overlap skip", "time,key,value\n2,a,4\n2,a,1\n2,a,1\n").status == 0);
  CHECK(read("out.csv") == results + "2,a,9\n");
}

TEST_CASE_FIXTURE(Week, "one wild time does not make the next file an overlap") {
  const std::string run = "run --select value --state s.db";
  CHECK(weir(run, "time,value\n1,1\n2,1\n9999,1\n3,1\n").status == 0);
  CHECK(weir(run, "time,value\n4,1\n").out == "time,value\n4,1\n");
  CHECK(weir(run, "time,value\n2,1\n").err == Containing{"--overlap"});
}

TEST_CASE_FIXTURE(Week, "without times, a file that begins as another did is in doubt") {
  const std::string run = "run --key k --select n=count() --state s.db ";
  write("1.csv", "k,v\na,1\n");
  write("2.csv", "k,v\na,1\nb,1\n");
  CHECK(weir(run + "1.csv").out == "k,n\na,1\n");
  CHECK(weir(run + "1.csv").out == "k,n\n");
  CHECK(weir(run + "2.csv").err == Containing{"2.csv begins with the text of 1.csv"});
  CHECK(weir(run + "2.csv --overlap allow").out == "k,n\na,2\nb,1\n");
  CHECK(weir(run + "2.csv --overlap allow").out == "k,n\n");
}

TEST_CASE_FIXTURE(Week, "--keep-runs bounds the versions, and every file stays known") {
  for (int time = 0; time < 6; ++time) {
    write(fmt::format("{}.csv", time), fmt::format("time,key,value\n{},a,1\n", time));
    REQUIRE(day(fmt::format("{}.csv{}", time, time < 3 ? "" : " --keep-runs 2")).status == 0);
  }
  CHECK(Catalog(path("s.db")).versions().size() == 2);
  CHECK(day("0.csv").err == Containing{"has been read before"});
}

TEST_CASE_FIXTURE(Week, "a command on more files than are remembered can be given twice") {
  std::string files;
  for (int time = 0; time < 4200; ++time) {
    write(fmt::format("{}.csv", time), fmt::format("time,key,value\n{},a,1\n", time));
    files += fmt::format(" {}.csv", time);
  }
  CHECK(day("--snapshot-every 1h" + files).status == 0);
  CHECK(day("--snapshot-every 1h" + files).status == 0);
  CHECK(read("out.csv").ends_with("\n4199,a,4200\n"));
}

TEST_CASE_FIXTURE(Week, "a version holds only what its run added to the input log") {
  constexpr int kRuns = 70;  // More than one chain of versions.
  for (int time = 0; time < kRuns; ++time) {
    write(fmt::format("{}.csv", time), fmt::format("time,key,value\n{},a,1\n", time));
    REQUIRE(day(fmt::format("{}.csv", time)).status == 0);
  }
  CHECK(day("0.csv 40.csv 66.csv").status == 0);
  CHECK(read("out.csv").ends_with("\n69,a,70\n"));

  Catalog catalog(path("s.db"));
  const auto bytes_at = [&](VersionNumber version) {
    return catalog.at(version).get("weir.snapshot", "manifest").value().size();
  };
  CHECK(catalog.versions().size() == kRuns);
  CHECK(bytes_at(60) < bytes_at(5) + 100);
  CHECK(bytes_at(69) < bytes_at(5) + 100);

  // Without the versions that it builds on, the latest files are still known.
  catalog.remove(std::vector<VersionNumber>{68});
  CHECK(day("69.csv").err == Containing{"has been read before"});
  CHECK(day("3.csv").err == Containing{"counted twice"});
  CHECK(read("out.csv").ends_with("\n68,a,69\n69,a,70\n"));
}

// The fixture must never change. `run` left it, after 28.csv to 31.csv in turn.
TEST_CASE_FIXTURE(Week, "the first release's input log still opens") {
  std::filesystem::copy_file(WEIR_SOURCE_DIR "/tests/fixtures/command-1.weir", path("s.db"));
  const std::string run = "run --key key --select s=sum(value) --state s.db --output out.csv ";
  const auto write_day = [&](int day, const char* value) {
    write("day.csv", fmt::format("date;key;value\n{}/01/2024;a;{}\n", day, value));
  };
  std::string results = "date,key,s\n";
  for (int day = 28; day <= 31; ++day)
    results += fmt::format("2024-01-{}T00:00:00Z,a,{}\n", day, (day - 27) * 1.5);
  write("out.csv", results + "half a ro");

  const std::string shown = weir("state show s.db").out;
  CHECK(shown == Containing{"read 28.csv: 2 lines, 32 bytes\n"});
  CHECK(shown == Containing{"31.csv, from version 2, up to 2024-01-31T00:00:00Z\n"});
  write_day(28, "1,5");
  CHECK(weir(run + "day.csv").err == Containing{"has been read before"});
  write_day(31, "2,5");
  CHECK(weir(run + "day.csv").err == Containing{"counted twice"});
  CHECK(weir(run, "date;key;value\n01/02/2024;a;1,250\n").status == 0);
  CHECK(read("out.csv") == results + "2024-02-01T00:00:00Z,a,7.25\n");
}

// The fixture must never change. It has the sums 1, 2, 4, 8, 16 and 32 of the keys 1.50, 12E3, 007,
// +14155550123, 2.5 and 42, which that release stored by their value.
TEST_CASE_FIXTURE(Week, "the first release's keys go on under their spelling") {
  std::filesystem::copy_file(WEIR_SOURCE_DIR "/tests/fixtures/command-1-keys.weir", path("s.db"));
  const std::string run = "run --key k --select s=sum(v) --state s.db --raw-text";
  CHECK(weir(run, "time,k,v\n1,1.50,1\n").err == Containing{"counted twice"});
  CHECK(weir(run, "time,k,v\n7,1.50,100\n7,007,100\n7,2.50,100\n7,2.5,100\n7,7,100\n").out ==
        "time,k,s\n7,1.50,101\n7,007,104\n7,2.50,100\n7,2.5,116\n7,7,100\n");
  CHECK(weir(run, "time,k,v\n8,1.5,1\n8,1.50,1\n8,12E3,1\n8,+14155550123,1\n8,42,1\n").out ==
        "time,k,s\n8,1.5,1\n8,1.50,102\n8,12E3,3\n8,+14155550123,9\n8,42,33\n");
  CHECK(weir(run, "time,k,v\n9,12000,1\n9,12E3,1\n9,1.5,1\n").out ==
        "time,k,s\n9,12000,1\n9,12E3,4\n9,1.5,2\n");
  CHECK(weir("state show s.db --key 1.50").out == Containing{"102"});
  CHECK(weir("state show s.db --key 1.5").out == Containing{"value: 2\n"});
}

// The fixtures must never change. `run` read 28.csv, then a pipe that left three rows waiting, and
// then a pipe whose one row is only in the log, as a kill left it.
TEST_CASE_FIXTURE(Week, "a state of format 2 still opens, with its waiting rows and its log") {
  for (const std::string part : {"", "-rows-0"}) {
    std::filesystem::copy_file(WEIR_SOURCE_DIR "/tests/fixtures/command-2.weir" + part,
                               path("s.db" + part));
  }
  const std::string run =
      "run --key key --select s=sum(value) --state s.db --output out.csv --lateness 10m ";
  const std::string header = "day;clock;key;value\n";
  const std::string shown =
      "clock,key,s\n2024-01-28T09:00:00Z,1.1,2\n2024-01-28T10:00:00Z,1.10,1.5\n"
      "2024-01-29T10:00:00Z,1.10,5.5\n";
  write("out.csv", shown);
  write("28.csv", header + "28/01/2024;10:00;1.10;1,5\n28/01/2024;09:00;1.1;2\n");
  CHECK(weir(run + "--final", header + "01/02/2024;10:00;1.1;0,250\n").status == 0);
  CHECK(weir(run + "28.csv").err == Containing{"has been read before"});
  CHECK(read("out.csv") == shown +
                               "2024-01-29T10:15:00Z,1.1,18\n2024-01-29T10:20:00Z,1.1,26\n"
                               "2024-01-29T10:28:00Z,1.10,37.5\n2024-02-01T10:00:00Z,1.1,26.25\n");
}

TEST_CASE_FIXTURE(Week, "after a bad row is mended, no row is counted twice") {
  CHECK(day("monday.csv").status == 0);
  write("broken.csv", "time,key,value\n3,a,4\n5,b,five\n");
  CHECK(day("broken.csv").status == 1);
  CHECK(day("tuesday.csv").status == 0);
  CHECK(read("out.csv") == both);
}

TEST_CASE_FIXTURE(Week, "a changed operator is refused by name, unless it may start afresh") {
  const std::string run = "run --key key --state s.db --select all=sum(value) --select ";
  CHECK(weir(run + "m=mean(value,2) monday.csv").status == 0);
  const Exit refused = weir(run + "m=mean(value,3) tuesday.csv");
  CHECK(refused.status == 2);
  CHECK(refused.err == Containing{"mean(value, 3)"});
  CHECK(refused.err == Containing{"--allow-changes"});
  CHECK(weir(run + "m=mean(value,3) tuesday.csv --allow-changes").out ==
        "time,key,all,m\n3,a,8,\n5,b,7,\n");
}

TEST_CASE_FIXTURE(Week, "bars stay open until --final") {
  write("bars.json", R"({
    "operators": [{"id": "in", "type": "Input", "portTypes": ["number"]},
                  {"id": "bar", "type": "Bars", "interval": 4}],
    "connections": [{"from": "in", "to": "bar"}], "entryOperator": "in", "output": {"bar": ["o1"]}})");
  const std::string whole = weir("run bars.json --columns value monday.csv tuesday.csv").out;
  const std::string run = "run bars.json --columns value --state s.db --output out.csv ";
  CHECK(weir(run + "monday.csv").status == 0);
  CHECK(weir(run + "tuesday.csv").err == Containing{"keeps 1 open bar for the next run; --final"});
  CHECK(read("out.csv") != whole);
  CHECK(weir(run + "--final").status == 0);
  CHECK(read("out.csv") == whole);
}

TEST_CASE_FIXTURE(Week, "an empty first input settles nothing") {
  CHECK(day("").status == 0);
  CHECK(day("monday.csv").status == 0);
  CHECK(read("out.csv") == kMonday);
}

TEST_CASE_FIXTURE(Week, "a second run is refused, and Ctrl-C leaves a snapshot") {
  Process first(*this, "run sum.json --state s.db --snapshot-every 1h --workers 2");
  first.send("time,key,value\n1,a,1\n2,a,7");
  CHECK(first.receive_line() == "time,key,sum");
  CHECK(first.receive_line() == "1,a,1");
  const Exit second = day("tuesday.csv");
  CHECK(second.status == 1);
  CHECK(second.err == Containing{"in use by another run"});
  first.interrupt();
  CHECK(first.wait().status == 0);
  CHECK(weir("run sum.json --state s.db tuesday.csv").out == "time,key,sum\n3,a,5\n5,b,5\n");
}

TEST_CASE_FIXTURE(Week, "a snapshot does not wait for the next row") {
  Process live(*this, "run sum.json --state s.db --snapshot-every 1ms");
  live.send("time,key,value\n1,a,41\n");
  CHECK(live.receive_line() == "time,key,sum");
  Exit shown;
  for (int tries = 0; tries < 2000 && shown.out.empty(); ++tries) {
    shown = weir("state show s.db --key a");
  }
  CHECK(shown.out == Containing{"41"});
}

TEST_CASE_FIXTURE(Week, "merged inputs go on from where each was") {
  const std::string odd = long_day(1, 40'000, 2);
  const std::string even = long_day(2, 40'000, 2);
  const std::string run =
      "run --key key --select s=sum(value) --input 1=odd.csv --input 1=even.csv --order strict ";
  write("odd.csv", odd);
  write("even.csv", even);
  CHECK(weir(run + "--output whole.csv").status == 0);
  const std::string kept = run + "--state s.db --snapshot-every 1us --output out.csv";
  write("odd.csv", odd + "80001,k1,broken\r\n");
  CHECK(weir(kept).status == 1);
  write("odd.csv", odd);
  CHECK(weir(kept).err == Containing{"even.csv: going on after line"});
  CHECK((read("out.csv") == read("whole.csv")));
}

TEST_CASE_FIXTURE(Week, "an input is not remembered by its header alone") {
  write("later.csv", "time,key,value\n9,z,1\n");
  Process merge(*this, "run sum.json --state s.db --input 1=later.csv --input 1=-");
  merge.send("time,key,value\n1,a,1\n");
  CHECK(merge.receive_line() == "time,key,sum");
  CHECK(merge.receive_line() == "1,a,1");
  merge.interrupt();
  CHECK(merge.wait().status == 0);
  const Exit next = weir("run sum.json --state s.db tuesday.csv later.csv");
  CHECK(next.out == "time,key,sum\n3,a,5\n5,b,5\n9,z,1\n");
  CHECK(next.err.empty());
}

TEST_CASE_FIXTURE(Week, "state show") {
  CHECK(weir("state show s.db").status != 0);
  CHECK(day("monday.csv").status == 0);
  CHECK(day("", "time,key,value\n4,7.0,2.5\n").status == 0);
  const std::string shown = weir("state show s.db").out;
  CHECK(shown == Containing{"read monday.csv: 4 lines, 33 bytes\n"});
  CHECK(shown == Containing{"standard input, from version 0, up to 4\n"});
  CHECK(shown == Containing{"State at version 1: 3 keys"});
  CHECK(weir("state show s.db --version 0").out == Containing{"State at version 0: 2 keys"});
  CHECK(weir("state show s.db --key 7.0").out == Containing{"2.5"});
  CHECK(weir("state show s.db --key nobody").err == Containing{"has no key 'nobody'"});
}

}  // namespace
}  // namespace weir::test
