#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <unordered_set>

#include "operators/stored/manifest.hpp"

namespace weir {

/// How many of the first chunks stay as they are when `added_bytes` of records join them; the rest
/// are merged with those. So a restore reads at most twice the state, from a bounded number of
/// runs.
std::size_t chunks_to_keep(std::span<const ChunkInfo> chunks, std::uint64_t added_bytes);

/// Keeps each key's newest record. It holds their keys, and one chunk of records for each part.
class Compactor {
 public:
  /// A key that has gone needs its record only if there is something `beneath` the result.
  Compactor(bool beneath, std::function<void(KeyChunk)> emit)
      : beneath_(beneath), emit_(std::move(emit)) {}

  /// Newest first. The keys of the oldest run need not be remembered.
  void add(const KeyChunk& chunk, bool remember = true);
  void finish();

 private:
  struct Output {
    std::unordered_set<std::string> seen;
    RecordWriter records;
  };

  bool beneath_;
  std::function<void(KeyChunk)> emit_;
  std::map<std::size_t, Output> parts_;
};

}  // namespace weir
