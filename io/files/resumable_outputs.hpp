#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "io/files/output_file.hpp"

namespace weir::io {

/// How much of a file had been written at some moment.
struct OutputWritten {
  std::string path;  ///< Absolute.
  std::string header;
  std::uint64_t bytes = 0;
  std::uint64_t tail_hash = 0;  ///< Of the last few of those bytes.
};

/// Gives their new paths to those that have gone along from one folder to another. Both end in '/'.
void follow_move(std::vector<OutputWritten>& outputs, const std::string& from,
                 const std::string& to);

/// The files that a run writes rows to. One that an earlier run wrote, under whatever name, goes on
/// from the length that was recorded; any other starts with its header.
class ResumableOutputs {
 public:
  /// For a run that keeps no state, and so replaces its outputs.
  ResumableOutputs() = default;
  /// Unless it `overwrites`, what a file loses is kept in another beside it.
  ResumableOutputs(std::vector<OutputWritten> earlier, bool overwrites, Notes notes)
      : overwrites_(overwrites), notes_(std::move(notes)), written_(std::move(earlier)) {}

  /// Whether rows under this header can go to that path.
  [[nodiscard]] bool accepts(const std::string& path, const std::string& header) const;

  /// Throws, and leaves the file as it is, if it is not as it was recorded. It must outlive this.
  void begin(OutputFile& file, const std::string& header);

  /// The earlier runs' files, and then this one's.
  [[nodiscard]] std::vector<OutputWritten> flush();
  /// Those of this run that are regular files.
  [[nodiscard]] std::vector<OutputFile*> files() const;

 private:
  /// Null if no earlier run wrote the file.
  [[nodiscard]] const OutputWritten* find(const std::string& path) const;

  bool overwrites_ = true;
  Notes notes_;
  std::vector<OutputWritten> written_;
  std::vector<std::pair<OutputFile*, OutputWritten>> open_;
};

}  // namespace weir::io
