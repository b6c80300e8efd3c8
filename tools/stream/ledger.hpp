#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <utility>

#include "tools/io/kept_outputs.hpp"
#include "tools/io/output_file.hpp"
#include "tools/read/block.hpp"

namespace weir::tools {

/// By Reject.
using SkipCounts = std::array<std::uint64_t, kRejectKinds>;

[[nodiscard]] inline std::uint64_t total(const SkipCounts& counts) {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

/// Accounts for every row that was read and every cell that was missing.
class Ledger {
 public:
  /// Blocks come in order. The first `rows` of its rows were offered to the program, and those that
  /// it skipped have been added to Block::rejected.
  void add(const Block& block, std::size_t rows);
  /// The part of add() that counts Block::rejected.
  void add_rejected(const Block& block);

  /// Says on standard error what was skipped or missing, and where it first happened.
  void report() const;

  [[nodiscard]] std::uint64_t rows() const noexcept { return rows_; }
  [[nodiscard]] const SkipCounts& skipped() const noexcept { return skipped_; }
  [[nodiscard]] std::uint64_t missing_cells() const noexcept;

 private:
  struct Gaps {
    std::string column;
    std::string first;
    std::uint64_t count = 0;
  };

  void add_gaps(const Block& block, std::size_t port, std::size_t most_rows);

  std::uint64_t rows_ = 0;
  SkipCounts skipped_{};
  std::array<std::string, kRejectKinds> first_skipped_;
  std::map<std::pair<std::size_t, std::size_t>, Gaps> gaps_;  // By port and column.
};

/// Skipped records as they were written, under their header, so that they can be mended and read
/// again. Those of an input with another header, format or port go to PATH.2, PATH.3, ...
class RejectsFile {
 public:
  RejectsFile(std::string path, FilesInUse& files, KeptOutputs& kept);

  /// Call it first, with the first input.
  void begin(const Binding& input);
  void add(const Block& block);
  void finish();

 private:
  OutputFile& file_for(const Binding& input);

  std::string path_;
  FilesInUse& files_;
  KeptOutputs& kept_;
  std::size_t paths_used_ = 0;
  std::unique_ptr<OutputFile> first_;  // PATH, until it is used.
  std::map<std::string, std::unique_ptr<OutputFile>> by_syntax_;
};

}  // namespace weir::tools
