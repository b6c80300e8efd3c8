#pragma once

#include <cstddef>
#include <map>

#include "io/source.hpp"
#include "io/sources/external_sort.hpp"
#include "io/stop.hpp"

namespace weir::io {

struct SortOptions {
  std::size_t memory_bytes = std::size_t{48} << 20;
  bool keeps_text = true;  ///< If not, a row's record comes back empty, but for its place.
  /// If not zero, so many inputs of a merge will grow. The rows then end at the earliest of those
  /// inputs' latest rows, and the next run resumes the sort.
  std::size_t growing_inputs = 0;
  /// How far an earlier sort of the same rows had come. Those are passed by; if they prove to be
  /// others, that is an Error (kConflict).
  SortPosition resume{};
  StopToken stop{};  ///< It is not heeded if rows that cannot be read again would be lost.
};

/// Takes blocks, and then gives their rows by time and rank, and otherwise in the order read.
/// Rejected records come first, unless the inputs will grow.
class RowSort {
 public:
  explicit RowSort(SortOptions options)
      : options_(options),
        items_(options_.memory_bytes),
        latest_(options_.growing_inputs, INT64_MIN) {}

  void add(const RowBlock& block);
  [[nodiscard]] bool is_live() const noexcept { return is_live_; }

  /// As Source::next(). No add() may follow.
  [[nodiscard]] Source::Status next(RowBlock& block);

 private:
  void fill(RowBlock& block, std::uint64_t most_records);

  SortOptions options_;
  ExternalSort items_;
  Buffer item_;
  std::vector<const Origin*> origins_;              // By number.
  std::map<std::size_t, InputPosition> positions_;  // Where the inputs stand at the end.
  std::uint64_t records_ = 0;
  std::uint64_t stored_bytes_ = 0;
  bool is_live_ = false;
  std::vector<Time> latest_;  // By rank, of the inputs that will grow.

  SortPosition given_;
  bool has_ended_ = false;
  ExternalSort::Key last_{INT64_MAX, UINT32_MAX};  // No later row is given.
};

/// All the rows of `source`, as RowSort gives them.
[[nodiscard]] SourcePtr sorted(SourcePtr source, SortOptions options);

}  // namespace weir::io
