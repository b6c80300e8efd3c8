#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "io/buffer.hpp"
#include "io/stop.hpp"

namespace weir::io {

/// The bytes of a file, a pipe or a terminal. The path "-" is standard input.
/// Only wait() blocks on a silent pipe, and a stop ends it.
class InputFile {
 public:
  InputFile(const std::string& path, StopToken stop);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// For messages.
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] bool is_stopped() const noexcept { return stop_.requested(); }
  [[nodiscard]] bool ended() const noexcept { return ended_; }
  [[nodiscard]] std::uint64_t bytes_read() const noexcept { return bytes_read_; }

  /// Appends what has arrived, until `buffer` holds `size` bytes.
  void read(Buffer& buffer, std::size_t size);

  /// Whether read() would now find bytes or the end. A negative time means no limit.
  bool wait(std::chrono::milliseconds patience = std::chrono::milliseconds(-1)) const;

 private:
  std::string name_;
  StopToken stop_;
  int descriptor_;
  /// For a regular file. Each InputFile has its own, so even standard input can be read twice.
  std::optional<std::int64_t> offset_;
  std::uint64_t bytes_read_ = 0;
  bool ended_ = false;
};

/// The size of a regular file, which alone can be read more than once; nothing for any other input.
/// Throws if `path` cannot be read at all.
std::optional<std::uint64_t> regular_size(const std::string& path);

/// The same for all of a run's inputs. A misspelt last one is better found now than after hours on
/// the others.
std::optional<std::uint64_t> total_size(std::span<const std::string> paths);

}  // namespace weir::io
