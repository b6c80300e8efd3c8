#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "operators/stored/manifest.hpp"
#include "weir/catalog.hpp"
#include "weir/snapshot.hpp"

namespace weir {

inline constexpr std::string_view kManifestLayer = "weir.snapshot";
inline constexpr std::string_view kManifestPartition = "manifest";
inline constexpr std::string_view kKeysLayer = "weir.keys";
// The notes of versions.
inline constexpr std::string_view kRunningNote = "snapshot";
inline constexpr std::string_view kFinalNote = "final snapshot";

std::string partition_of(const ChunkInfo& chunk);

/// A snapshot in one version of a catalog.
struct StoredSnapshot {
  /// Of the latest version, unless one is named. Nothing if no snapshot was ever committed.
  static std::optional<StoredSnapshot> find(const Catalog& catalog,
                                            std::optional<std::uint64_t> version);
  /// The same, and nothing if there is no such file.
  static std::optional<StoredSnapshot> find(const std::string& path,
                                            std::optional<std::uint64_t> version);

  /// From any thread.
  [[nodiscard]] KeyChunk read(const ChunkInfo& chunk) const;
  [[nodiscard]] Snapshot summary() const;

  CatalogVersion version;
  Manifest manifest;
  std::string manifest_bytes;
};

}  // namespace weir
