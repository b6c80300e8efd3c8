#include "runtime/snapshot/compaction.hpp"

#include <utility>
#include <vector>

namespace weir {

std::size_t chunks_to_keep(std::span<const ChunkInfo> chunks, std::uint64_t added_bytes) {
  constexpr std::size_t kMostRuns = 16;
  struct Run {
    std::size_t first;
    std::uint64_t bytes;
  };
  std::vector<Run> runs;
  std::uint64_t changes = added_bytes;
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    if (i == 0 || chunks[i].run != chunks[i - 1].run) runs.push_back({i, 0});
    runs.back().bytes += chunks[i].bytes;
    if (runs.size() > 1) changes += chunks[i].bytes;
  }
  if (runs.empty() || added_bytes == 0) return chunks.size();
  if (changes >= runs.front().bytes) return 0;
  if (runs.size() < kMostRuns) return chunks.size();
  // A run is written again only beside as much again, or nearly, so each record is seldom
  // rewritten.
  std::uint64_t merged = added_bytes + runs.back().bytes;
  while (runs.size() > 2 && runs[runs.size() - 2].bytes <= 2 * merged) {
    runs.pop_back();
    merged += runs.back().bytes;
  }
  return runs.back().first;
}

void Compactor::add(const KeyChunk& chunk, bool remember) {
  Output& output = parts_[chunk.part];
  std::string key;
  for (RecordReader in(chunk.records); !in.done();) {
    const std::string_view from_here = in.rest();
    key = in.block();
    const bool gone = in.block().empty();
    const bool newest = remember ? output.seen.insert(key).second : !output.seen.contains(key);
    if (!newest || (gone && !beneath_)) continue;
    output.records.bytes(from_here.substr(0, from_here.size() - in.rest().size()));
    if (output.records.size() >= kChunkBytes)
      emit_(KeyChunk::of(chunk.part, std::exchange(output.records, {})));
  }
}

void Compactor::finish() {
  for (auto& [part, output] : parts_) {
    if (output.records.size() != 0) emit_(KeyChunk::of(part, std::move(output.records)));
  }
  parts_.clear();
}

}  // namespace weir
