#include "catalog/store/log.hpp"

#include <endian.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>
#include <optional>

#include "catalog/store/tables.hpp"
#include "catalog/store/verify.hpp"
#include "weir/error.hpp"

namespace weir::store {
namespace {

/// The most transactions that a log can hold; see https://sqlite.org/fileformat.html#walformat.
std::int64_t count_commits(int log) {
  const auto read_at = [log](auto& words, off_t offset) {
    return pread(log, words.data(), sizeof words, offset) == sizeof words;
  };
  std::array<std::uint32_t, 8> header{};  // 2 is the page size, and 4 and 5 are the salt.
  std::array<std::uint32_t, 6> frame{};   // 1 is set in a commit, and 2 and 3 are the salt.
  if (!read_at(header, 0)) return 0;
  const auto frame_bytes = static_cast<off_t>(sizeof frame + be32toh(header[2]));
  std::int64_t commits = 0;
  for (off_t at = sizeof header;
       read_at(frame, at) && frame[2] == header[4] && frame[3] == header[5]; at += frame_bytes) {
    commits += frame[1] != 0 ? 1 : 0;
  }
  return commits;
}

/// False also if damage keeps `test` from its answer.
bool holds(const auto& test) {
  try {
    return test();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDamaged) throw;
    return false;
  }
}

/// Whether so many commits can have turned `alone` into `logged`.
bool follows(Connection& alone, Connection& logged, std::int64_t commits) {
  const std::optional<StoredVersion> before = latest_version(alone);
  const std::optional<StoredVersion> after = latest_version(logged);
  const VersionNumber added =
      (after ? after->info.number : -1) - (before ? before->info.number : -1);
  if (added < 0 || added > commits) return false;
  return !before || logged.integer("SELECT stamp != ? FROM versions WHERE number = ?",
                                   before->info.stamp, before->info.number) == 0;
}

/// False if another connection has the catalog open, so that the log is a live one, or if this
/// process may not write it.
bool take_sole_use(Connection& connection) {
  try {
    connection.script("PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version");
    return true;
  } catch (const Error& error) {
    return error.code() == ErrorCode::kDamaged;
  }
}

}  // namespace

void check_leftover_log(const std::string& path, const std::string& uri, const std::string& name) {
  // SQLite takes no lock on the log, so closing it drops none of SQLite's.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> log(
      std::fopen((path + "-wal").c_str(), "re"), std::fclose);
  if (!log || count_commits(fileno(log.get())) == 0) return;
  flock(fileno(log.get()), LOCK_EX);  // Or a second opener would take the first for a user.

  Connection logged(uri, name);
  logged.keep_log_on_close();
  if (!take_sole_use(logged)) return;
  Connection alone(uri + "?immutable=1", name);
  const std::int64_t commits = count_commits(fileno(log.get()));
  if (holds([&] { return follows(alone, logged, commits) && find_faults(logged).empty(); })) return;
  // A file that is not sound alone was cut off in a checkpoint, and needs its log.
  if (!holds([&] { return find_faults(alone).empty(); })) return;
  throw Error(ErrorCode::kDamaged,
              fmt::format("{0}-wal was left by another catalog than {1}, or by another version of "
                          "it; if {1} was restored from a copy, remove {0}-wal",
                          path, name));
}

}  // namespace weir::store
