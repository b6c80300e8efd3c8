// What a pipe's rows mean never depends on when their bytes arrive.

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "tests/io/formats/reading.hpp"
#include "tests/scratch.hpp"

namespace weir::io {
namespace {

using namespace std::literals;
using test::Containing;

/// Sends each piece only when the reader has taken the last, and has given up waiting for more.
std::string read_slowly(const std::vector<std::string>& pieces, Setup setup = {{kComputed}}) {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  std::string text;
  {
    const std::jthread writer([&](const std::stop_token& reader_left) {
      for (const std::string& piece : pieces) {
        if (write(ends[1], piece.data(), piece.size()) < 0 || &piece == &pieces.back()) break;
        for (int unread = 1; unread > 0 && !reader_left.stop_requested();
             std::this_thread::sleep_for(1ms)) {
          ioctl(ends[0], FIONREAD, &unread);
        }
        std::this_thread::sleep_for(120ms);
      }
      close(ends[1]);
    });
    setup.options.awaits_values = true;
    text = read_paths({fmt::format("/proc/self/fd/{}", ends[0])}, setup);
  }
  close(ends[0]);
  return text;
}

TEST_CASE("a pipe waits for the row that shows its decimal mark") {
  CHECK(read_slowly({"time;v\n1;1.250\n", "2;2.000,5\n"}) == "1 1250;2 2000.5;");
  CHECK(read_slowly({"time;v;w\n1;1.250;1\n", "2;3;0,5\n"}) == "1 1250 _;2 3 _;");
  CHECK(read_slowly({"time;v\n1;1,250\n", "2;0.5\n"}) == "1 1250;2 0.5;");
  CHECK(read_slowly({"time;v\n1;1.250\n", "2;3\n"}) == "1 1.25;2 3;");
}

TEST_CASE("a pipe may show its decimal mark after its first rows have run") {
  CHECK(read_slowly({"time;v\n1;5\n", "2;2,5\n", "3;1.250\n"}) == "1 5;2 2.5;3 1250;");
  CHECK(read_slowly({"time;v\n1;5\n", "2;2.5\n", "3;1,250\n"}) == "1 5;2 2.5;3 1250;");
}

TEST_CASE("where a pipe cannot wait, it is read as a file would be or is refused") {
  const auto agrees = [](const std::vector<std::string>& pieces, const std::string& values,
                         const std::string& option) {
    const std::string text = read_slowly(pieces);
    CAPTURE(text);
    CHECK((text == values || (text == Containing{"!"} && text == Containing{option})));
  };
  agrees({"time;v\n1;5\n", "2;1.250\n", "3;2,5\n"}, "1 5;2 1250;3 2.5;", "--decimal");
  agrees({"time,v,w\n1,1.250,1\n", "2,3,\"1.234,5\"\n"}, "1 1250 _;2 3 _;", "--decimal");
  agrees({"time,v\n1,5\n", "1.5,6\n"}, "1000000000 5;1500000000 6;", "--types");
  agrees({"id,v\n9,5\n", "3,6\n"}, "0 9 _;0 3 _;", "--time none");
}

TEST_CASE("a pipe stops when later rows show another time than its first did") {
  const std::vector<std::string> pipes[] = {
      {"date,time,v\n2024-01-01,,1\n", "2024-01-01,09:00,2\n"},
      {"date,at,v\n2024-01-01,,1\n", "2024-01-01,09:00,2\n"},
      {"when,v\nNA,1\n", "2024-01-01,2\n"},
      {"{\"v\":1}\n", "{\"time\":5,\"v\":2}\n"},
      {"date,at,v\n2024-01-01,2024-01-01,1\n", "2024-01-01,2024-01-01 09:00,2\n"}};
  for (const std::vector<std::string>& pieces : pipes) {
    CAPTURE(pieces[0]);
    CHECK(read_slowly(pieces, {{kComputed}, {.columns = {"v"}}}) == Containing{"!"});
  }
}

TEST_CASE("a pipe waits for the order of day and month") {
  CHECK(read_slowly({"time,v\n02/01/1970,1\n", "13/01/1970,2\n"}, {{kComputed}, {.tick = 1s}}) ==
        "86400 1;1036800 2;");
}

TEST_CASE("a pipe waits until titles and units are over") {
  const Setup setup{{kComputed}, {.tick = 1s}};
  CHECK(read_slowly({"Price,Close\nTicker,ACME\n", "Date,\n", "1970-01-02,3\n"}, setup) ==
        "86400 3;");
  CHECK(read_slowly({"Sales\ntime,v\n", "1,3\n"}, setup) == "1 3;");
}

TEST_CASE("a pipe waits for a JSON field that a formula names") {
  const Setup formula{{{}, kComputed}, {}, {{PortType::kVectorNumber, 2, {"x0", "late"}}}};
  CHECK(read_slowly({"{\"time\":1,\"a\":1}\n", "{\"time\":2,\"late\":3}\n"}, formula) ==
        "1 _ ?;2 _ 3;");
  CHECK(read_slowly({"{\"time\":1,\"a\":1}\n", "{\"time\":2}\n"}, formula) ==
        Containing{"no column 'late'"});
}

TEST_CASE("a pipe's copied cells, totals and headers do not depend on its pace") {
  const std::string first = "time;v\n1;1,50\n";
  CHECK(read_slowly({first, "2;x\n"}, {{kCopied}}) == "1 '1.50';2 'x';");
  CHECK(read_slowly({first + "2;x\n"}, {{kCopied}}) == "1 '1.50';2 'x';");
  CHECK(read_slowly({first, "Total;1,5\n", "time;v\n", "2;3\n", "Total;3\n"}) == "1 1.5;2 3;");
  CHECK(read_slowly({first, "Total;1,5\n", "2;3\n"}) == Containing{"line 3, column 1"});
}

}  // namespace
}  // namespace weir::io
