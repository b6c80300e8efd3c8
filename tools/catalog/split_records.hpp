#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "io/read/input.hpp"

namespace weir::tools {

/// How records are dealt into partitions. With neither, they all go into one.
struct Split {
  std::optional<std::string> column;
  std::optional<int> tile_level;
};

/// Gets a record, as a JSON object without a line end, and the name of its partition.
using RecordSink = std::function<void(const std::string& partition, std::string_view record)>;

/// Reads all of `input`. A row of CSV becomes an object of strings, without its empty cells; a line
/// of JSON is handed on as it is. A record that cannot be read or placed is a Failure.
void split_records(io::Input& input, const Split& split, const RecordSink& sink);

}  // namespace weir::tools
