// A running total that is written to a file exactly once, however often the run is cut short.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "weir/weir.hpp"

namespace {

constexpr weir::Time kRows = 1000;

void check(bool worked, const char* what) {
  if (!worked) throw std::runtime_error(what);
}

/// Goes on from the last snapshot. Returns the length of the file.
off_t run(const std::string& folder, weir::Time crash_at) {
  const std::string catalog = folder + "/state.weir";
  const auto last = weir::find_snapshot(catalog);
  // Whatever was written after that snapshot's barrier will be written again.
  off_t length = last ? std::stol(last->attachment) : 0;
  const int file = open((folder + "/totals.txt").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0666);
  check(file >= 0, "cannot open the output");
  check(lseek(file, 0, SEEK_END) >= length, "the output has lost what a snapshot vouched for");
  check(ftruncate(file, length) == 0, "cannot cut the output back");
  // A new file's name is durable only once its folder is.
  const int parent = open(folder.c_str(), O_RDONLY);
  check(parent >= 0 && fsync(parent) == 0 && close(parent) == 0, "cannot make the folder durable");

  const auto write_totals = [&](const weir::Results& rows) {
    for (const auto row : rows) {
      const int bytes = dprintf(file, "%ld %.0f\n", row.time(), row.number(0));
      check(bytes > 0, "cannot write the output");
      length += bytes;
    }
  };
  off_t length_at_barrier = 0;
  const weir::StateOptions state{
      .catalog = catalog,
      .on_barrier = [&](const weir::Snapshot&) { length_at_barrier = length; },
      .on_prepare =
          [&](const weir::Snapshot&) {
            // A failure ends the run. To try again would succeed, though the pages are gone.
            check(fsync(file) == 0, "cannot make the output durable");
            return std::to_string(length_at_barrier);
          }};
  const weir::Program total = weir::ProgramBuilder().add("total", "CumulativeSum").build();
  {
    weir::Runtime runtime(total, {weir::number("amount")}, {.state = state}, write_totals);
    weir::Inlet inlet = runtime.inlet();
    auto next = static_cast<weir::Time>(inlet.position().rows_since);
    std::printf("starting at row %ld\n", next);
    for (; next < std::min(kRows, crash_at); ++next) {
      inlet.push(next, 1.0);
      if (next % 300 == 299) runtime.snapshot().get();
    }
    if (next == kRows) runtime.stop();
  }
  close(file);
  return length;
}

}  // namespace

int main() {
  std::string folder = "exactly-once-XXXXXX";
  check(mkdtemp(folder.data()) != nullptr, "cannot make a folder");
  const auto start_again = [&] {
    for (const char* name : {"/state.weir", "/totals.txt"}) unlink((folder + name).c_str());
  };
  const off_t uninterrupted = run(folder, kRows);
  start_again();
  run(folder, 450);
  run(folder, 800);
  const off_t interrupted = run(folder, kRows);
  start_again();
  rmdir(folder.c_str());
  std::printf("%ld bytes in one run, and %ld in three\n", uninterrupted, interrupted);
  return interrupted == uninterrupted ? 0 : 1;
}
