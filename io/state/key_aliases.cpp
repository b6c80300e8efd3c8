#include "io/state/key_aliases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <set>

#include "io/files/output_file.hpp"
#include "io/text/names.hpp"
#include "io/text/numbers.hpp"

namespace weir::io {
namespace {

bool is_number(std::string_view text) {
  double value = 0;
  return parse_number(text, value);
}

}  // namespace

std::vector<MigratedKeys> migrate_keys(const StoredState& stored, std::span<const Layout> layouts) {
  const std::vector<std::vector<std::string>> names = stored.key_names();
  std::map<std::string, std::set<std::string>> listed;  // By column.
  for (const std::vector<std::string>& key : names) {
    for (const std::string& name : key) listed[folded(name)];
  }
  stored.visit_keys([&](const StoredState::Key& key) {
    for (std::size_t i = 0; i < key.values.size(); ++i) {
      const Value& value = key.values[i];
      if (value.kind() != Kind::kText || !is_number(value.text())) continue;
      listed[folded(names[key.pipeline][i])].emplace(value.text());
    }
  });

  std::vector<MigratedKeys> migrated;
  for (const auto& [column, keys] : listed) {
    if (!keys.empty()) migrated.push_back({column, {keys.begin(), keys.end()}});
  }
  // The keys of an inner KeyedPipeline lie within other records.
  if (layouts.empty() || layouts[0].ports.empty()) return migrated;
  for (const ColumnLayout& column : layouts[0].ports[0].columns) {
    if (column.use.key && column.form == Form::kMixed && !listed.contains(folded(column.name))) {
      migrated.push_back({.column = folded(column.name), .lists_others = true});
    }
  }
  return migrated;
}

KeyAliases::KeyAliases(std::vector<MigratedKeys> migrated, const Layout& layout,
                       const PlanSummary& plan, Notes notes)
    : notes_(std::move(notes)) {
  for (MigratedKeys& keys : migrated) {
    Column& column = columns_.emplace_back(
        Column{std::move(keys.column), {keys.keys.begin(), keys.keys.end()}, keys.lists_others});
    for (const KeyAlias& alias : keys.aliases) column.add_alias(alias.written, alias.stored);
  }
  for (std::size_t port = 0; port < layout.ports.size(); ++port) {
    std::vector<Column*>& found = inputs_.emplace_back();
    for (const ColumnLayout& column : layout.ports[port].columns) {
      // A key has the names that its first port gives it.
      const std::vector<std::size_t>& key = plan.key_columns[port];
      const auto place =
          static_cast<std::size_t>(std::ranges::find(key, found.size()) - key.begin());
      const bool has_twin = place < key.size() && key.size() == plan.key_columns[0].size();
      const std::string name =
          folded(has_twin ? layout.ports[0].columns[plan.key_columns[0][place]].name : column.name);
      const auto known = std::ranges::find(columns_, name, &Column::name);
      found.push_back(column.use.key && known != columns_.end() ? &*known : nullptr);
    }
  }
  for (const auto& copies : plan.copies) {
    std::vector<const Column*>& found = outputs_.emplace_back();
    for (const std::optional<InputColumn>& source : copies) {
      found.push_back(source ? inputs_[source->port][source->column] : nullptr);
    }
  }
}

void KeyAliases::Column::claim(std::string_view value) {
  if (lists_others) {
    keys.emplace(value);
  } else {
    keys.erase(keys.find(value));
  }
}

void KeyAliases::Column::add_alias(const std::string& written, const std::string& stored) {
  to_stored.emplace(written, stored);
  to_written.emplace(stored, written);
}

void KeyAliases::apply(RowBlock& block) {
  // Of several spellings in one block, the stored one has the best claim.
  for (const bool claims_others : {false, true}) {
    for (const Stretch& rows : block.stretches) {
      for (std::size_t i = 0; i < inputs_[rows.port].size(); ++i) {
        ColumnRows& cells = block.ports[rows.port].columns[i];
        if (Column* const column = inputs_[rows.port][i];
            column != nullptr && !cells.texts.empty()) {
          apply(*column, cells, rows, claims_others);
        }
      }
    }
  }
}

void KeyAliases::apply(Column& column, ColumnRows& cells, const Stretch& rows, bool claims_others) {
  std::array<char, kNumberBytes> scratch{};
  for (std::string_view& key : std::span(cells.texts).subspan(rows.first, rows.count)) {
    const std::string_view value = canonical(key, scratch.data());
    if (claims_others == (value != key) && column.is_unclaimed(value) && is_number(value)) {
      column.claim(value);
      if (claims_others) {
        notes_(fmt::format("the key {} goes on from the state that was stored for {}", shown(key),
                           shown(value)));
        const std::scoped_lock lock(mutex_);
        column.add_alias(std::string(key), std::string(value));
        column.add_alias(std::string(value), std::string(value) + '\0');
      }
    }
    if (!claims_others) continue;
    if (const auto alias = column.to_stored.find(key); alias != column.to_stored.end()) {
      key = alias->second;
    }
  }
}

std::string KeyAliases::stored(std::size_t port, std::size_t column, std::string_view key) const {
  const Column* const known = inputs_[port][column];
  if (known == nullptr) return std::string(key);
  if (const auto alias = known->to_stored.find(key); alias != known->to_stored.end()) {
    return alias->second;
  }
  std::array<char, kNumberBytes> scratch{};
  const std::string_view value = canonical(key, scratch.data());
  return std::string(known->is_unclaimed(value) ? value : key);
}

std::string_view KeyAliases::written(std::size_t output, std::size_t column,
                                     std::string_view key) const {
  const Column* const known = outputs_[output][column];
  if (known == nullptr) return key;
  const std::shared_lock lock(mutex_);
  const auto alias = known->to_written.find(key);
  return alias != known->to_written.end() ? alias->second : key;
}

std::vector<MigratedKeys> KeyAliases::save() const {
  std::vector<MigratedKeys> migrated;
  for (const Column& column : columns_) {
    if (column.keys.empty() && column.to_stored.empty() && !column.lists_others) continue;
    MigratedKeys& keys = migrated.emplace_back(
        MigratedKeys{column.name, {column.keys.begin(), column.keys.end()}, column.lists_others});
    for (const auto& [written, stored] : column.to_stored)
      keys.aliases.push_back({written, stored});
    std::ranges::sort(keys.keys);
    std::ranges::sort(keys.aliases, {}, &KeyAlias::written);
  }
  return migrated;
}

}  // namespace weir::io
