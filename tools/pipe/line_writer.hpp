#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "tools/io/buffer.hpp"
#include "tools/io/output_file.hpp"

namespace weir::tools {

/// Lines on their way to a file, written in large pieces or when flush() is called.
class LineWriter {
 public:
  LineWriter(const std::string& path, FilesInUse& files) : file_(path, files) {}

  [[nodiscard]] bool is_terminal() const noexcept { return file_.is_terminal(); }

  /// Takes text that has its own line ends.
  void append(std::string_view text) { text_.append(text); }
  void add_line(std::string_view line) {
    text_.append(line);
    text_.append('\n');
    if (text_.size() >= kWriteBytes) flush();
  }
  void flush() {
    if (!text_.empty()) file_.write(text_.view());
    text_.clear();
  }
  void finish() {
    flush();
    file_.finish();
  }

 private:
  static constexpr std::size_t kWriteBytes = std::size_t{64} << 10;

  OutputFile file_;
  Buffer text_;
};

}  // namespace weir::tools
