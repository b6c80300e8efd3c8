#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/read/reader.hpp"

namespace weir::io {

inline constexpr Use kKey{.key = true, .copied = true};
inline constexpr Use kComputed{.computed = true};
inline constexpr Use kCopied{.copied = true};
inline constexpr Use kComputedKey{.key = true, .computed = true};

struct Setup {
  std::vector<Use> uses{kKey, kComputed};  ///< Of each port; further columns are not read.
  ReadOptions options;
  std::vector<Consumer::InputPort> ports{{PortType::kVectorNumber, 2}};
};

/// The rows of the files, named 1, 2, ..., and then the error, if there is one.
std::string read_all(const std::vector<std::string>& files, const Setup& setup = {});
std::string read_paths(const std::vector<std::string>& paths, const Setup& setup);
std::string read(const std::string& file, const Setup& setup = {});

/// More than a block of `line`.
std::string many(std::string_view line);

}  // namespace weir::io
