#pragma once

// Finds the rows of a new input that the stored state has already seen.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "io/read/block.hpp"
#include "io/sources/screened.hpp"
#include "io/state/input_log.hpp"
#include "io/state/key_aliases.hpp"
#include "weir/inspect.hpp"

namespace weir::io {

/// Keeps RecentRows up to date as a run goes.
class RecentRowTracker {
 public:
  explicit RecentRowTracker(RecentRows recent)
      : recent_(std::move(recent)),
        previous_(recent_.rows.empty() ? INT64_MIN : recent_.rows.back().time) {}

  /// Returns the highest time of the block's rows.
  Time add(const RowBlock& block);
  [[nodiscard]] const RecentRows& recent();

 private:
  RecentRows recent_;
  Time previous_;
  std::size_t last_size_ = 0;  // Of the rows, when the old ones were last dropped.
};

/// A row overlaps if it repeats one that is recent or waits for a lateness, or is not after its
/// key's last time; but at the latest time of all, a row that repeats none is new. It is late if a
/// row that looks it up has already been run.
class OverlapScreen final : public Screen {
 public:
  struct Options {
    std::string catalog;
    std::uint64_t base;      ///< The version to judge by,
    std::uint64_t restored;  ///< or this one if that has been removed.
    bool skips;
    bool resumes;  ///< The recent rows are what unmatched() gave.
    OnLate on_late;
    std::function<bool(const Origin&)> applies_to;
    const KeyAliases* aliases;  ///< May be null.
  };

  /// `deliveries` and `recent` are the base's.
  OverlapScreen(Options options, const Layout& layout, PlanSummary plan,
                std::vector<Delivery> deliveries, const RecentRows& recent);
  ~OverlapScreen() override;

  std::size_t admit(const RowBlock& block, const Stretch& rows) override;
  Reject refuse(const RowBlock& block, const Stretch& row) override;

  /// The base's recent and waiting rows, less those that have been skipped as repeats.
  [[nodiscard]] RecentRows unmatched() const;

 private:
  class StoredTimes;

  [[nodiscard]] bool overlaps(const PortRows& rows, std::size_t port, std::size_t row);

  Options options_;
  std::vector<Delivery> deliveries_;
  Time latest_;
  Time since_;
  bool is_late_ = false;                    // Why the last row was not admitted.
  std::map<RowPrint, std::size_t> recent_;  // How often each has yet to be met.
  std::unique_ptr<StoredTimes> times_;      // Null if they are in another unit.
};

}  // namespace weir::io
