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

/// The files that a run writes rows to. One that an earlier run wrote is cut back to the length
/// that was recorded, and continued; any other starts with its header.
class KeptOutputs {
 public:
  explicit KeptOutputs(std::vector<OutputWritten> earlier = {}) : written_(std::move(earlier)) {}

  /// Whether rows under this header can go to that path.
  [[nodiscard]] bool accepts(const std::string& path, const std::string& header) const;

  /// Throws, and leaves the file as it is, if it is not as it was recorded. It must outlive this.
  void begin(OutputFile& file, const std::string& header);

  /// The earlier runs' files, and then this one's as they are now.
  [[nodiscard]] std::vector<OutputWritten> written() const;
  /// Those of this run that are regular files.
  [[nodiscard]] std::vector<const OutputFile*> files() const;

 private:
  std::vector<OutputWritten> written_;
  std::vector<std::pair<const OutputFile*, OutputWritten>> open_;
};

}  // namespace weir::tools
