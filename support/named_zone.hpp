#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// A time zone of the system's database. Past the changes that its file lists, it follows the rule
/// at the file's end. Times are seconds since 1970, in UTC or on the local clock.
///
/// Copies are cheap, and any number of threads may share one.
class NamedZone {
 public:
  /// When the local clock showed some time.
  struct Instants {
    std::int64_t first;
    std::int64_t last;  ///< After `first` only if the clocks went back over that time.
    bool skipped;       ///< The clocks went forward over it; both instants are of that change.
  };

  /// The instants in [begin, end).
  struct Period {
    std::int64_t begin;
    std::int64_t end;
  };

  /// The database's folder: $TZDIR, or else /usr/share/zoneinfo.
  [[nodiscard]] static std::string system_folder();
  /// Every zone's name, in order.
  [[nodiscard]] static std::vector<std::string> names(const std::string& folder = system_folder());
  /// The zone of this name, in any case of letters.
  [[nodiscard]] static std::optional<NamedZone> find(std::string_view name,
                                                     const std::string& folder = system_folder());

  /// What to add to `utc` to get the local clock.
  [[nodiscard]] std::int64_t offset_at(std::int64_t utc) const;
  [[nodiscard]] Instants instants_of(std::int64_t local) const;
  /// A period around `utc` in which the offset does not change. It need not be the longest.
  [[nodiscard]] Period steady_around(std::int64_t utc) const;

 private:
  struct Rules;

  explicit NamedZone(std::shared_ptr<const Rules> rules) noexcept : rules_(std::move(rules)) {}

  std::shared_ptr<const Rules> rules_;
};

}  // namespace weir
