#include "runtime/snapshot/archive.hpp"

#include <fmt/core.h>

#include <future>
#include <set>

#include "runtime/snapshot/compaction.hpp"
#include "weir/error.hpp"

namespace weir {

Archive::Archive(const StateOptions& options)
    : catalog_(options.catalog),
      lock_(options.catalog),
      keep_(options.keep),
      keep_runs_(options.keep_runs),
      last_(StoredSnapshot::find(catalog_, options.from_version)) {}

void Archive::restore(std::span<const Stage> stages, const Layout& layout) try {
  constexpr std::size_t kBytesAhead = 16 << 20;
  const Manifest& manifest = last_->manifest;
  pending_is_whole_ = !same_layout(layout, manifest.layout) ||
                      last_->version.number() != catalog_.latest().number();
  for (const Stage& stage : stages) stage.state->load_values(manifest);

  // This thread reads the next chunks while the stages load the last.
  std::vector<KeyChunk> loading;
  std::vector<std::future<void>> loaders;
  for (auto next = manifest.chunks.begin(); next != manifest.chunks.end() || !loaders.empty();) {
    std::vector<KeyChunk> chunks;
    for (std::size_t bytes = 0; next != manifest.chunks.end() && bytes < kBytesAhead; ++next) {
      bytes += chunks.emplace_back(last_->read(*next)).records.size();
    }
    for (std::future<void>& loader : std::exchange(loaders, {})) loader.get();
    loading = std::move(chunks);
    for (const Stage& stage : stages) {
      if (loading.empty() || !stage.state->has_keys()) continue;
      loaders.push_back(std::async(std::launch::async, [&] {
        for (const KeyChunk& chunk : loading)
          stage.state->load_keys(chunk, stage.share, pending_is_whole_);
      }));
    }
  }
} catch (const Error& error) {
  throw Error(error.code(), fmt::format("{}, version {}: {}", catalog_.path(),
                                        last_->version.info().number, error.what()));
}

void Archive::add(std::vector<KeyChunk> chunks, bool has_every_key) {
  pending_is_whole_ |= has_every_key;
  if (has_every_key || pending_.empty()) {
    pending_ = std::move(chunks);
    return;
  }
  // However many commits fail, what waits is no larger than the state.
  std::vector<KeyChunk> merged;
  Compactor compactor(!pending_is_whole_,
                      [&](KeyChunk chunk) { merged.push_back(std::move(chunk)); });
  for (const std::vector<KeyChunk>* run : {&chunks, &pending_}) {
    for (std::size_t i = run->size(); i-- > 0;) compactor.add((*run)[i]);
  }
  compactor.finish();
  pending_ = std::move(merged);
}

void Archive::write_chunks(Commit& commit, std::uint64_t run,
                           std::vector<ChunkInfo>& chunks) const {
  std::span<const ChunkInfo> older;
  if (!pending_is_whole_) older = last_->manifest.chunks;
  std::uint64_t added_bytes = 0;
  for (const KeyChunk& chunk : pending_) added_bytes += chunk.records.size();
  const std::size_t kept = chunks_to_keep(older, added_bytes);
  chunks.assign(older.begin(), older.begin() + static_cast<std::ptrdiff_t>(kept));

  const auto put = [&](const KeyChunk& chunk) {
    chunks.push_back(ChunkInfo::of(chunk, chunks.size() - kept, run));
    commit.put(kKeysLayer, partition_of(chunks.back()), chunk.records);
  };
  if (kept == older.size()) {
    for (const KeyChunk& chunk : pending_) put(chunk);
    return;
  }
  Compactor compactor(kept != 0, put);
  for (std::size_t i = pending_.size(); i-- > 0;) compactor.add(pending_[i]);
  for (std::size_t i = older.size(); i-- > kept;) {
    compactor.add(last_->read(older[i]), older[i].run != older.front().run);
  }
  compactor.finish();
}

Snapshot Archive::commit(Manifest manifest, bool is_final) {
  const CatalogVersion base = catalog_.latest();
  Commit commit = catalog_.begin(base);
  write_chunks(commit, base.number().value_or(-1) + 1, manifest.chunks);
  RecordWriter head;
  manifest.write(head);
  if (last_ && last_->version.number() == base.number() && head.view() == last_->manifest_bytes &&
      (!is_final || base.info().note == kFinalNote)) {
    Snapshot same = last_->summary();
    same.added_bytes = 0;
    return same;
  }

  std::set<std::string> needed;
  for (const ChunkInfo& chunk : manifest.chunks) needed.insert(partition_of(chunk));
  for (const PartitionInfo& partition : base.partitions(kKeysLayer)) {
    if (needed.erase(partition.name) == 0) commit.erase(kKeysLayer, partition.name);
  }
  for (const ChunkInfo& chunk : manifest.chunks) {
    if (std::cmp_greater(chunk.run, base.number().value_or(-1)) ||
        !needed.contains(partition_of(chunk)))
      continue;
    throw Error(ErrorCode::kConflict,
                catalog_.path() + ": the keys of the last snapshot are no longer in it");
  }
  commit.put(kManifestLayer, kManifestPartition, head.view());
  last_ = {commit.finish(is_final ? kFinalNote : kRunningNote), std::move(manifest),
           std::string(head.view())};
  pending_.clear();
  pending_is_whole_ = false;
  return last_->summary();
}

void Archive::prune() {
  if (keep_ == 0 && keep_runs_ == 0) return;
  const std::vector<VersionInfo> versions = catalog_.versions();
  std::vector<VersionNumber> old;
  std::size_t runs = 0;
  for (std::size_t age = 0; age < versions.size(); ++age) {
    const VersionInfo& version = versions[versions.size() - 1 - age];
    if (version.note == kFinalNote ? keep_runs_ != 0 && ++runs > keep_runs_
                                   : version.note == kRunningNote && keep_ != 0 && age >= keep_) {
      old.push_back(version.number);
    }
  }
  if (!old.empty()) catalog_.remove(old);
}

}  // namespace weir
