#include "bindings/python/hashes.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "bindings/python/adapters.hpp"
#include "weir/error.hpp"

namespace weir::python {
namespace {

/// Adds a cell to the hash of those before it.
std::uint64_t hash_cell(const Block& block, std::size_t row, std::uint64_t seed) noexcept {
  if (block.kind == Kind::kText) {
    return XXH3_64bits_withSeed(block.texts[row].data(), block.texts[row].size(), seed);
  }
  std::int64_t bits = 0;
  if (block.kind == Kind::kInt64) {
    bits = block.integers[row];
  } else {
    const double number = block.numbers[row];
    const bool is_whole = std::abs(number) < 0x1p63 && number == std::trunc(number);
    bits = is_whole ? static_cast<std::int64_t>(number) : std::bit_cast<std::int64_t>(number);
  }
  return XXH3_64bits_withSeed(&bits, sizeof bits, seed);
}

/// Of the rows from `first`.
void hash_block(const Columns& columns, std::size_t first, std::span<std::uint64_t> hashes) {
  std::ranges::fill(hashes, 0);
  for (Source* column : columns) {
    for (std::uint64_t& hash : hashes) ++hash;  // A missing cell counts too.
    if (column == nullptr) continue;
    const Block block = column->load(first, hashes.size());
    for (std::size_t i = 0; i < hashes.size(); ++i) {
      if (block.has(i)) hashes[i] = hash_cell(block, i, hashes[i]);
    }
  }
}

}  // namespace

Array hash_rows(const Columns& columns, std::span<const std::int64_t> rows) {
  for (const Source* column : columns) {
    if (column != nullptr) check_rows(*column, rows);
  }
  Array hashes;
  const std::span<std::uint64_t> all = hashes.extend<std::uint64_t>(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) hash_block(columns, rows[i], all.subspan(i, 1));
  return hashes;
}

bool keys_are_in_order(const Columns& key, std::span<const Time> times) {
  const auto fits = [&](const Source* column) {
    return column == nullptr || column->size() == times.size();
  };
  if (!std::ranges::all_of(key, fits)) {
    throw Error(ErrorCode::kUsage, "each column needs as many rows as there are times");
  }
  std::unordered_map<std::uint64_t, Time> last_times;
  auto last = last_times.end();  // The previous row's key, which in a grouped table is the next's.
  std::vector<std::uint64_t> hashes;
  for (std::size_t first = 0; first < times.size(); first += kBlockRows) {
    hashes.resize(std::min(kBlockRows, times.size() - first));
    hash_block(key, first, hashes);
    for (std::size_t i = 0; i < hashes.size(); ++i) {
      const Time time = times[first + i];
      if (last == last_times.end() || last->first != hashes[i]) {
        last = last_times.try_emplace(hashes[i], time).first;
      }
      if (time < std::exchange(last->second, time)) return false;
    }
  }
  return true;
}

}  // namespace weir::python
