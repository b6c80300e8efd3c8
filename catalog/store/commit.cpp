#include <fmt/core.h>

#include "catalog/store/file.hpp"
#include "catalog/store/tables.hpp"
#include "weir/catalog.hpp"
#include "weir/error.hpp"

namespace weir {
namespace store {

/// The write transaction behind a Commit.
class Writer {
 public:
  Writer(std::shared_ptr<File> file, const CatalogVersion& base)
      : file_(std::move(file)), lease_(*file_, Access::kWrite) {
    const std::optional<StoredVersion> latest = latest_version(*lease_);
    if (latest ? latest->info.stamp != base.info().stamp : base.number().has_value()) {
      throw Error(ErrorCode::kConflict,
                  fmt::format("{}: another writer came first: the latest version is {}, but this "
                              "commit builds on {}; nothing was committed",
                              file_->path(), latest ? std::to_string(latest->info.number) : "none",
                              base.number() ? std::to_string(*base.number()) : "none"));
    }
    number_ = latest ? latest->info.number + 1 : 0;
    contents_ = latest ? latest->contents : 0;
  }

  [[nodiscard]] const std::shared_ptr<File>& file() const noexcept { return file_; }
  [[nodiscard]] bool changed() const noexcept { return edits_ != 0; }

  void put(std::string_view layer, std::string_view name, std::string_view payload) {
    require_short("the name of a layer", layer);
    require_short("the name of a partition", name);
    const std::optional<Entry> old = restore_base(layer, name);
    const Entry entry{std::string(layer), std::string(name),  number_,
                      kForever,           digest_of(payload), payload.size()};
    store_payload(*lease_, entry, payload);
    if (old && old->digest == entry.digest) return;
    if (old) set_until(*old, number_);
    insert_entry(*lease_, entry);
    contents_ += entry.checksum();
    ++edits_;
  }

  void erase(std::string_view layer, std::string_view name) {
    if (const std::optional<Entry> old = restore_base(layer, name)) set_until(*old, number_);
  }

  VersionInfo finish(std::string_view note, std::span<const Dependency> dependencies) {
    require_short("the note of a version", note);
    StoredVersion version{{number_,
                           std::chrono::system_clock::now(),
                           std::string(note),
                           {dependencies.begin(), dependencies.end()}},
                          contents_};
    version.info.stamp = stamp_of(version.info, contents_);
    insert_version(*lease_, version);
    lease_.commit();
    return std::move(version.info);
  }

 private:
  void require_short(std::string_view what, std::string_view text) const {
    if (text.size() <= Catalog::kMaxNameBytes) return;
    throw Error(ErrorCode::kUsage,
                fmt::format("{}: {}, {}, has {} bytes, and the limit is {}", file_->path(), what,
                            in_quotes(text), text.size(), Catalog::kMaxNameBytes));
  }

  /// Undoes what this commit did to a partition, and returns the base's entry for it.
  std::optional<Entry> restore_base(std::string_view layer, std::string_view name) {
    std::optional<Entry> current = entry_until(*lease_, layer, name, kForever);
    if (current && current->since < number_) return current;
    if (current) {
      delete_entry(*lease_, *current);
      contents_ -= current->checksum();
      --edits_;
    }
    std::optional<Entry> old = entry_until(*lease_, layer, name, number_);
    if (old) {
      set_until(*old, kForever);
      old->until = kForever;
    }
    return old;
  }

  /// Ends one of the base's entries, or takes that back.
  void set_until(const Entry& entry, VersionNumber until) {
    lease_->run("UPDATE partitions SET until = ? WHERE layer = ? AND until = ? AND name = ?", until,
                entry.layer, entry.until, entry.name);
    contents_ += until == kForever ? entry.checksum() : -entry.checksum();
    edits_ += until == kForever ? -1 : 1;
  }

  std::shared_ptr<File> file_;
  Lease lease_;
  VersionNumber number_ = 0;
  std::uint64_t contents_ = 0;
  std::int64_t edits_ = 0;  ///< Entries begun or ended.
};

}  // namespace store

namespace {

/// A call holds the writer only while it works, and hands it back if it succeeds. So an error ends
/// the commit, as it must: SQLite may have rolled back, and would commit each later statement.
std::unique_ptr<store::Writer> take_writer(std::unique_ptr<store::Writer>& writer) {
  if (!writer) throw Error(ErrorCode::kUsage, "this commit has already finished or failed");
  return std::move(writer);
}

}  // namespace

Commit::Commit(std::unique_ptr<store::Writer> writer) noexcept : writer_(std::move(writer)) {}
Commit::Commit(Commit&& other) noexcept = default;
Commit& Commit::operator=(Commit&& other) noexcept = default;
Commit::~Commit() = default;

void Commit::put(std::string_view layer, std::string_view partition, std::string_view payload) {
  auto writer = take_writer(writer_);
  writer->put(layer, partition, payload);
  writer_ = std::move(writer);
}

void Commit::erase(std::string_view layer, std::string_view partition) {
  auto writer = take_writer(writer_);
  writer->erase(layer, partition);
  writer_ = std::move(writer);
}

void Commit::set_partitioning(std::string_view layer, std::string_view description) {
  put(store::kPartitioningLayer, layer, description);
}

bool Commit::changed() const noexcept { return writer_ && writer_->changed(); }

CatalogVersion Commit::finish(std::string_view note, std::span<const Dependency> dependencies) {
  const auto writer = take_writer(writer_);
  return Catalog::pin(writer->file(), writer->finish(note, dependencies));
}

Commit Catalog::begin(const CatalogVersion& base) {
  return Commit(std::make_unique<store::Writer>(file_, base));
}

}  // namespace weir
