#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace weir {

/// What to do with stored state that does not fit the program: an operator is new, gone, has other
/// parameters or is fed otherwise, or the key or the time unit is another.
enum class OnChange : std::uint8_t {
  kRefuse,       ///< Throw an Error (kChanged) that names them.
  kStartAfresh,  ///< Those start from nothing, and all others keep their state.
};

/// How far one producer had come.
struct Position {
  std::uint64_t mark = 0;        ///< The last that came with a push whose rows were all accepted.
  std::uint64_t rows_since = 0;  ///< Accepted after it. With no marks: all, in every run so far.

  bool operator==(const Position&) const = default;
};

struct InletPosition {
  std::string inlet;
  Position position;
};

/// One consistent cut of a Runtime's state, and the catalog version that holds it.
struct Snapshot {
  std::vector<InletPosition> inlets;  ///< By name.
  // The rest are known only from on_commit on.
  std::uint64_t version = 0;
  std::string attachment;  ///< What on_prepare returned.
  std::uint64_t keys = 0;
  std::uint64_t bytes = 0;        ///< All that a restore reads.
  std::uint64_t added_bytes = 0;  ///< Of those, what no earlier version had.
  bool is_final = false;          ///< Taken by stop().
};

/// Where a Runtime keeps its state. It starts from what is there, and adds a version for each
/// snapshot that differs from the last.
///
/// The callbacks are the phases of an exactly-once sink. None may push, flush, stop or wait for a
/// snapshot.
struct StateOptions {
  /// The catalog's file, made on first use. A second Runtime on it is refused (kConflict).
  std::string catalog{};
  /// Starts from this version rather than the latest. Later ones stay, and new ones follow them.
  std::optional<std::uint64_t> from_version{};
  OnChange on_change = OnChange::kRefuse;
  /// From the end of one snapshot to the start of the next. If zero, only on request and at stop().
  std::chrono::nanoseconds every{0};
  /// How many of the latest versions stay, besides the final ones. If zero, all.
  std::size_t keep = 4;
  /// How many runs' final versions stay, whatever `keep` is. If zero, all.
  std::size_t keep_runs = 0;

  /// Called where the barrier falls in the output: after the results of all rows before it, and
  /// before any other, never at once with the sink. Without a sink poll() calls it, and the
  /// snapshot waits for that. If it throws, the run ends.
  std::function<void(const Snapshot&)> on_barrier{};
  /// The rest are called on the snapshots' own thread, and the stream does not wait for them.
  /// Makes the output before the barrier durable, and returns any bytes to keep in the version.
  /// If it throws, the run ends: after a failed fsync() the output may be gone though the next one
  /// succeeds, so no later snapshot may vouch for it.
  std::function<std::string(const Snapshot&)> on_prepare{};
  /// The version is durable. If it throws, the run ends.
  std::function<void(const Snapshot&)> on_commit{};
  /// A commit failed, and the run goes on; the next one will hold all that this one should have.
  /// If it throws, the run ends.
  std::function<void(const std::exception_ptr&)> on_failure{};
};

/// What a Runtime would start from: nothing if the file is absent or has no version. Throws an
/// Error if there is no such version, or it holds no sound snapshot.
[[nodiscard]] std::optional<Snapshot> find_snapshot(const std::string& catalog,
                                                    std::optional<std::uint64_t> version = {});

}  // namespace weir
