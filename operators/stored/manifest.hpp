#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "operators/stored/part.hpp"
#include "operators/stored/record.hpp"
#include "support/stream_clock.hpp"
#include "weir/snapshot.hpp"

namespace weir {

inline constexpr std::uint64_t kSnapshotFormat = 2;

/// What the state is of.
struct Layout {
  std::int64_t tick_ns = 0;
  Parts parts;
};

/// The times that one producer's later rows are judged by, and the rows that wait for a lateness.
struct InputTimes {
  std::vector<Time> last;    ///< By port: the last row that ran, if the port's order is checked.
  Time highest = kEarliest;  ///< Of all accepted rows, waiting or wild.
  Time floor = kEarliest;    ///< Earlier rows are late.
  Time horizon = kEarliest;  ///< The advances that are due close the bars that end by then.
  std::uint64_t advances_due = 0;
  std::uint64_t far_advances_due = 0;  ///< After those, for the bars of wild times.
  ClockState clock{};
  Time expiry = kEarliest;  ///< The clock as far as rows have run, by which keys expire.
  std::string waiting{};    ///< See StoredRows.
};

struct StoredInlet {
  std::string name;
  Position position;
  InputTimes times;
  std::string waiting_rows;  ///< In the pipe in front of it, as that writes them.
};

/// Records of the keys of one detached part. A record is a block of the key and a block of its
/// fields, which is empty if the key has gone. No key is in a chunk twice, and a later chunk's
/// record replaces an earlier one's.
struct KeyChunk {
  static KeyChunk of(std::size_t part, RecordWriter&& records) {
    const auto owner = std::make_shared<const RecordWriter>(std::move(records));
    return {part, owner->view(), owner};
  }

  std::size_t part = 0;
  std::string_view records;
  std::shared_ptr<const void> owner;  ///< Of `records`.
};

/// A chunk is closed once it is this long.
inline constexpr std::size_t kChunkBytes = 1 << 20;

struct ChunkInfo {
  static ChunkInfo of(const KeyChunk& chunk, std::uint64_t id, std::uint64_t run);
  std::uint64_t id = 0;
  std::uint64_t run = 0;  ///< Shared by those that were written together.
  std::size_t part = 0;
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;

  /// Throws an Error (kDamaged) unless these are its bytes.
  void check(std::string_view records) const;
};

/// All of a snapshot but its chunks.
struct Manifest {
  /// With no state yet.
  static Manifest of(Layout layout);
  Layout layout;
  std::vector<std::string> values;  ///< By part: its fields, unless it is detached;
  std::vector<std::uint64_t> keys;  ///< and if it is, how many keys it has.
  std::vector<StoredInlet> inlets;
  std::vector<ChunkInfo> chunks;
  std::string attachment;

  [[nodiscard]] std::uint64_t chunk_bytes() const noexcept;

  void write(RecordWriter& out) const;
  /// Throws an Error (kDamaged).
  static Manifest read(RecordReader& whole);
};

/// Whether records that were written for one can be read by the other as they are.
bool same_layout(const Layout& a, const Layout& b);

}  // namespace weir
