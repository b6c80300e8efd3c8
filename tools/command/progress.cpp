#include "tools/command/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <utility>

#include "io/text/names.hpp"

namespace weir::tools {
namespace {

constexpr std::chrono::milliseconds kInterval{200};
constexpr std::size_t kBarWidth = 20;
constexpr const char* kEraseLine = "\r\033[K";

}  // namespace

Progress::Progress(std::optional<std::uint64_t> total, bool results_on_terminal)
    : total_(total),
      enabled_(!results_on_terminal && isatty(STDERR_FILENO) == 1),
      next_(start_ + kInterval) {}

void Progress::show(std::uint64_t done, std::uint64_t rows) {
  if (!enabled_) return;
  const Clock::time_point now = Clock::now();
  if (now < next_) return;
  next_ = now + kInterval;

  const double seconds = std::chrono::duration<double>(now - start_).count();
  const auto rate = static_cast<std::uint64_t>(static_cast<double>(rows) / seconds);
  std::string line = fmt::format("{}, {}/s", io::counted(rows, "row"), io::counted(rate, "row"));
  if (total_ && done > 0) {
    const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(*total_));
    const std::string bar(static_cast<std::size_t>(share * kBarWidth), '#');
    line = fmt::format("[{:<{}}] {:3.0f}% {}, {:.0f} s left", bar, kBarWidth, 100 * share, line,
                       seconds * (1 - share) / share);
  }
  std::fputs((kEraseLine + line).c_str(), stderr);
  visible_ = true;
}

void Progress::erase() noexcept {
  if (std::exchange(visible_, false)) std::fputs(kEraseLine, stderr);
}

}  // namespace weir::tools
