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

std::optional<Entry> find_entry(Connection& connection, std::string_view layer,
                                std::string_view name, VersionNumber version) {
  Rows rows = connection.query(
      "SELECT * FROM partitions INDEXED BY partitions_by_name "
      "WHERE layer = ? AND name = ? AND until > ? ORDER BY until LIMIT 1",
      layer, name, version);
  if (!rows.next()) return std::nullopt;
  Entry entry = read_entry(connection, rows);
  if (entry.since > version) return std::nullopt;
  return entry;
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

void count_uses(Connection& connection, const Digest& digest, std::int64_t more) {
  connection.run("UPDATE payloads SET uses = uses + ? WHERE digest = ?", more, digest);
  if (more > 0 || connection.integer("SELECT uses FROM payloads WHERE digest = ?", digest) > 0) {
    return;
  }
  if (const std::optional<Extent> extent = extent_of(connection, digest)) {
    delete_chunks(connection, *extent);
  }
  connection.run("DELETE FROM payloads WHERE digest = ?", digest);
}

}  // namespace weir::store
