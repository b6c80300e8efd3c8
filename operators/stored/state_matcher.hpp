#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "operators/stored/manifest.hpp"
#include "weir/snapshot.hpp"

namespace weir {

/// Decides which of a snapshot's parts each part of a program goes on from.
class StateMatcher {
 public:
  /// `tick_ns` is the new schema's.
  StateMatcher(Layout stored, std::int64_t tick_ns);

  /// For a part with one owner. Null if it starts afresh.
  [[nodiscard]] const Part* source_of(const Part& part) const;
  /// Whether stored times still mean the same.
  [[nodiscard]] bool keeps_time() const noexcept { return stored_.tick_ns == tick_ns_; }

  /// A line for each operator that starts afresh or is gone. Throws an Error (kChanged) if there
  /// are any, unless that is allowed.
  [[nodiscard]] std::vector<std::string> changes(const Layout& now, OnChange on_change) const;

 private:
  using Name = std::pair<std::string, std::string>;
  struct Found {
    const Part* part;
    const Owner* owner;
  };

  void index(const Parts& parts);
  /// Empty if the state can be kept.
  [[nodiscard]] std::string obstacle(const Part& part, const Owner& owner) const;
  void compare(const Parts& now, const Parts& stored, std::vector<std::string>& lines) const;

  Layout stored_;
  std::int64_t tick_ns_;
  std::map<Name, Found> owners_;
};

/// "operator 'per_key/mean'", with the formula if the state is one's.
std::string name_of(const Owner& owner);

}  // namespace weir
