#pragma once

#include <cstddef>
#include <functional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "io/read/block.hpp"
#include "io/state/input_log.hpp"
#include "weir/inspect.hpp"
#include "weir/stored_state.hpp"

namespace weir::io {

/// Lists the keys that format 1 stored by their value, with these layouts.
[[nodiscard]] std::vector<MigratedKeys> migrate_keys(const StoredState& stored,
                                                     std::span<const Layout> layouts);

/// Carries on the state that format 1 stored under a key's value, 1.5 for 1.50, and so lost its
/// spelling. The first spelling of that value to come takes the state over, and any other is a key
/// of its own. The program is given the stored form, and results are printed as written.
///
/// Thread safety: one thread may use written() while another uses the rest.
class KeyAliases {
 public:
  KeyAliases(std::vector<MigratedKeys> migrated, const Layout& layout, const PlanSummary& plan,
             Notes notes);

  /// Puts the stored form in a block's keys.
  void apply(RowBlock& block);
  /// What apply() would make of a cell.
  [[nodiscard]] std::string stored(std::size_t port, std::size_t column,
                                   std::string_view key) const;
  [[nodiscard]] std::string_view written(std::size_t output, std::size_t column,
                                         std::string_view key) const;

  /// Without the columns that need no more care.
  [[nodiscard]] std::vector<MigratedKeys> save() const;

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Spellings = std::unordered_map<std::string, std::string, TextHash, std::equal_to<>>;

  /// As MigratedKeys.
  struct Column {
    std::string name;
    std::unordered_set<std::string, TextHash, std::equal_to<>> keys;
    bool lists_others;
    Spellings to_stored{};
    Spellings to_written{};

    [[nodiscard]] bool is_unclaimed(std::string_view value) const {
      return keys.contains(value) != lists_others;
    }
    void claim(std::string_view value);
    void add_alias(const std::string& written, const std::string& stored);
  };

  void apply(Column& column, ColumnRows& cells, const Stretch& rows, bool claims_others);

  Notes notes_;
  std::vector<Column> columns_;
  std::vector<std::vector<Column*>> inputs_;         // By port and column; null for most.
  std::vector<std::vector<const Column*>> outputs_;  // By output and column.
  mutable std::shared_mutex mutex_;                  // For Column::to_written.
};

}  // namespace weir::io
