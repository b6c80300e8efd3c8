#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "io/files/output_file.hpp"
#include "io/files/resumable_outputs.hpp"
#include "io/read/block.hpp"

namespace weir::io {

/// By Reject.
using SkipCounts = std::array<std::uint64_t, kRejectKinds>;
/// As statistics and metrics call them.
inline constexpr std::array<const char*, kRejectKinds> kRejectNames{
    "late", "missing_key", "missing_time", "malformed", "overlap"};

[[nodiscard]] inline std::uint64_t total(const SkipCounts& counts) {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

/// Accounts for every row that was read and every cell that was missing.
class Ledger {
 public:
  explicit Ledger(std::vector<PortLayout> ports = {}, Notes notes = {})
      : ports_(std::move(ports)), notes_(std::move(notes)) {}

  /// Blocks come in order. The program has skipped some of their rejected records, which are among
  /// their rows too.
  void add(const RowBlock& block, const SkipCounts& by_program = {});
  /// For a row that the program skipped after its block was added.
  void add_skipped(const RowBlock& block, Rejected row);

  /// Notes what was skipped or missing, and where it first happened.
  void report() const;

  [[nodiscard]] std::uint64_t rows() const noexcept { return rows_; }
  [[nodiscard]] const SkipCounts& skipped() const noexcept { return skipped_; }
  /// Of those, the rows that the program was never given.
  [[nodiscard]] const SkipCounts& withheld() const noexcept { return withheld_; }
  [[nodiscard]] std::uint64_t missing_cells() const noexcept;

 private:
  struct Gaps {
    std::string column;
    std::string first;
    std::uint64_t count = 0;
  };

  void add_gaps(const RowBlock& block, const Stretch& stretch);

  std::vector<PortLayout> ports_;
  Notes notes_;
  std::uint64_t rows_ = 0;
  SkipCounts skipped_{};
  SkipCounts withheld_{};
  std::array<std::string, kRejectKinds> first_skipped_;
  std::map<std::pair<std::size_t, std::size_t>, Gaps> gaps_;  // By port and column.
};

/// Skipped records as they were written, under their header, so that they can be mended and read
/// again. Those of an input with another header, format or port go to PATH.2, PATH.3, ...
class RejectsFile {
 public:
  RejectsFile(std::string path, FilesInUse& files, ResumableOutputs& kept, Notes notes);

  /// Call it first, with the first input.
  void begin(const Origin& input);
  void add(const RowBlock& block, std::span<const Rejected> rows);
  void finish();

 private:
  OutputFile& file_for(const Origin& input);

  std::string path_;
  FilesInUse& files_;
  ResumableOutputs& kept_;
  Notes notes_;
  std::size_t paths_used_ = 0;
  std::unique_ptr<OutputFile> first_;  // PATH, until it is used.
  std::map<std::string, std::unique_ptr<OutputFile>> by_syntax_;
};

}  // namespace weir::io
