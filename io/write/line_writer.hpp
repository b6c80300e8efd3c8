#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/buffer.hpp"
#include "io/files/output_file.hpp"

namespace weir::io {

/// Lines on their way to a file, written in large pieces or when flush() is called.
class LineWriter {
 public:
  LineWriter(const std::string& path, FilesInUse& files) : file_(path, files) {}

  [[nodiscard]] bool is_terminal() const noexcept { return file_.is_terminal(); }

  /// It has its own line end, and is written only once a line follows.
  void set_heading(std::string heading) { heading_ = std::move(heading); }
  void add_line(std::string_view line) {
    text_.append(line);
    ends_.push_back(text_.size());
    text_.append('\n');
    if (text_.size() >= kWriteBytes) flush();
  }
  void flush() {
    if (text_.empty()) return;
    if (!heading_.empty()) file_.write(std::exchange(heading_, {}));
    file_.write(text_.view());
    text_.clear();
    ends_.clear();
  }
  /// After a failure to write: the lines that may not have arrived.
  [[nodiscard]] std::vector<std::string_view> unwritten() const {
    std::vector<std::string_view> lines;
    lines.reserve(ends_.size());
    for (std::size_t start = 0; const std::size_t end : ends_) {
      lines.push_back(text_.view().substr(start, end - start));
      start = end + 1;
    }
    return lines;
  }
  void finish() {
    flush();
    file_.finish();
  }

 private:
  static constexpr std::size_t kWriteBytes = std::size_t{64} << 10;

  OutputFile file_;
  std::string heading_;
  Buffer text_;
  std::vector<std::size_t> ends_;  // A line may hold line ends of its own, within quotes.
};

}  // namespace weir::io
