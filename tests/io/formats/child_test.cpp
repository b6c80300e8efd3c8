#include "io/files/child.hpp"

#include <doctest/doctest.h>

#include <csignal>

namespace weir::io {
namespace {

TEST_CASE("a child gets its input and environment, and gives its output") {
  std::signal(SIGPIPE, SIG_IGN);
  const std::string large(1 << 20, 'x');
  const ChildExit exit =
      Child(R"(printf %s "$HOME"; cat)", {{{"HOME", "$(a) 'b'"}}, large, 2 << 20}).wait();
  CHECK(exit.succeeded());
  CHECK((exit.output == "$(a) 'b'" + large));
  CHECK(Child("exit 3", {.input = large}).wait().describe() == "ended with status 3");
  CHECK(Child("kill -PIPE $$", {}).wait().describe() == "was killed by signal 13");
}

TEST_CASE("a child that takes too long or prints too much is ended") {
  CHECK(Child("sleep 600 | cat", {}).wait(std::chrono::milliseconds(5)).cause ==
        ChildExit::kTimedOut);
  CHECK(Child("yes", {.output_bytes = 100}).wait().cause == ChildExit::kTooMuchOutput);
}

}  // namespace
}  // namespace weir::io
