#include "runtime/snapshot/stored_state.hpp"

#include "operators/stored/describe.hpp"
#include "runtime/snapshot/stored_snapshot.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

StoredSnapshot require_snapshot(const std::string& catalog, std::optional<std::uint64_t> version) {
  std::optional<StoredSnapshot> stored = StoredSnapshot::find(catalog, version);
  if (!stored) throw Error(ErrorCode::kUsage, catalog + " holds no snapshot");
  return std::move(*stored);
}

/// Empty if the key is not there.
std::string newest_fields(const StoredSnapshot& stored, const Part& part, std::string_view key) {
  const std::vector<ChunkInfo>& chunks = stored.manifest.chunks;
  for (std::size_t i = chunks.size(); i-- > 0;) {
    if (chunks[i].part != part.index) continue;
    const KeyChunk chunk = stored.read(chunks[i]);
    for (RecordReader in(chunk.records); !in.done();) {
      const bool found = in.block() == key;
      const std::string_view fields = in.block();
      if (found) return std::string(fields);
    }
  }
  return "";
}

}  // namespace

std::string describe_snapshot(const std::string& catalog, std::optional<std::uint64_t> version) {
  return describe_manifest(require_snapshot(catalog, version).manifest);
}

std::string describe_key(const std::string& catalog, std::optional<std::uint64_t> version,
                         std::span<const std::string> key) {
  const StoredSnapshot stored = require_snapshot(catalog, version);
  std::string text;
  for (const auto& part : stored.manifest.layout.parts) {
    const std::optional<std::string> bytes = encode_key(*part, key);
    const std::string fields = bytes ? newest_fields(stored, *part, *bytes) : "";
    if (!fields.empty()) text += describe_record(*part, fields);
  }
  return text;
}

}  // namespace weir
