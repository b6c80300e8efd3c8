#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "operators/keyed/stage_state.hpp"
#include "runtime/snapshot/run_lock.hpp"
#include "runtime/snapshot/stored_snapshot.hpp"

namespace weir {

/// One run's catalog: what it starts from, and the versions that it adds. One thread at a time.
class Archive {
 public:
  explicit Archive(const StateOptions& options);

  /// The snapshot to start from, until the first commit.
  [[nodiscard]] const std::optional<StoredSnapshot>& last() const noexcept { return last_; }

  /// A Runner that has run nothing, and its keys.
  struct Stage {
    StageState* state;
    KeyShare share;
  };
  /// Loads last() into all of a run's stages, side by side. `layout` is theirs.
  void restore(std::span<const Stage> stages, const Layout& layout);

  /// Takes the keys that changed up to a barrier. They are kept until a commit succeeds.
  void add(std::vector<KeyChunk> chunks, bool has_every_key);
  /// Makes a version of them and the manifest, unless that would be the same as the last.
  Snapshot commit(Manifest manifest, bool is_final);
  /// Removes the versions that need not be kept.
  void prune();
  /// Lets another run begin.
  void close() noexcept { lock_.release(); }

 private:
  void write_chunks(Commit& commit, std::uint64_t run, std::vector<ChunkInfo>& chunks) const;

  Catalog catalog_;
  RunLock lock_;
  std::size_t keep_;
  std::size_t keep_runs_;
  std::optional<StoredSnapshot> last_;
  std::vector<KeyChunk> pending_;
  bool pending_is_whole_ = true;  // So that nothing of the last snapshot is needed.
};

}  // namespace weir
