#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tools/io/output_file.hpp"

namespace weir::tools {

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

/// The files that a run writes rows to. One that an earlier run wrote, under whatever name, is cut
/// back to the length that was recorded, and continued; any other starts with its header.
class KeptOutputs {
 public:
  /// For a run that keeps no state.
  KeptOutputs() = default;
  /// No file loses a byte until a row is written to it, or flush() is called.
  explicit KeptOutputs(std::vector<OutputWritten> earlier)
      : defers_(true), written_(std::move(earlier)) {}

  /// Whether rows under this header can go to that path.
  [[nodiscard]] bool accepts(const std::string& path, const std::string& header) const;

  /// Throws, and leaves the file as it is, if it is not as it was recorded. It must outlive this.
  void begin(OutputFile& file, const std::string& header);

  /// Cuts back those that have had no row. Returns the earlier runs' files, and then this one's.
  [[nodiscard]] std::vector<OutputWritten> flush();
  /// Those of this run that are regular files.
  [[nodiscard]] std::vector<const OutputFile*> files() const;

 private:
  /// Null if no earlier run wrote the file.
  [[nodiscard]] const OutputWritten* find(const std::string& path) const;

  bool defers_ = false;
  std::vector<OutputWritten> written_;
  std::vector<std::pair<OutputFile*, OutputWritten>> open_;
};

}  // namespace weir::tools
