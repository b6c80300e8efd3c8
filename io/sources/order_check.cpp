#include "io/sources/order_check.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

namespace weir::io {
namespace {

/// Whether `later` is more than `span` after `earlier`, for any two times.
bool is_beyond(Time later, Time earlier, Time span) noexcept {
  return __int128{later} - earlier > span;
}

/// It may say no where they are equal.
bool has_key_of_previous(const PortRows& rows, std::size_t row,
                         std::span<const std::size_t> key) noexcept {
  return std::ranges::all_of(key, [&](std::size_t index) {
    const ColumnRows& column = rows.columns[index];
    // Keys are short, so a loop beats the call to memcmp that == makes.
    return !column.texts.empty() && column.present.empty() &&
           std::ranges::equal(column.texts[row], column.texts[row - 1], std::equal_to<>());
  });
}

}  // namespace

OrderCheck::OrderCheck(OrderRule rule)
    : rule_(std::move(rule)),
      clock_(static_cast<std::uint64_t>(rule_.ttl.value_or(0))),
      entries_(1024) {}

bool OrderCheck::admit(const RowBlock& block) {
  bool in_order = true;
  for (Stretch rows : block.stretches) {
    for (std::size_t count = 0; (count = admit(block, rows)) < rows.count; in_order = false) {
      rows = {rows.port, rows.first + count + 1, rows.count - count - 1};
    }
  }
  return in_order;
}

std::size_t OrderCheck::admit(const RowBlock& block, const Stretch& rows) {
  const PortRows& port = block.ports[rows.port];
  const auto key = rule_.keys.empty() ? std::span<const std::size_t>() : rule_.keys[rows.port];
  const bool is_merged = block.passages.size() > 1;
  const std::size_t rank = block.passages.front().start.origin->rank;
  Entry* last = nullptr;
  for (std::size_t i = 0; i < rows.count; ++i) {
    const std::size_t row = rows.first + i;
    const Time time = port.times[row];
    if (rule_.lateness > 0) {
      if (is_beyond(highest_, time, rule_.lateness)) return i;
      highest_ = std::max(highest_, time);
      continue;
    }
    // Files that are grouped by key have long runs of one.
    if (last == nullptr || !has_key_of_previous(port, row, key))
      last = &find(port.hash_key(row, key) | 1);
    if (!admit(*last, time, is_merged ? block.origin_of(port.records[row]).rank : rank)) return i;
  }
  return rows.count;
}

bool OrderCheck::admit(Entry& last, Time time, std::size_t rank) noexcept {
  if (std::pair(time, rank) < std::pair(last.time, last.rank)) return false;
  highest_ = std::max(highest_, time);
  if (rule_.ttl) clock_.see(time, last.key);
  const Time clock = std::max(clock_.now(), time);
  if (has_expired(last, clock) && !is_beyond(time, last.time, *rule_.ttl)) return false;
  last = {last.key, time, rank, clock};
  return true;
}

bool OrderCheck::has_expired(const Entry& last, Time clock) const noexcept {
  return rule_.ttl && is_beyond(clock, last.clock, *rule_.ttl);
}

OrderCheck::Entry& OrderCheck::find(std::uint64_t key) {
  const std::size_t mask = entries_.size() - 1;
  std::size_t index = (key >> 1) & mask;
  while (entries_[index].key != key && entries_[index].key != 0) index = (index + 1) & mask;
  if (entries_[index].key == key) return entries_[index];
  if (2 * (used_ + 1) > entries_.size()) {
    grow();
    return find(key);
  }
  ++used_;
  entries_[index].key = key;
  return entries_[index];
}

// With a ttl the program's memory does not grow with the keys that it has seen, so nor may this.
void OrderCheck::grow() {
  constexpr std::size_t kKeysAlwaysKept = std::size_t{1} << 17;
  std::vector<Entry> kept = std::exchange(entries_, {});
  std::erase_if(kept, [&](const Entry& entry) {
    return entry.key == 0 || (used_ >= kKeysAlwaysKept && has_expired(entry, clock_.now()));
  });
  entries_.resize(std::bit_ceil(std::max<std::size_t>(3 * kept.size(), 1024)));
  used_ = 0;
  for (const Entry& entry : kept) find(entry.key) = entry;
}

}  // namespace weir::io
