#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "operators/base/prefetch.hpp"

namespace weir {

/// Where the caller's next rows lie. They are prefetched a part between each two kernels, since
/// the processor can wait for only so many lines at once. The addresses need not be valid.
class ReadAhead {
 public:
  void clear() noexcept { count_ = lines_ = 0; }

  void add(const void* start, std::size_t offset, std::size_t bytes) noexcept {
    if (count_ == runs_.size()) return;
    const std::size_t lines = (bytes + kCacheLineBytes - 1) / kCacheLineBytes;
    runs_[count_++] = {reinterpret_cast<std::uintptr_t>(start) + offset, lines};
    lines_ += lines;
  }

  [[nodiscard]] std::size_t lines() const noexcept { return lines_; }

  void fetch(std::size_t lines) noexcept {
    while (lines > 0 && count_ > 0) {
      Run& run = runs_[count_ - 1];
      const std::size_t now = std::min(lines, run.lines);
      for (std::size_t i = 0; i < now; ++i)
        prefetch_line(reinterpret_cast<const void*>(run.address + i * kCacheLineBytes));
      run = {run.address + now * kCacheLineBytes, run.lines - now};
      lines -= now;
      lines_ -= now;
      if (run.lines == 0) --count_;
    }
  }

 private:
  struct Run {
    std::uintptr_t address;
    std::size_t lines;
  };

  std::array<Run, 8> runs_{};
  std::size_t count_ = 0;
  std::size_t lines_ = 0;
};

}  // namespace weir
