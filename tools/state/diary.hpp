#pragma once

// What `weir run` keeps in each snapshot, beside the program's state.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/io/kept_outputs.hpp"
#include "tools/read/bookmark.hpp"
#include "tools/read/layout.hpp"
#include "weir/snapshot.hpp"

namespace weir::tools {

struct InputRead {
  std::string name;  ///< The last that it had, for people.
  std::size_t port = 0;
  Bookmark end;
  bool was_finished = false;  ///< It was read to its end, though it may have grown since.
  std::optional<std::uint64_t> delivery;  ///< The base of the last that took rows from it.
  bool may_overlap = true;      ///< Whether those rows were checked against the stored times.
  Time first_time = INT64_MIN;  ///< Of the first row that was taken from it.
};

/// The rows that one command line brought, however often it was stopped and started again.
struct Delivery {
  std::string first_input;
  std::optional<std::uint64_t> base;  ///< The version that it started from.
  Time highest = INT64_MIN;
};

struct Diary {
  /// So many of each list below are kept: the latest.
  static constexpr std::size_t kMostEntries = 4096;

  std::vector<InputRead> inputs;
  std::vector<OutputWritten> outputs;
  std::vector<Delivery> deliveries;
  bool finished = true;  ///< The last delivery got to the end of its inputs.

  std::string folder;  ///< Where the catalog lay, with a '/' at its end.
  std::vector<Layout> layouts;
  std::string layout_options;  ///< Those that the layouts were settled under.
};

/// A Diary as snapshots hold it (docs/snapshot-format.md). Each holds what has changed since an
/// earlier run's final version, which is never removed, so a run adds little however many came
/// before it.
class StoredDiary {
 public:
  /// Of a new catalog.
  StoredDiary() = default;
  /// Empty if another program wrote the snapshot. Throws an Error (kDamaged).
  StoredDiary(const std::string& catalog, const Snapshot& snapshot);

  /// Throws an Error (kDamaged).
  [[nodiscard]] Diary read() const;
  /// The attachment for a snapshot that follows this one: its own, if nothing has changed.
  [[nodiscard]] std::string next(const Diary& diary) const;

 private:
  /// A Diary's inputs, outputs and deliveries, each in its stored form.
  using Lists = std::array<std::vector<std::string>, 3>;

  std::string attachment_;
  Lists lists_;
  std::string rest_;

  // What next() builds on.
  std::optional<std::uint64_t> base_;
  Lists base_lists_;
};

}  // namespace weir::tools
