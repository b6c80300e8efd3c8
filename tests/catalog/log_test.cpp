// The -wal file, failed syncs, and the steps of long jobs.

#include <doctest/doctest.h>
#include <sqlite3.h>

#include <array>
#include <filesystem>
#include <utility>
#include <vector>

#include "catalog/store/file.hpp"
#include "tests/catalog/catalogs.hpp"

namespace weir::test {
namespace {

Layer numbered(int number) { return {{"a", noise(40'000, number)}}; }

/// Keeps later commits out of the file itself, as a reader of an older state does.
class OldReader {
 public:
  explicit OldReader(const std::string& path)
      : file_(path, {}), read_(file_, store::Access::kRead) {
    CHECK(read_->integer("SELECT count(*) FROM versions") > 0);
  }

 private:
  store::File file_;
  store::Lease read_;
};

/// While it lives, it sees and may fail the syncs of catalogs that are opened.
class WatchedDisk {
 public:
  WatchedDisk() : system_(*sqlite3_vfs_find(nullptr)) {
    real_open = std::exchange(system_.xOpen, open);
    system_.zName = "watched";
    sqlite3_vfs_register(&system_, 1);
  }
  WatchedDisk(const WatchedDisk&) = delete;
  WatchedDisk& operator=(const WatchedDisk&) = delete;
  ~WatchedDisk() {
    sqlite3_vfs_unregister(&system_);
    before_sync = nullptr;
  }

  /// Called for the file itself, not its log. If it returns false, the sync fails.
  static inline std::function<bool()> before_sync;

 private:
  static int open(sqlite3_vfs* system, const char* name, sqlite3_file* file, int flags, int* out) {
    const int status = real_open(system, name, file, flags, out);
    if (status != SQLITE_OK || (flags & SQLITE_OPEN_MAIN_DB) == 0) return status;
    methods = *std::exchange(file->pMethods, &methods);
    real_sync = std::exchange(methods.xSync, [](sqlite3_file* synced, int how) {
      return !before_sync || before_sync() ? real_sync(synced, how) : SQLITE_IOERR_FSYNC;
    });
    return status;
  }

  sqlite3_vfs system_;
  static inline sqlite3_io_methods methods;
  static inline decltype(sqlite3_vfs::xOpen) real_open;
  static inline decltype(sqlite3_io_methods::xSync) real_sync;
};

/// Copies what a kill would leave now, with `bytes` in place of the file. Reading the file of an
/// open catalog drops this process's locks, which matters only to other processes.
std::string restore_beside_log(const Scratch& scratch, const std::string& bytes) {
  scratch.write("restored-wal", scratch.read("c-wal"));
  return scratch.write("restored", bytes);
}

TEST_CASE("a copy that is restored after a kill opens as it was") {
  const Scratch scratch;
  Catalog catalog(scratch.path("c"));
  publish(catalog, "layer", numbered(0));
  const std::string copy = scratch.read("c");
  publish(catalog, "layer", numbered(1));
  const Catalog restored(restore_beside_log(scratch, copy));
  CHECK(restored.latest().number() == 0);
  CHECK(restored.verify().empty());
}

TEST_CASE("a log with commits is applied to its own file, and refused beside any other") {
  const Scratch scratch;
  Catalog catalog(scratch.path("c"));
  Catalog other(scratch.path("other"));
  std::vector<std::string> strangers;
  for (int number = 0; number < 3; ++number) {
    strangers.push_back(scratch.read("c"));
    publish(catalog, "layer", numbered(number));
    publish(other, "layer", numbered(number));
  }
  strangers.push_back(scratch.read("other"));
  const OldReader reader(catalog.path());
  publish(catalog, "layer", numbered(3));
  publish(catalog, "layer", numbered(4));

  for (const std::string& bytes : strangers) {
    const std::string path = restore_beside_log(scratch, bytes);
    CHECK(refusal(ErrorCode::kDamaged, [&] { const Catalog restored(path); }) ==
          Containing{"was restored from a copy, remove"});
    const bool untouched =
        scratch.read("restored") == bytes && scratch.read("restored-wal") == scratch.read("c-wal");
    CHECK(untouched);
  }
  CHECK(Catalog(catalog.path()).latest().number() == 4);
  CHECK(Catalog(restore_beside_log(scratch, scratch.read("c"))).latest().number() == 4);
}

TEST_CASE("a checkpoint that was cut off at any page is finished") {
  const Scratch scratch;
  std::string before;
  std::string log;
  {
    Catalog catalog(scratch.path("c"));
    publish(catalog, "layer", numbered(0));
    const OldReader reader(catalog.path());
    publish(catalog, "layer", numbered(1));
    before = scratch.read("c");
    log = scratch.read("c-wal");
  }
  const std::string after = scratch.read("c");
  for (std::size_t cut = 0; cut <= after.size(); cut += 16384) {
    scratch.write("c-wal", log);
    const Catalog catalog(
        scratch.write("c", after.substr(0, cut) + before.substr(std::min(cut, before.size()))));
    CHECK(catalog.latest().number() == 1);
    CHECK(catalog.verify().empty());
  }
}

TEST_CASE("a sync that has failed is not tried again and believed") {
  const Scratch scratch;
  std::string on_disk;
  {
    const WatchedDisk disk;
    Catalog catalog(scratch.path("c"));
    publish(catalog, "layer", numbered(0));
    on_disk = scratch.read("c");
    WatchedDisk::before_sync = [failed = false]() mutable { return std::exchange(failed, true); };
    publish(catalog, "layer", numbered(1));
    CHECK(refusal(ErrorCode::kSystem, [&] { publish(catalog, "layer", numbered(2)); }) ==
          Containing{"the disk reported an error"});
  }
  const Catalog catalog(scratch.write("c", on_disk));  // The pages of the failed sync are gone.
  const bool whole = read_layer(catalog.latest(), "layer") == numbered(1);
  CHECK(whole);
  CHECK(catalog.verify().empty());
}

TEST_CASE("removing and shrinking go in steps, and what a kill leaves of them is sound") {
  const Scratch scratch;
  const WatchedDisk disk;
  Catalog catalog(scratch.path("c"));
  Layer large;
  for (int i = 0; i < 5; ++i) large[std::to_string(i)] = std::string(8 << 20, static_cast<char>(i));
  publish(catalog, "layer", large);
  publish(catalog, "layer", {{"a", "1"}});

  int steps = 0;
  WatchedDisk::before_sync = [&] {
    if (++steps == 2) scratch.write("killed", scratch.read("c"));
    return true;
  };
  catalog.remove(std::array<VersionNumber, 1>{0});
  CHECK(std::exchange(steps, 100) == 4);
  catalog.shrink();
  CHECK(steps == 103);

  Catalog killed(scratch.path("killed"));
  CHECK(killed.verify().empty());
  CHECK(!killed.find(0));
  killed.shrink();
  for (const char* name : {"c", "killed"})
    CHECK(std::filesystem::file_size(scratch.path(name)) < 1 << 20);
}

}  // namespace
}  // namespace weir::test
