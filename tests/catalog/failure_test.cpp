// Whatever happens to a writer or its file, a reader gets what was committed or an error.
// WEIR_KILLS=200 makes the first test a soak.

#include <doctest/doctest.h>
#include <sqlite3.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <latch>
#include <random>
#include <thread>

#include "tests/catalog/catalogs.hpp"
#include "tests/catalog/run_sql.hpp"

namespace weir::test {
namespace {

/// Some partitions change in each version, and some come and go.
Layer layer_of_version(VersionNumber number) {
  Layer layer;
  for (VersionNumber i = number % 3; i < 8; ++i) {
    layer[std::to_string(i)] = noise(1 + 10'000 * i * i, 100 * (number / (1 + i % 2)) + i);
  }
  return layer;
}

VersionNumber commit_next(Catalog& catalog) {
  const VersionNumber number = catalog.latest().number().value_or(-1) + 1;
  return *publish(catalog, "layer", layer_of_version(number)).number();
}

/// Opens the file afresh, and returns its latest version or -1.
VersionNumber check_intact(const std::string& path) {
  const Catalog catalog(path);
  CHECK(catalog.verify().empty());
  const CatalogVersion latest = catalog.latest();
  if (!latest.number()) return -1;
  const bool whole = read_layer(latest, "layer") == layer_of_version(*latest.number());
  CHECK(whole);
  return *latest.number();
}

[[noreturn]] void commit_for_ever(const std::string& path, volatile VersionNumber& finished) {
  try {
    for (Catalog catalog(path);;) {
      finished = commit_next(catalog);
      catalog.remove(std::array{finished - 3, finished - 2});
    }
  } catch (...) {
    _exit(1);
  }
}

TEST_CASE("a writer that is killed leaves the old version or the new") {
  const char* const wanted = secure_getenv("WEIR_KILLS");
  const int kills = wanted != nullptr ? std::stoi(wanted) : 8;
  const Scratch scratch;
  void* const shared = mmap(nullptr, sizeof(VersionNumber), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  REQUIRE(shared != MAP_FAILED);
  volatile VersionNumber& finished = *static_cast<VersionNumber*>(shared);
  finished = -1;

  std::mt19937 random(9);
  int unannounced = 0;
  for (int round = 0; round < kills; ++round) {
    const VersionNumber before = finished;
    const pid_t writer = fork();
    REQUIRE(writer >= 0);
    if (writer == 0) commit_for_ever(scratch.path("c"), finished);
    // Every other one is known to be past opening the file, however slow the machine is.
    for (int waits = 0; round % 2 == 1 && finished == before && waits < 60'000; ++waits) {
      usleep(1000);
    }
    usleep(random() % (round == 0 ? 3'000 : 40'000));
    kill(writer, SIGKILL);
    int status = 0;
    waitpid(writer, &status, 0);
    REQUIRE(WIFSIGNALED(status));

    const VersionNumber latest = check_intact(scratch.path("c"));
    const VersionNumber announced = finished;
    REQUIRE((latest == announced || latest == announced + 1));
    unannounced += latest == announced ? 0 : 1;
    finished = latest;
  }
  const VersionNumber last = finished;
  CHECK(last >= kills / 2 - 1);
  if (wanted != nullptr) MESSAGE(kills, " kills; ", unannounced, " left the new version");
  munmap(shared, sizeof(VersionNumber));
}

/// While it lives, SQLite's writes fail with ENOSPC once so many bytes have been written.
class SmallDisk {
 public:
  explicit SmallDisk(std::size_t bytes) {
    room = bytes;
    replace(reinterpret_cast<sqlite3_syscall_ptr>(write_if_room));
  }
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;
  ~SmallDisk() { replace(nullptr); }

 private:
  static void replace(sqlite3_syscall_ptr call) {
    sqlite3_vfs* const system = sqlite3_vfs_find(nullptr);
    for (const char* name : {"pwrite", "pwrite64"}) {
      if (system->xGetSystemCall(system, name) != nullptr) {
        system->xSetSystemCall(system, name, call);
      }
    }
  }

  static ssize_t write_if_room(int file, const void* bytes, std::size_t count, off_t offset) {
    if (room == 0) {
      errno = ENOSPC;
      return -1;
    }
    count = std::min(count, room);
    room -= count;
    return pwrite(file, bytes, count, offset);
  }

  static inline std::size_t room = 0;
};

TEST_CASE("a full disk leaves the old version or the new, and says which") {
  const Scratch scratch;
  VersionNumber latest = -1;
  int refusals = 0;
  for (std::size_t room = 0; room < 4'000'000; room = room * 3 / 2 + 9'001) {
    CAPTURE(room);
    try {
      const SmallDisk disk(room);
      Catalog catalog(scratch.path("c"));
      latest = commit_next(catalog);
    } catch (const Error& error) {
      CHECK(error.code() == ErrorCode::kSystem);
      ++refusals;
    }
    CHECK(check_intact(scratch.path("c")) == latest);
  }
  CHECK(refusals > 5);
  CHECK(latest > 0);
}

TEST_CASE("a commit that has failed takes nothing more") {
  const Scratch scratch;
  Catalog catalog(scratch.path("c"));
  Commit commit = catalog.begin({});
  CHECK(refusal(ErrorCode::kSystem, [&] {
          const SmallDisk disk(0);
          commit.put("layer", "large", std::string(32 << 20, 'x'));
        }) == Containing{"the disk is full"});
  CHECK(refusal(ErrorCode::kUsage, [&] { commit.finish(); }) == Containing{"failed"});
  CHECK(commit_next(catalog) == 0);
  CHECK(check_intact(catalog.path()) == 0);
}

TEST_CASE("a flipped byte is reported and never returned") {
  const Scratch scratch;
  const std::string payload = noise(600'000, 3);
  const Layer layer{{"large", payload}, {"the-name", "a small payload"}};
  {
    Catalog catalog(scratch.path("c"));
    Commit commit = catalog.begin({});
    for (const auto& [name, bytes] : layer) commit.put("layer", name, bytes);
    commit.finish("the note");
  }
  const std::string intact = scratch.read("c");
  for (const std::string& target :
       {payload.substr(0, 8), payload.substr(599'992), std::string("a small"),
        std::string("the-name"), std::string("the note")}) {
    std::string bytes = intact;
    REQUIRE(bytes.find(target) != std::string::npos);
    for (std::size_t at = 0; (at = bytes.find(target, at)) != std::string::npos;) bytes[at] ^= 1;
    const Catalog catalog(scratch.write("flipped", bytes));
    CHECK(refusal(ErrorCode::kDamaged, [&] { read_layer(catalog.latest(), "layer"); }) ==
          Containing{"fails its checksum"});
    REQUIRE(!catalog.verify().empty());
    CHECK(catalog.verify().front() == Containing{"fails its checksum"});
  }

  SUBCASE("and writing the payload again mends it") {
    std::string bytes = intact;
    bytes[bytes.find("a small")] ^= 1;
    Catalog catalog(scratch.write("flipped", bytes));
    publish(catalog, "layer", layer);
    CHECK(catalog.verify().empty());
    CHECK(catalog.at(0).get("layer", "the-name") == "a small payload");
  }
}

TEST_CASE("verify finds rows that are lost or changed") {
  for (const char* sql :
       {"DELETE FROM partitions WHERE since = 1", "UPDATE partitions SET until = 7 WHERE until = 1",
        "DELETE FROM versions WHERE number = 1", "UPDATE payloads SET uses = 5",
        "INSERT INTO chunks VALUES (99, x'00')", "DELETE FROM chunks WHERE id = 1",
        "UPDATE writes SET since = 5 WHERE since = 1", "DROP INDEX ended"}) {
    CAPTURE(sql);
    const Scratch scratch;
    Catalog catalog(scratch.path("c"));
    publish(catalog, "layer", {{"a", "1"}});
    publish(catalog, "layer", {{"a", "2"}});
    run_sql(catalog.path(), sql);
    CHECK(!catalog.verify().empty());
  }
}

TEST_CASE("a file that is no catalog, or a newer one, is refused and left as it is") {
  const Scratch scratch;
  const auto check_refused = [&](const std::string& name, const char* message) {
    const std::string before = scratch.read(name);
    CHECK(refusal(ErrorCode::kDamaged, [&] { const Catalog catalog(scratch.path(name)); }) ==
          Containing{message});
    CHECK(scratch.read(name) == before);
  };
  for (const std::string& text : {std::string("x"), std::string("id\n1\n"), noise(9000, 1)}) {
    scratch.write("text", text);
    check_refused("text", "is not a catalog");
  }
  run_sql(scratch.path("other"), "CREATE TABLE versions (x)");
  check_refused("other", "is not a catalog");
  (void)Catalog(scratch.path("newer"));
  run_sql(scratch.path("newer"), "PRAGMA user_version = 2");
  check_refused("newer", "has catalog format 2, and this weir reads up to 1");
}

TEST_CASE("of writers that race, even to make the file, one wins and the others are told") {
  constexpr int kWriters = 3;
  const Scratch scratch;
  for (int round = 0; round < 10; ++round) {
    const std::string path = scratch.path(std::to_string(round / 2));
    std::latch pinned(kWriters);
    std::atomic<int> winner = -1;
    std::atomic<int> told = 0;
    const auto race = [&](int writer) {
      Catalog catalog(path);
      const CatalogVersion base = catalog.latest();
      pinned.arrive_and_wait();
      const std::string outcome = refusal(ErrorCode::kConflict, [&] {
        Commit commit = catalog.begin(base);
        commit.put("layer", "winner", std::to_string(writer));
        commit.finish();
        winner = writer;
      });
      if (outcome == Containing{"another writer came first"}) ++told;
    };
    {
      std::vector<std::jthread> writers(kWriters);
      for (int writer = 0; writer < kWriters; ++writer)
        writers[writer] = std::jthread(race, writer);
    }
    CHECK(told == kWriters - 1);
    const CatalogVersion latest = Catalog(path).latest();
    CHECK(latest.number() == round % 2);
    CHECK(latest.get("layer", "winner") == std::to_string(winner));
  }
}

}  // namespace
}  // namespace weir::test
