#pragma once

// What a catalog file holds. docs/catalog-format.md explains it, and every release must read it.

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "catalog/store/sqlite.hpp"
#include "weir/catalog.hpp"

namespace weir::store {

inline constexpr std::int64_t kApplicationId = 0x77656972;  // "weir"
inline constexpr std::int64_t kFormat = 1;

/// verify() compares a file with these statements, to the letter.
inline constexpr Sql kSchema = R"(
  PRAGMA application_id = 0x77656972;
  PRAGMA user_version = 1;
  CREATE TABLE versions (
    number INTEGER PRIMARY KEY, time_ns INTEGER NOT NULL, note BLOB NOT NULL,
    contents INTEGER NOT NULL, stamp INTEGER NOT NULL);
  CREATE TABLE dependencies (
    owner INTEGER NOT NULL, position INTEGER NOT NULL, catalog BLOB NOT NULL,
    version INTEGER NOT NULL, stamp INTEGER NOT NULL, direct INTEGER NOT NULL,
    PRIMARY KEY (owner, position)) WITHOUT ROWID;
  CREATE TABLE partitions (
    layer BLOB NOT NULL, until INTEGER NOT NULL, name BLOB NOT NULL, since INTEGER NOT NULL,
    digest BLOB NOT NULL, size INTEGER NOT NULL, checksum INTEGER NOT NULL,
    PRIMARY KEY (layer, until, name)) WITHOUT ROWID;
  CREATE INDEX ended ON partitions (layer, until >> 5, name) WHERE until < 0x7FFFFFFFFFFFFFFF;
  CREATE TABLE writes (
    layer BLOB NOT NULL, since INTEGER NOT NULL, name BLOB NOT NULL,
    PRIMARY KEY (layer, since, name)) WITHOUT ROWID;
  CREATE TABLE payloads (
    digest BLOB PRIMARY KEY, first_chunk INTEGER NOT NULL, chunks INTEGER NOT NULL,
    uses INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE chunks (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
)";

/// The `until` of a partition that the latest version holds.
inline constexpr VersionNumber kForever = std::numeric_limits<VersionNumber>::max();

inline constexpr std::string_view kOwnLayerPrefix = "weir.";
/// Has a partition for each layer with a partitioning.
inline constexpr std::string_view kPartitioningLayer = "weir.layers";

/// A payload's XXH3-128, high byte first: both its name and its checksum.
struct Digest {
  std::array<char, 16> bytes{};

  operator std::string_view() const noexcept { return {bytes.data(), bytes.size()}; }
  friend bool operator==(const Digest&, const Digest&) = default;
};

Digest digest_of(std::string_view payload) noexcept;

/// Fields in a row: an integer is 8 bytes, low first, and bytes follow their length.
class Fields {
 public:
  Fields& add(std::uint64_t integer);
  Fields& add(std::string_view bytes);

  [[nodiscard]] const std::string& bytes() const noexcept { return bytes_; }
  [[nodiscard]] std::uint64_t checksum() const noexcept;

 private:
  std::string bytes_;
};

/// Reads what Fields wrote.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) noexcept : rest_(bytes) {}

  [[nodiscard]] bool at_end() const noexcept { return rest_.empty(); }
  std::uint64_t integer();
  std::string bytes();

 private:
  std::string_view take(std::uint64_t count);

  std::string_view rest_;
};

/// A row of `partitions`: versions from `since` to just before `until` hold this payload.
struct Entry {
  std::string layer;
  std::string name;
  VersionNumber since = 0;
  VersionNumber until = kForever;
  Digest digest;
  std::uint64_t size = 0;

  [[nodiscard]] std::uint64_t checksum() const;
};

/// `contents` is the sum of the checksums of the version's entries.
std::uint64_t stamp_of(const VersionInfo& version, std::uint64_t contents);

std::int64_t nanoseconds_of(std::chrono::system_clock::time_point time) noexcept;

/// `partition 'a' of layer 'b'`, for a message.
std::string place_of(std::string_view layer, std::string_view partition);
/// In quotes, cut short, and with control characters spelt out.
std::string in_quotes(std::string_view name);

}  // namespace weir::store
