#include "io/sources/row_log.hpp"

#include <doctest/doctest.h>

#include <filesystem>

#include "tests/io/listed_rows.hpp"
#include "tests/scratch.hpp"
#include "weir/error.hpp"

namespace weir::test {
namespace {

/// Three files of two blocks of two rows each.
class WrittenLog : public Scratch {
 public:
  WrittenLog() {
    for (Time time = 0; time < 12; ++time) rows.push_back({time, std::to_string(time), time});
    rows = numbered(rows);
    ListedSource source(rows, {2});
    io::RowBlock block;
    for (int i = 0; source.next(block, io::kForever) == io::Source::Status::kBlock; ++i) {
      if (i % 2 == 0) log.roll();
      log.add(block);
      log.commit();
    }
  }

  [[nodiscard]] ListedRows recovered(std::uint64_t after) const {
    return drain(io::StoredRowLog::find(prefix).value().blocks_after(after));
  }
  [[nodiscard]] ListedRows between(std::ptrdiff_t first, std::ptrdiff_t end) const {
    return {rows.begin() + first, rows.begin() + end};
  }

  std::string prefix = path("rows-");
  io::RowLog log{prefix, "preface"};
  ListedRows rows;
};

TEST_CASE_FIXTURE(WrittenLog, "a log gives back the blocks that a snapshot does not cover") {
  CHECK(io::StoredRowLog::find(prefix)->preface() == "preface");
  CHECK((recovered(0) == rows));
  log.trim(3);
  CHECK(!std::filesystem::exists(prefix + "0"));
  CHECK((recovered(3) == between(6, 12)));
  CHECK_THROWS_WITH_AS(std::ignore = recovered(1), doctest::Contains("missing"), Error);
  io::cut_row_log(prefix, 4, 1);
  CHECK((recovered(3) == between(6, 9)));
  io::remove_row_log(prefix);
  CHECK(std::filesystem::is_empty(folder()));
}

TEST_CASE_FIXTURE(WrittenLog, "a log is private, and ends where its writing was cut short") {
  namespace fs = std::filesystem;
  CHECK(fs::status(prefix + "4").permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  const std::string whole = read("rows-4");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    write("rows-4", whole.substr(0, size));
    const ListedRows found = recovered(0);
    CHECK((found == between(0, 8) || found == between(0, 10)));
  }
}

}  // namespace
}  // namespace weir::test
