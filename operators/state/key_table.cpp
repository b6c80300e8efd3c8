#include "operators/state/key_table.hpp"

#include <bit>
#include <utility>

#include "support/pages.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

using Entry = KeyTable::Entry;
using View = KeyTable::View;

/// Enough that a copy's range and the run after it cannot wrap round into that range.
constexpr std::size_t kLeastBuckets = 64;
/// So the load rises by at most 1/32 while the table grows.
constexpr std::size_t kBucketsCopiedPerInsert = 32;

constexpr std::size_t kInsertsPerDiscard = 256;

/// While the table is in cache its cost is mispredicted collisions, so it is kept sparse.
std::size_t most_keys(std::size_t buckets) {
  constexpr std::size_t kCachedBuckets = 1 << 15;
  return buckets <= kCachedBuckets ? buckets / 8 : buckets / 2;
}

void place(const View& table, Entry entry) {
  std::size_t at = table.home(entry.word);
  while (table.entries[at].slot != nullptr) at = (at + 1) & table.mask;
  table.entries[at] = entry;
}

void remove(const View& table, Entry entry) {
  std::size_t hole = table.home(entry.word);
  while (table.entries[hole].slot != entry.slot) hole = (hole + 1) & table.mask;
  for (std::size_t at = (hole + 1) & table.mask; table.entries[at].slot != nullptr;
       at = (at + 1) & table.mask) {
    const std::size_t from_home = (at - table.home(table.entries[at].word)) & table.mask;
    if (from_home >= ((at - hole) & table.mask)) {
      table.entries[std::exchange(hole, at)] = table.entries[at];
    }
  }
  table.entries[hole] = {};
}

}  // namespace

KeyTable::KeyTable(Store& store, std::size_t keys) : store_(store) {
  std::size_t buckets = kLeastBuckets;
  while (most_keys(buckets) < keys && buckets - 1 <= UINT32_MAX) buckets *= 2;
  current_ = allocate(buckets);
}

View KeyTable::allocate(std::size_t buckets) {
  if (buckets - 1 > UINT32_MAX) {
    throw Error(ErrorCode::kLimit, "one KeyedPipeline holds at most 2^31 keys on one worker");
  }
  return {reinterpret_cast<Entry*>(store_.allocate_zeroed(buckets * sizeof(Entry))), buckets - 1,
          static_cast<unsigned>(32 - std::countr_zero(buckets))};
}

void KeyTable::insert(Entry entry) {
  const std::size_t buckets = current_.mask + 1;
  if (!growing() && size_ >= most_keys(buckets)) larger_ = allocate(2 * buckets);
  place(current_, entry);
  if (is_copied(entry.word)) place(larger_, entry);
  ++size_;
  if (growing()) copy_some();
  if (!spent_.empty() && ++inserts_since_ % kInsertsPerDiscard == 0) discard_some();
}

void KeyTable::erase(Entry entry) noexcept {
  remove(current_, entry);
  if (is_copied(entry.word)) remove(larger_, entry);
  --size_;
}

void KeyTable::copy_some() noexcept {
  // Entries whose home is in [copied_, end) lie there, or in the run that goes on past it.
  const std::size_t end = copied_ + kBucketsCopiedPerInsert;
  for (std::size_t at = copied_;; ++at) {
    const Entry entry = current_.entries[at & current_.mask];
    if (entry.slot == nullptr) {
      if (at >= end) break;
      continue;
    }
    const std::size_t home = current_.home(entry.word);
    if (home >= copied_ && home < end) place(larger_, entry);
  }
  copied_ = end;
  if (copied_ <= current_.mask) return;
  spent_ = std::as_writable_bytes(std::span(current_.entries, current_.mask + 1));
  current_ = std::exchange(larger_, {});
  copied_ = inserts_since_ = 0;
  discard_some();
}

// Unmapping a large array at once takes milliseconds. This ends long before the table grows again.
void KeyTable::discard_some() noexcept {
  const std::size_t at = inserts_since_ / kInsertsPerDiscard * kHugePageBytes;
  if (at + kHugePageBytes < spent_.size()) return discard_pages(&spent_[at], kHugePageBytes);
  store_.free(spent_.data(), spent_.size());
  spent_ = {};
}

}  // namespace weir
