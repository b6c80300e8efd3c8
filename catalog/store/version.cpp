#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "catalog/store/file.hpp"
#include "catalog/store/tables.hpp"
#include "weir/catalog.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

void require_present(store::Connection& connection, const VersionInfo& version) {
  if (connection.integer("SELECT stamp = ? FROM versions WHERE number = ?", version.stamp,
                         version.number) == 0) {
    throw Error(ErrorCode::kConflict,
                fmt::format("{}: version {} was removed while it was being read, or belongs to "
                            "another catalog",
                            connection.name(), version.number));
  }
}

/// One read of a version that is still there.
struct VersionRead : store::Lease {
  VersionRead(store::File& file, const VersionInfo& version) : Lease(file, store::Access::kRead) {
    require_present(**this, version);
  }
};

/// The first layer, of any version, whose name is not before `from`.
std::optional<std::string> layer_from(store::Connection& connection, const std::string& from) {
  store::Rows rows = connection.query(
      "SELECT layer FROM partitions WHERE layer >= ? ORDER BY layer LIMIT 1", from);
  if (!rows.next()) return std::nullopt;
  if (rows.bytes(0) < from) connection.damaged("its layers are out of order");
  return std::string(rows.bytes(0));
}

struct DigestPair {
  std::optional<store::Digest> early;
  std::optional<store::Digest> late;
};

/// The partitions that commits after `early`, up to `late`, wrote or deleted.
std::map<std::string, DigestPair> touched_between(store::Connection& connection,
                                                  std::string_view layer, VersionNumber early,
                                                  VersionNumber late) {
  std::map<std::string, DigestPair> touched;
  store::Rows written = connection.query(
      "SELECT name FROM writes WHERE layer = ? AND since > ? AND since <= ?", layer, early, late);
  while (written.next()) touched.try_emplace(std::string(written.bytes(0)));
  for (auto& [name, digests] : touched) {
    if (const auto entry = store::find_entry(connection, layer, name, late)) {
      digests.late = entry->digest;
    }
  }
  store::Rows ended = connection.query(
      "SELECT * FROM partitions WHERE layer = ?1 AND until > ?2 AND until <= ?3 AND since <= ?2",
      layer, early, late);
  while (ended.next()) {
    const store::Entry entry = store::read_entry(connection, ended);
    touched[entry.name].early = entry.digest;
  }
  return touched;
}

}  // namespace

CatalogVersion::CatalogVersion(std::shared_ptr<store::File> file, VersionInfo info)
    : file_(std::move(file)), info_(std::make_shared<const VersionInfo>(std::move(info))) {}

std::optional<VersionNumber> CatalogVersion::number() const noexcept {
  return info_ ? std::optional(info_->number) : std::nullopt;
}

const VersionInfo& CatalogVersion::info() const noexcept {
  static const VersionInfo kNone;
  return info_ ? *info_ : kNone;
}

std::vector<std::string> CatalogVersion::layers() const {
  std::vector<std::string> names;
  if (!info_) return names;
  for (PartitionInfo& layer : partitions(store::kPartitioningLayer)) {
    names.push_back(std::move(layer.name));
  }
  const VersionRead read(*file_, *info_);
  for (auto layer = layer_from(*read, ""); layer; layer = layer_from(*read, *layer + '\0')) {
    if (layer->starts_with(store::kOwnLayerPrefix)) continue;
    if (read->integer("SELECT 1 FROM partitions WHERE layer = ?1 AND until > ?2 AND since <= ?2",
                      *layer, info_->number) != 0) {
      names.push_back(*layer);
    }
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

std::optional<std::string> CatalogVersion::partitioning(std::string_view layer) const {
  return get(store::kPartitioningLayer, layer);
}

std::vector<PartitionInfo> CatalogVersion::partitions(std::string_view layer) const {
  std::vector<PartitionInfo> found;
  if (!info_) return found;
  const VersionRead read(*file_, *info_);
  store::Rows rows =
      read->query("SELECT * FROM partitions WHERE layer = ?1 AND until > ?2 AND since <= ?2", layer,
                  info_->number);
  while (rows.next()) {
    store::Entry entry = store::read_entry(*read, rows);
    found.push_back({std::move(entry.name), entry.size, entry.since});
  }
  std::ranges::sort(found,
                    [](const PartitionInfo& a, const PartitionInfo& b) { return a.name < b.name; });
  return found;
}

bool CatalogVersion::contains(std::string_view layer, std::string_view partition) const {
  return info_ && store::find_entry(*VersionRead(*file_, *info_), layer, partition, info_->number);
}

std::optional<std::string> CatalogVersion::get(std::string_view layer,
                                               std::string_view partition) const {
  if (!info_) return std::nullopt;
  const VersionRead read(*file_, *info_);
  const auto entry = store::find_entry(*read, layer, partition, info_->number);
  if (!entry) return std::nullopt;
  return store::read_payload(*read, *entry);
}

std::vector<PartitionChange> CatalogVersion::changes_from(const CatalogVersion& other,
                                                          std::string_view layer) const {
  std::vector<PartitionChange> changes;
  if (!info_ || !other.info_) {
    for (PartitionInfo& partition : (info_ ? *this : other).partitions(layer)) {
      changes.push_back(
          {std::move(partition.name), info_ ? ChangeKind::kAdded : ChangeKind::kDeleted});
    }
    return changes;
  }

  const VersionRead read(*file_, *info_);
  require_present(*read, *other.info_);
  const auto [early, late] = std::minmax(info_->number, other.info_->number);
  for (const auto& [name, digests] : touched_between(*read, layer, early, late)) {
    if (digests.early == digests.late) continue;
    const bool in_this = (info_->number == late ? digests.late : digests.early).has_value();
    const ChangeKind one_sided = in_this ? ChangeKind::kAdded : ChangeKind::kDeleted;
    changes.push_back({name, digests.early && digests.late ? ChangeKind::kChanged : one_sided});
  }
  return changes;
}

}  // namespace weir
