#pragma once

// Rows of the catalog's tables, checked as they are read. The caller holds the transaction.

#include <optional>
#include <string>
#include <string_view>

#include "catalog/store/format.hpp"
#include "catalog/store/sqlite.hpp"

namespace weir::store {

struct StoredVersion {
  VersionInfo info;
  std::uint64_t contents = 0;
};

/// The current row of `SELECT * FROM versions`.
StoredVersion read_version(Connection& connection, const Rows& rows);
std::optional<StoredVersion> latest_version(Connection& connection);
void insert_version(Connection& connection, const StoredVersion& version);

/// The current row of `SELECT * FROM partitions`.
Entry read_entry(Connection& connection, const Rows& rows);
std::optional<Entry> entry_until(Connection& connection, std::string_view layer,
                                 std::string_view name, VersionNumber until);
/// The entry that `version` holds under that name.
std::optional<Entry> find_entry(Connection& connection, std::string_view layer,
                                std::string_view name, VersionNumber version);
/// Its payload must have been stored.
void insert_entry(Connection& connection, const Entry& entry);
/// Its payload goes too, if no other entry uses it.
void delete_entry(Connection& connection, const Entry& entry);

std::string read_payload(Connection& connection, const Entry& entry);
/// Makes sure that the file holds `payload` intact, writing it if it is new or was damaged.
void store_payload(Connection& connection, const Entry& entry, std::string_view payload);

}  // namespace weir::store
