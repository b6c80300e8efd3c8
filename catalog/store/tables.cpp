#include "catalog/store/tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "weir/error.hpp"

namespace weir::store {
namespace {

/// SQLite copies a whole row to write or read it, so a large payload is cut up.
constexpr std::size_t kChunkBytes = std::size_t{256} << 10;

/// Chunks with consecutive ids.
struct Extent {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

std::optional<Extent> extent_of(Connection& connection, const Digest& digest) {
  Rows rows = connection.query("SELECT first_chunk, chunks FROM payloads WHERE digest = ?", digest);
  if (!rows.next()) return std::nullopt;
  return Extent{rows.integer(0), rows.integer(1)};
}

Rows chunks_of(Connection& connection, Extent extent) {
  return connection.query("SELECT bytes FROM chunks WHERE id >= ?1 AND id < ?1 + ?2 ORDER BY id",
                          extent.first, extent.count);
}

std::string join_chunks(Connection& connection, Extent extent, std::size_t expected_bytes) {
  std::string payload;
  payload.reserve(expected_bytes);
  for (Rows chunks = chunks_of(connection, extent); chunks.next();) payload += chunks.bytes(0);
  return payload;
}

bool chunks_equal(Connection& connection, Extent extent, std::string_view payload) {
  for (Rows chunks = chunks_of(connection, extent); chunks.next();) {
    const std::string_view chunk = chunks.bytes(0);
    if (!payload.starts_with(chunk)) return false;
    payload.remove_prefix(chunk.size());
  }
  return payload.empty();
}

Extent append_chunks(Connection& connection, std::string_view payload) {
  Extent extent{connection.integer("SELECT max(id) FROM chunks") + 1, 0};
  for (std::size_t at = 0; at < payload.size(); at += kChunkBytes, ++extent.count) {
    connection.run("INSERT INTO chunks VALUES (?, ?)", extent.first + extent.count,
                   payload.substr(at, kChunkBytes));
  }
  return extent;
}

void delete_chunks(Connection& connection, Extent extent) {
  connection.run("DELETE FROM chunks WHERE id >= ?1 AND id < ?1 + ?2", extent.first, extent.count);
}

}  // namespace

StoredVersion read_version(Connection& connection, const Rows& rows) {
  using Clock = std::chrono::system_clock;
  const std::chrono::nanoseconds time(rows.integer(1));
  StoredVersion version{{.number = rows.integer(0),
                         .time = Clock::time_point(duration_cast<Clock::duration>(time)),
                         .note = std::string(rows.bytes(2)),
                         .stamp = rows.bits(4)},
                        rows.bits(3)};
  VersionInfo& info = version.info;
  Rows inputs =
      connection.query("SELECT * FROM dependencies WHERE owner = ? ORDER BY position", info.number);
  while (inputs.next()) {
    info.dependencies.push_back(
        {std::string(inputs.bytes(2)), inputs.integer(3), inputs.bits(4), inputs.integer(5) != 0});
  }
  if (stamp_of(info, version.contents) != info.stamp) {
    connection.damaged(fmt::format("the record of version {} fails its checksum", info.number));
  }
  return version;
}

std::optional<StoredVersion> latest_version(Connection& connection) {
  Rows rows = connection.query("SELECT * FROM versions ORDER BY number DESC LIMIT 1");
  if (!rows.next()) return std::nullopt;
  return read_version(connection, rows);
}

void insert_version(Connection& connection, const StoredVersion& version) {
  const VersionInfo& info = version.info;
  connection.run("INSERT INTO versions VALUES (?, ?, ?, ?, ?)", info.number,
                 nanoseconds_of(info.time), info.note, version.contents, info.stamp);
  std::int64_t position = 0;
  for (const Dependency& input : info.dependencies) {
    connection.run("INSERT INTO dependencies VALUES (?, ?, ?, ?, ?, ?)", info.number, position++,
                   input.catalog, input.version, input.stamp, std::int64_t{input.direct});
  }
}

Entry read_entry(Connection& connection, const Rows& rows) {
  Entry entry{.layer = std::string(rows.bytes(0)),
              .name = std::string(rows.bytes(2)),
              .since = rows.integer(3),
              .until = rows.integer(1),
              .size = rows.bits(5)};
  rows.bytes(4).copy(entry.digest.bytes.data(), entry.digest.bytes.size());
  if (entry.checksum() != rows.bits(6)) {
    connection.damaged(
        fmt::format("the record of {} fails its checksum", place_of(entry.layer, entry.name)));
  }
  return entry;
}

std::optional<Entry> entry_until(Connection& connection, std::string_view layer,
                                 std::string_view name, VersionNumber until) {
  Rows rows = connection.query(
      "SELECT * FROM partitions WHERE layer = ? AND until = ? AND name = ?", layer, until, name);
  if (!rows.next()) return std::nullopt;
  return read_entry(connection, rows);
}

// One index of all names would be quicker here, but a commit would touch more of it the longer the
// history grew. So ended entries are indexed in eras of 32 versions, which are searched in turn.
std::optional<Entry> find_entry(Connection& connection, std::string_view layer,
                                std::string_view name, VersionNumber version) {
  constexpr VersionNumber kWithinEra = 31;
  std::optional<Entry> entry = entry_until(connection, layer, name, kForever);
  for (VersionNumber searched = version; !entry || entry->since > version;) {
    const VersionNumber next = connection.integer(
        "SELECT min(until) FROM partitions WHERE layer = ? AND until > ?", layer, searched);
    if (next <= searched || next == kForever) return std::nullopt;
    Rows rows = connection.query(
        "SELECT * FROM partitions INDEXED BY ended WHERE layer = ?1 AND until >> 5 = ?2 >> 5 AND "
        "name = ?3 AND until >= ?2 AND until < 0x7FFFFFFFFFFFFFFF ORDER BY until LIMIT 1",
        layer, next, name);
    if (rows.next()) {
      entry = read_entry(connection, rows);
      if (entry->since > version) return std::nullopt;
    }
    searched = next | kWithinEra;
  }
  return entry;
}

void insert_entry(Connection& connection, const Entry& entry) {
  connection.run("INSERT INTO partitions VALUES (?, ?, ?, ?, ?, ?, ?)", entry.layer, entry.until,
                 entry.name, entry.since, entry.digest, entry.size, entry.checksum());
  connection.run("INSERT INTO writes VALUES (?, ?, ?)", entry.layer, entry.since, entry.name);
  connection.run("UPDATE payloads SET uses = uses + 1 WHERE digest = ?", entry.digest);
}

void delete_entry(Connection& connection, const Entry& entry) {
  if (!entry_until(connection, entry.layer, entry.name, entry.until)) {
    connection.damaged("its partitions are out of order");
  }
  connection.run("DELETE FROM partitions WHERE layer = ? AND until = ? AND name = ?", entry.layer,
                 entry.until, entry.name);
  connection.run("DELETE FROM writes WHERE layer = ? AND since = ? AND name = ?", entry.layer,
                 entry.since, entry.name);
  connection.run("UPDATE payloads SET uses = uses - 1 WHERE digest = ?", entry.digest);
  if (connection.integer("SELECT uses FROM payloads WHERE digest = ?", entry.digest) > 0) return;
  if (const std::optional<Extent> extent = extent_of(connection, entry.digest)) {
    delete_chunks(connection, *extent);
  }
  connection.run("DELETE FROM payloads WHERE digest = ?", entry.digest);
}

std::string read_payload(Connection& connection, const Entry& entry) {
  if (const std::optional<Extent> extent = extent_of(connection, entry.digest)) {
    // A size that the file could not hold is no reason to ask for the memory.
    constexpr std::uint64_t kMaxReservedBytes = std::uint64_t{1} << 30;
    std::string payload = join_chunks(connection, *extent, std::min(entry.size, kMaxReservedBytes));
    if (digest_of(payload) == entry.digest) return payload;
  }
  connection.damaged(fmt::format("{}, written in version {}, fails its checksum",
                                 place_of(entry.layer, entry.name), entry.since));
}

void store_payload(Connection& connection, const Entry& entry, std::string_view payload) {
  if (const std::optional<Extent> stored = extent_of(connection, entry.digest)) {
    if (chunks_equal(connection, *stored, payload)) return;
    if (digest_of(join_chunks(connection, *stored, payload.size())) == entry.digest) {
      throw Error(ErrorCode::kData,
                  fmt::format("{}: {} has the checksum of a different payload", connection.name(),
                              place_of(entry.layer, entry.name)));
    }
    delete_chunks(connection, *stored);
  }
  const Extent extent = append_chunks(connection, payload);
  connection.run(
      "INSERT INTO payloads VALUES (?1, ?2, ?3, 0) "
      "ON CONFLICT (digest) DO UPDATE SET first_chunk = ?2, chunks = ?3",
      entry.digest, extent.first, extent.count);
}

}  // namespace weir::store
