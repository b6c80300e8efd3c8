#include "weir/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catalog/store/file.hpp"
#include "catalog/store/tables.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

/// Entries that end after `removed` and that no version holds any more, a bounded number at a time.
void drop_unheld_entries(store::Connection& connection, VersionNumber removed) {
  store::Entry last{.until = removed};
  for (;;) {
    std::vector<store::Entry> unheld;
    for (store::Rows rows =
             connection.query("SELECT * FROM partitions WHERE (layer, until, name) >= (?, ?, ?) "
                              "AND until > ? AND until < ? AND NOT EXISTS "
                              "(SELECT 1 FROM versions WHERE number >= since AND number < until) "
                              "ORDER BY layer, until, name LIMIT 4096",
                              last.layer, last.until, last.name, removed, store::kForever);
         rows.next();) {
      unheld.push_back(store::read_entry(connection, rows));
    }
    if (unheld.empty()) return;
    for (const store::Entry& entry : unheld) store::delete_entry(connection, entry);
    last = unheld.back();
  }
}

}  // namespace

Catalog::Catalog(const std::string& path, const CatalogOptions& options)
    : file_(std::make_shared<store::File>(path, options)) {}

CatalogVersion Catalog::pin(std::shared_ptr<store::File> file, VersionInfo info) {
  return {std::move(file), std::move(info)};
}

const std::string& Catalog::path() const noexcept { return file_->path(); }

CatalogVersion Catalog::latest() const {
  auto version = store::latest_version(*store::Lease(*file_, store::Access::kRead));
  return version ? pin(file_, std::move(version->info)) : CatalogVersion();
}

std::optional<CatalogVersion> Catalog::find(VersionNumber number) const {
  const store::Lease read(*file_, store::Access::kRead);
  store::Rows rows = read->query("SELECT * FROM versions WHERE number = ?", number);
  if (!rows.next()) return std::nullopt;
  return pin(file_, store::read_version(*read, rows).info);
}

CatalogVersion Catalog::at(VersionNumber number) const {
  if (std::optional<CatalogVersion> version = find(number)) return std::move(*version);
  const std::optional<VersionNumber> last = latest().number();
  std::string why = "it has none yet";
  if (last) {
    why = number >= 0 && number < *last ? "it was removed" : fmt::format("the latest is {}", *last);
  }
  throw Error(ErrorCode::kUsage, fmt::format("{} has no version {}: {}", path(), number, why));
}

std::vector<VersionInfo> Catalog::versions(VersionNumber first) const {
  const store::Lease read(*file_, store::Access::kRead);
  std::vector<VersionInfo> found;
  store::Rows rows = read->query("SELECT * FROM versions WHERE number >= ? ORDER BY number", first);
  while (rows.next()) found.push_back(store::read_version(*read, rows).info);
  return found;
}

void Catalog::remove(std::span<const VersionNumber> numbers) {
  if (numbers.empty()) return;
  const store::Lease write(*file_, store::Access::kWrite);
  const std::optional<store::StoredVersion> latest = store::latest_version(*write);
  for (const VersionNumber number : numbers) {
    if (latest && number == latest->info.number) {
      throw Error(ErrorCode::kUsage,
                  fmt::format("{}: version {} is the latest, and must stay", path(), number));
    }
    write->run("DELETE FROM versions WHERE number = ?", number);
    write->run("DELETE FROM dependencies WHERE owner = ?", number);
  }
  drop_unheld_entries(*write, *std::ranges::min_element(numbers));
  write->run("COMMIT");
}

void Catalog::shrink() {
  const store::Lease lease(*file_, store::Access::kBare);
  lease->run("PRAGMA incremental_vacuum");
  lease->run("PRAGMA wal_checkpoint(TRUNCATE)");
}

}  // namespace weir
