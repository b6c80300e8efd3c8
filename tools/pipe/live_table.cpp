#include "tools/pipe/live_table.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "io/files/output_file.hpp"
#include "io/text/names.hpp"
#include "tools/command/console.hpp"

namespace weir::tools {
namespace {

constexpr std::chrono::milliseconds kRedrawEvery{200};
constexpr const char* kEraseBelow = "\033[J";

}  // namespace

LiveTable::LiveTable(bool wanted) : enabled_(wanted && isatty(STDERR_FILENO) == 1) {}

LiveTable::~LiveTable() { erase(); }

void LiveTable::erase() const {
  if (enabled_) std::fputs(kEraseBelow, stderr);
}

void LiveTable::tell(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  erase();
  tools::tell(message);
}

void LiveTable::refresh(const Pipe& pipe) {
  if (!enabled_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + kRedrawEvery;

  winsize window{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  std::vector<RulesetCounters> rulesets = pipe.counters();
  const std::size_t most_rows = std::max(window.ws_row > 0 ? window.ws_row / 2 : 12, 1);
  if (rulesets.size() > most_rows) {
    std::ranges::stable_partition(rulesets, [](const RulesetCounters& ruleset) {
      return ruleset.in_flight + ruleset.waiting > 0;
    });
    rulesets.resize(most_rows);
  }

  // The cursor goes back to an empty line above the table, so what commands print is never erased.
  // Wrapping is off meanwhile, which keeps the count of lines right.
  constexpr const char* kRow = "\n{:<20.20} {:>9} {:>9} {:>11} {:>9} {:>9}";
  std::string text = fmt::format("{}\033[?7l", kEraseBelow);
  text += fmt::format(kRow, "ruleset", "in flight", "waiting", "completed", "failed", "dropped");
  for (const RulesetCounters& ruleset : rulesets) {
    text += fmt::format(kRow, io::printable(ruleset.name), ruleset.in_flight, ruleset.waiting,
                        ruleset.completed, ruleset.failed, ruleset.dropped);
  }
  text += fmt::format("\033[?7h\r\033[{}A", rulesets.size() + 1);
  const std::scoped_lock lock(mutex_);
  std::fputs(text.c_str(), stderr);
}

}  // namespace weir::tools
