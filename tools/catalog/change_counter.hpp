#pragma once

// Counts how often some fields of each record have changed. It is a Direct M:N compiler on the
// library's public API: input partition P and feedback partition P both map to output partition P.

#include <string>
#include <vector>

#include "weir/compiler.hpp"

namespace weir::tools {

struct WatchedFields {
  std::string id;
  std::vector<std::string> watched;
  bool allow_absent = false;  ///< A watched field that no record has is never refused.
};

struct CounterResult : JobResult {
  /// After a full run, the watched fields that no record has. They may be misspelt.
  std::vector<std::string> never_seen;
  /// The watched fields that some records have just lost, and none has any longer.
  std::vector<std::string> vanished;
};

/// `input` has one layer, of JSON Lines, and the counts go to the layer of that name in `output`.
/// Throws a Failure if the records or the fields cannot be counted.
CounterResult count_changes(const JobInput& input, const Catalog& output,
                            const WatchedFields& fields, JobOptions options);

/// The layers that count_changes() writes, which identify its job.
std::vector<std::string> counter_layers(const std::string& layer);

}  // namespace weir::tools
