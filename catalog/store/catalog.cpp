#include "weir/catalog.hpp"

#include <fmt/core.h>

#include <thread>
#include <tuple>

#include "catalog/store/file.hpp"
#include "catalog/store/tables.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

// What one step of a long job may do, while other writers wait.
constexpr std::size_t kStepEntries = 2048;
constexpr std::uint64_t kStepBytes = std::uint64_t{16} << 20;

/// Between two steps. SQLite has no queue for its lock: those who wait must find it free.
void let_writers_in() { std::this_thread::sleep_for(10 * store::kLockPollInterval); }

/// One step's worth of the entries after `last` that no version holds. None can come to hold them.
std::vector<store::Entry> find_unheld(store::File& file, const store::Entry& last) {
  const store::Lease read(file, store::Access::kRead);
  store::Rows rows = read->query(
      "SELECT * FROM partitions WHERE (layer, until, name) > (?, ?, ?) AND until < ? AND NOT "
      "EXISTS "
      "(SELECT 1 FROM versions WHERE number >= since AND number < until) "
      "ORDER BY layer, until, name",
      last.layer, last.until, last.name, store::kForever);
  std::vector<store::Entry> unheld;
  for (std::uint64_t bytes = 0;
       unheld.size() < kStepEntries && bytes < kStepBytes && rows.next();) {
    const store::Entry& entry = unheld.emplace_back(store::read_entry(*read, rows));
    if (std::tie(entry.layer, entry.until, entry.name) <=
        std::tie(last.layer, last.until, last.name))
      read->damaged("its partitions are out of order");
    bytes += entry.size;
  }
  return unheld;
}

/// That includes any which a process left when it was killed between two steps.
void drop_unheld_entries(store::File& file) {
  for (std::vector<store::Entry> unheld = find_unheld(file, {.until = -1}); !unheld.empty();
       unheld = find_unheld(file, unheld.back())) {
    let_writers_in();
    const store::Lease write(file, store::Access::kWrite);
    for (const store::Entry& entry : unheld) {
      // Another process may be at the same work.
      if (store::entry_until(*write, entry.layer, entry.name, entry.until))
        store::delete_entry(*write, entry);
    }
    write.commit();
  }
}

/// Deletes their records, all or none.
void drop_versions(store::File& file, std::span<const VersionNumber> numbers) {
  const store::Lease write(file, store::Access::kWrite);
  const std::optional<store::StoredVersion> latest = store::latest_version(*write);
  for (const VersionNumber number : numbers) {
    if (latest && number == latest->info.number) {
      throw Error(ErrorCode::kUsage,
                  fmt::format("{}: version {} is the latest, and must stay", file.path(), number));
    }
    write->run("DELETE FROM versions WHERE number = ?", number);
    write->run("DELETE FROM dependencies WHERE owner = ?", number);
  }
  write.commit();
}

/// Gives back one step's worth of unused pages. Returns whether another step is worth taking.
bool release_pages(store::File& file) {
  const store::Lease write(file, store::Access::kWrite);
  const std::int64_t unused = write->integer("PRAGMA freelist_count");
  write->script("PRAGMA incremental_vacuum(1024)");
  const std::int64_t left = write->integer("PRAGMA freelist_count");
  write.commit();
  return left > 0 && left < unused;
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
  drop_versions(*file_, numbers);
  drop_unheld_entries(*file_);
}

void Catalog::shrink() {
  drop_unheld_entries(*file_);
  while (release_pages(*file_)) let_writers_in();
}

}  // namespace weir
