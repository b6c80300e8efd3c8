#pragma once

// Keeps rows that cannot be read again, from before they are run until a snapshot covers them.
// docs/snapshot-format.md has the stored form.

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "io/private_file.hpp"
#include "io/source.hpp"

namespace weir::io {

/// Files named PREFIX0, PREFIX1, ... Each begins with the same preface, which says whose rows they
/// are, and goes on with blocks. Blocks are counted from the start of the log.
class RowLog {
 public:
  /// No file is made until there is a block.
  RowLog(std::string prefix, std::string preface);

  /// The blocks of `source`, each given only once it is on the disk. The log must outlive it.
  [[nodiscard]] SourcePtr record(SourcePtr source);

  /// Starts another file with the next block, so that the last can be removed before long.
  void roll() noexcept { file_.reset(); }
  /// Removes the files that hold nothing but some of so many first blocks.
  void trim(std::uint64_t blocks);

  void add(const RowBlock& block);
  /// Waits until the blocks that were added are on the disk.
  void commit();

 private:
  struct Segment {
    std::string path;
    std::uint64_t end_block;
  };

  std::string prefix_;
  std::string preface_;
  std::deque<Segment> segments_;
  std::optional<PrivateFile> file_;  // The last segment's, while it takes blocks.
  std::uint64_t committed_ = 0;
  std::uint64_t added_ = 0;
  Buffer frames_;  // Of the blocks between those two.
  Buffer payload_;
};

/// What a run that did not end well has left of its log.
class StoredRowLog {
 public:
  /// Nothing if no file has a sound start. Throws an Error (kDamaged) for a later format.
  [[nodiscard]] static std::optional<StoredRowLog> find(const std::string& prefix);

  [[nodiscard]] const std::string& preface() const noexcept { return preface_; }
  /// Its blocks after so many, up to any that was not written whole.
  [[nodiscard]] SourcePtr blocks_after(std::uint64_t count) const;

 private:
  std::string prefix_;
  std::string preface_;
};

/// Makes a log end after so many rows of that block, as the next row is one that cannot be run.
void cut_row_log(const std::string& prefix, std::uint64_t block, std::size_t rows);
void remove_row_log(const std::string& prefix);

}  // namespace weir::io
