#pragma once

// What `weir run` keeps in each snapshot, beside the program's state.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/io/kept_outputs.hpp"
#include "tools/read/bookmark.hpp"
#include "tools/read/layout.hpp"

namespace weir::tools {

struct InputRead {
  std::string name;  ///< The last that it had, for people.
  std::size_t port = 0;
  Bookmark end;
  bool was_finished = false;  ///< It was read to its end, though it may have grown since.
  std::optional<std::uint64_t> delivery;  ///< The base of the last that took rows from it.
  bool may_overlap = true;  ///< Whether those rows were checked against the stored times.
};

/// The rows that one command line brought, however often it was stopped and started again.
struct Delivery {
  std::string first_input;
  std::optional<std::uint64_t> base;  ///< The version that it started from.
  Time highest = INT64_MIN;
};

struct Diary {
  /// So many of each list below are kept: the latest.
  static constexpr std::size_t kMostEntries = 4096;

  std::vector<InputRead> inputs;
  std::vector<OutputWritten> outputs;
  std::vector<Delivery> deliveries;
  bool finished = true;  ///< The last delivery got to the end of its inputs.

  std::vector<Layout> layouts;
  std::string layout_options;  ///< Those that the layouts were settled under.

  [[nodiscard]] std::string encode() const;
  /// Empty if another program wrote the snapshot. Throws an Error (kDamaged).
  [[nodiscard]] static Diary decode(std::string_view bytes);
};

}  // namespace weir::tools
