#pragma once

// What `weir run` keeps in each snapshot, beside the program's state.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/files/resumable_outputs.hpp"
#include "io/read/layout.hpp"
#include "io/row_block.hpp"
#include "weir/engine.hpp"
#include "weir/snapshot.hpp"

namespace weir::io {

struct InputRead {
  std::string name;  ///< The last that it had, for people.
  std::size_t port = 0;
  Bookmark end;
  bool was_finished = false;  ///< It was read to its end, though it may have grown since.
  std::optional<std::uint64_t> delivery;  ///< The base of the last that took rows from it.
  bool may_overlap = true;  ///< Whether those rows were checked against the stored times.
};

/// The rows that one command line brought, however often it was stopped and started again.
struct Delivery {
  std::string first_input;
  std::optional<std::uint64_t> base;  ///< The version that it started from.
  Time highest = INT64_MIN;
};

/// A row, by its time and a hash of its port and cells.
struct RowPrint {
  Time time = 0;
  std::uint64_t hash = 0;

  auto operator<=>(const RowPrint&) const = default;
};

/// The latest rows that the state has seen, by which a repeat is told from a new row of their time.
struct RecentRows {
  Time since = INT64_MIN;  ///< No row of this time or later is left out.
  std::vector<RowPrint> rows;
};

/// A spelling of a key, and the other that its state is stored under.
struct KeyAlias {
  std::string written;
  std::string stored;
};

/// The keys of one column in state that format 1 began, which kept keys like 1.50 by their value.
struct MigratedKeys {
  std::string column;
  /// The stored keys that no spelling has taken over; or, where they could not be listed, all the
  /// others that have come since.
  std::vector<std::string> keys;
  bool lists_others = false;
  std::vector<KeyAlias> aliases;
};

/// How much of a row log a snapshot covers.
struct LogPosition {
  std::uint64_t id = 0;
  std::uint64_t blocks = 0;
};

struct InputLog {
  /// So many of each of the three lists below are kept, besides the inputs of the last run.
  static constexpr std::size_t kMostEntries = 4096;

  std::vector<InputRead> inputs;
  std::vector<OutputWritten> outputs;
  std::vector<Delivery> deliveries;
  bool finished = true;  ///< The last delivery got to the end of its inputs.

  std::string folder;  ///< Where the catalog lay, with a '/' at its end.
  std::vector<Layout> layouts;
  std::string layout_options;  ///< Those that the layouts were settled under.

  RecentRows recent;
  /// While the last delivery is unfinished: its base's recent rows, less those that it has met.
  RecentRows unmatched;
  SortPosition sorted;
  LogPosition log;
  std::vector<MigratedKeys> migrated;
  std::string piped_rows;  ///< The records of the rows that wait in a pipe.

  [[nodiscard]] Time highest() const noexcept;
};

/// Says whose rows a row log holds, and how to run them.
struct LogPreface {
  std::uint64_t id = 0;
  std::optional<std::uint64_t> latest;    ///< The catalog's last version when the run began,
  std::optional<std::uint64_t> restored;  ///< and the one that it went on from.
  OnLate on_late = OnLate::kStop;
  std::vector<Layout> layouts;

  [[nodiscard]] std::string encode() const;
  /// Throws an Error (kDamaged).
  [[nodiscard]] static LogPreface decode(std::string_view bytes);
};

/// An InputLog as snapshots hold it (docs/snapshot-format.md). Each holds what has changed since an
/// earlier run's final version, so a run adds little however many came
/// before it.
class StoredInputLog {
 public:
  /// Of a new catalog.
  StoredInputLog() = default;
  /// Empty if another program wrote the snapshot. Throws an Error (kDamaged).
  StoredInputLog(const std::string& catalog, const Snapshot& snapshot);

  /// Throws an Error (kDamaged).
  [[nodiscard]] InputLog read() const;
  /// Whether its keys were read by their value, and its recent rows are not known.
  [[nodiscard]] bool is_format_1() const noexcept { return format_ == 1; }
  /// The attachment for a snapshot that follows this one: its own, if nothing has changed. One that
  /// is `whole` needs no other version.
  [[nodiscard]] std::string next(const InputLog& input_log, bool whole) const;

 private:
  /// An InputLog's inputs, outputs and deliveries, each in its stored form.
  using Lists = std::array<std::vector<std::string>, 3>;

  std::string attachment_;
  std::uint64_t format_ = 0;
  bool is_whole_ = true;
  Lists lists_;
  std::string rest_;

  // What next() builds on.
  std::optional<std::uint64_t> base_;
  Lists base_lists_;
};

}  // namespace weir::io
