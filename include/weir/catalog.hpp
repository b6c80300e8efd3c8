#pragma once

// A catalog is one file of named layers, each of which maps partition names to payloads. Names and
// payloads are any bytes. A commit changes any of them at once and makes the next version; earlier
// versions stay as they were. Layers whose names begin with "weir." are weir's own.
//
// Any call may throw an Error: kSystem if the file cannot be read or written, and kDamaged if what
// was read is not what was written.

#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

namespace store {
class File;
class Writer;
}  // namespace store

class Catalog;

/// Versions count from 0, and a number is never used twice.
using VersionNumber = std::int64_t;

/// A version of another catalog that went into a version of this one.
struct Dependency {
  std::string catalog;  ///< What the writer called it.
  VersionNumber version = 0;
  std::uint64_t stamp = 0;  ///< As in VersionInfo.
  bool direct = true;       ///< If not, it was inherited from an input's own dependencies.

  friend auto operator<=>(const Dependency&, const Dependency&) = default;
};

struct VersionInfo {
  VersionNumber number = 0;
  std::chrono::system_clock::time_point time;  ///< Of the commit.
  std::string note;
  std::vector<Dependency> dependencies;
  /// Tells this version from one with the same number in another catalog.
  std::uint64_t stamp = 0;
};

struct PartitionInfo {
  std::string name;
  std::uint64_t bytes = 0;
  VersionNumber since = 0;  ///< The version that wrote this payload.
};

enum class ChangeKind : std::uint8_t { kAdded, kChanged, kDeleted };

struct PartitionChange {
  std::string name;
  ChangeKind kind = ChangeKind::kAdded;

  friend bool operator==(const PartitionChange&, const PartitionChange&) = default;
};

/// A catalog as it was at one version, whatever is committed later. Lists are in byte order.
///
/// Thread safety: any number of threads may read at once, and none waits for a writer. Copies are
/// cheap, and may outlive the Catalog. It holds no lock: once its version has been removed, every
/// read throws kConflict.
class CatalogVersion {
 public:
  /// What comes before version 0: it has no number, and reads as empty.
  CatalogVersion() = default;

  [[nodiscard]] std::optional<VersionNumber> number() const noexcept;
  /// All zero and empty if there is no number.
  [[nodiscard]] const VersionInfo& info() const noexcept;

  /// Those that have a partition or a partitioning, weir's own aside.
  [[nodiscard]] std::vector<std::string> layers() const;
  /// What Commit::set_partitioning() last said of the layer.
  [[nodiscard]] std::optional<std::string> partitioning(std::string_view layer) const;
  [[nodiscard]] std::vector<PartitionInfo> partitions(std::string_view layer) const;
  [[nodiscard]] bool contains(std::string_view layer, std::string_view partition) const;
  /// The payload, checked against its checksum; nothing if there is no such partition.
  [[nodiscard]] std::optional<std::string> get(std::string_view layer,
                                               std::string_view partition) const;

  /// What turns `other`, an earlier or later version of the same catalog, into this one. The cost
  /// follows what was committed between them, not the size of the layer.
  [[nodiscard]] std::vector<PartitionChange> changes_from(const CatalogVersion& other,
                                                          std::string_view layer) const;

 private:
  friend class Catalog;
  CatalogVersion(std::shared_ptr<store::File> file, VersionInfo info);

  std::shared_ptr<store::File> file_;
  std::shared_ptr<const VersionInfo> info_;
};

/// The next version, while it is being written. Payloads go to the file as they are given, but
/// nobody sees them before finish(). If it is destroyed first, or the process dies, nothing has
/// changed. After any error it is of no more use.
///
/// Thread safety: one thread at a time, not always the same one. Other writers wait while it lives.
class Commit {
 public:
  Commit(Commit&& other) noexcept;
  Commit& operator=(Commit&& other) noexcept;
  ~Commit();

  /// Adds or replaces a partition. Equal payloads are stored once.
  void put(std::string_view layer, std::string_view partition, std::string_view payload);
  /// Does nothing if there is no such partition.
  void erase(std::string_view layer, std::string_view partition);
  /// Says in a few words how a layer is split, such as "tile level 14".
  void set_partitioning(std::string_view layer, std::string_view description);

  /// Whether anything differs from the base.
  [[nodiscard]] bool changed() const noexcept;

  /// Makes the version, even if nothing changed. It is on the disk when this returns.
  CatalogVersion finish(std::string_view note = {}, std::span<const Dependency> dependencies = {});

 private:
  friend class Catalog;
  explicit Commit(std::unique_ptr<store::Writer> writer) noexcept;

  std::unique_ptr<store::Writer> writer_;
};

struct CatalogOptions {
  /// Whether a missing file is made, or is an error.
  bool create = true;
  /// How long a writer waits for another before it throws kConflict.
  std::chrono::milliseconds writer_wait{10'000};
};

/// Thread safety: every method may be called from any number of threads at once, and other
/// processes on the same machine may use the file meanwhile. Copies are cheap, and share the open
/// file. It must not be carried across fork().
class Catalog {
 public:
  /// The most bytes in the name of a layer or partition, and in a note.
  static constexpr std::size_t kMaxNameBytes = 4096;

  /// Refuses, and leaves as it is, a file that is no catalog, has a newer format, or lies beside
  /// the -wal file of another.
  explicit Catalog(const std::string& path, const CatalogOptions& options = {});

  [[nodiscard]] const std::string& path() const noexcept;

  [[nodiscard]] CatalogVersion latest() const;
  /// Nothing if that version is yet to come or was removed.
  [[nodiscard]] std::optional<CatalogVersion> find(VersionNumber number) const;
  /// Like find(), but throws kUsage.
  [[nodiscard]] CatalogVersion at(VersionNumber number) const;
  /// Those from `first` on, oldest first.
  [[nodiscard]] std::vector<VersionInfo> versions(VersionNumber first = 0) const;

  /// Starts the version after `base`. Throws kConflict if `base` is no longer the latest; once it
  /// has returned, no other writer can come between.
  [[nodiscard]] Commit begin(const CatalogVersion& base);

  /// Removes these versions, all or none, and then whatever only they held; later commits use the
  /// space. Numbers that are not there are passed by. The latest is refused with kUsage. It writes
  /// in short steps, and other writers come between them.
  void remove(std::span<const VersionNumber> numbers);
  /// Gives unused space back to the file system, in such steps too.
  void shrink();

  /// Reads the whole file, and returns a sentence for each fault found.
  [[nodiscard]] std::vector<std::string> verify() const;

 private:
  friend class Commit;
  static CatalogVersion pin(std::shared_ptr<store::File> file, VersionInfo info);

  std::shared_ptr<store::File> file_;
};

}  // namespace weir
