#include "runtime/snapshot/stored_snapshot.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "catalog/store/empty_file.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

/// Damage can hide rows, and a run that took that for their absence would start from nothing.
void require_sound(const Catalog& catalog) {
  const std::vector<std::string> faults = catalog.verify();
  if (!faults.empty()) throw Error(ErrorCode::kDamaged, faults.front());
}

}  // namespace

std::string partition_of(const ChunkInfo& chunk) {
  return fmt::format("{}.{}", chunk.run, chunk.id);
}

std::optional<StoredSnapshot> StoredSnapshot::find(const Catalog& catalog,
                                                   std::optional<std::uint64_t> version) {
  const auto number = static_cast<VersionNumber>(version.value_or(0));
  if (version && !catalog.find(number)) require_sound(catalog);
  const CatalogVersion pinned = version ? catalog.at(number) : catalog.latest();
  std::optional<std::string> bytes = pinned.get(kManifestLayer, kManifestPartition);
  if (!bytes && pinned.partitions(kKeysLayer).empty()) {
    require_sound(catalog);
    if (!version) return std::nullopt;
    throw Error(ErrorCode::kUsage,
                fmt::format("{}: version {} holds no snapshot", catalog.path(), *version));
  }
  try {
    if (!bytes) refuse_snapshot("it has no manifest");
    RecordReader in(*bytes);
    Manifest manifest = Manifest::read(in);
    in.finish();
    return StoredSnapshot{pinned, std::move(manifest), std::move(*bytes)};
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}, version {}: {}", catalog.path(),
                                          pinned.info().number, error.what()));
  }
}

std::optional<StoredSnapshot> StoredSnapshot::find(const std::string& path,
                                                   std::optional<std::uint64_t> version) {
  if (!version && access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
  try {
    return find(Catalog(path, {.create = false}), version);
  } catch (const store::EmptyFile&) {
    if (version) throw;
    return std::nullopt;
  }
}

KeyChunk StoredSnapshot::read(const ChunkInfo& chunk) const {
  std::optional<std::string> payload = version.get(kKeysLayer, partition_of(chunk));
  if (!payload)
    refuse_snapshot(fmt::format("chunk {} of its keys is missing", partition_of(chunk)));
  chunk.check(*payload);
  const auto owner = std::make_shared<const std::string>(std::move(*payload));
  return {chunk.part, *owner, owner};
}

Snapshot StoredSnapshot::summary() const {
  const VersionInfo& info = version.info();
  Snapshot snapshot{.version = static_cast<std::uint64_t>(info.number),
                    .attachment = manifest.attachment,
                    .bytes = manifest_bytes.size() + manifest.chunk_bytes(),
                    .added_bytes = manifest_bytes.size(),
                    .is_final = info.note == kFinalNote};
  for (const StoredInlet& inlet : manifest.inlets)
    snapshot.inlets.push_back({inlet.name, inlet.position});
  for (const auto& part : manifest.layout.parts) {
    if (part->role == Part::Role::kState) snapshot.keys += manifest.keys[part->index];
  }
  for (const ChunkInfo& chunk : manifest.chunks) {
    if (chunk.run == snapshot.version) snapshot.added_bytes += chunk.bytes;
  }
  return snapshot;
}

std::optional<Snapshot> find_snapshot(const std::string& catalog,
                                      std::optional<std::uint64_t> version) {
  const std::optional<StoredSnapshot> stored = StoredSnapshot::find(catalog, version);
  return stored ? std::optional(stored->summary()) : std::nullopt;
}

}  // namespace weir
