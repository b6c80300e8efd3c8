#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "tools/read/block.hpp"
#include "tools/read/input.hpp"
#include "tools/state/diary.hpp"

namespace weir::tools {

/// The last time of each key in one version, or of each port where the program orders that. The
/// keys are read only once a row needs them.
class StoredTimes;

/// Those of version `base`, or of `restored` if that has been removed. Null if they are in another
/// unit than the layout's.
[[nodiscard]] std::shared_ptr<const StoredTimes> find_times(const std::string& catalog,
                                                            std::uint64_t base,
                                                            std::uint64_t restored,
                                                            const Layout& layout);

/// The times of an input's first rows.
struct FirstTimes {
  Time first = INT64_MIN;
  Time highest = INT64_MIN;
};

/// Of the rows that are yet to be taken.
[[nodiscard]] FirstTimes first_times(const Input& input, const Binding& binding);

/// Whether they begin at the latest time so far and pass it, as where a feed was cut within it.
[[nodiscard]] bool goes_on_from_latest(FirstTimes times, const Diary& diary);

/// An input of an earlier delivery that began at the same time, so that this may be a copy; or
/// null.
[[nodiscard]] const InputRead* find_original(const InputRead& input, const Diary& diary);

/// Judges one input's rows. A row at its key's very time passes, as a feed may be cut within equal
/// times, unless the input is to be skipped or has an `original`.
[[nodiscard]] std::shared_ptr<const Overlap> make_overlap(std::shared_ptr<const StoredTimes> times,
                                                          const Diary& diary, bool skips,
                                                          const InputRead* original);

}  // namespace weir::tools
