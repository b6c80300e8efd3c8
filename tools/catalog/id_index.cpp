#include "tools/catalog/id_index.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <optional>

#include "io/failure.hpp"

namespace weir::tools {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr std::size_t kWordBytes = sizeof(std::uint64_t);
/// A run rewrites the last segment until it is this long.
constexpr std::size_t kSegmentBytes = std::size_t{64} << 10;
constexpr std::size_t kFilterBitsAnId = 64;

void append_word(std::string& segment, std::uint64_t word) {
  segment.resize(segment.size() + kWordBytes);
  std::memcpy(&segment[segment.size() - kWordBytes], &word, kWordBytes);
}

std::string_view take_bytes(std::string_view& segment, std::uint64_t count) {
  if (count > segment.size()) throw io::run_failure("the output's index of ids is damaged");
  const std::string_view bytes = segment.substr(0, count);
  segment.remove_prefix(count);
  return bytes;
}

std::uint64_t take_word(std::string_view& segment) {
  std::uint64_t word = 0;
  std::memcpy(&word, take_bytes(segment, kWordBytes).data(), kWordBytes);
  return word;
}

}  // namespace

// FNV-1a. It is stored, so it must never change.
std::uint64_t IdIndex::hash(std::string_view id) noexcept {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : id) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  return hash;
}

bool IdIndex::is_in(const CatalogVersion& version) const { return version.contains(layer_, "0"); }

void IdIndex::add(std::string partition, const Hashes& ids) {
  for (const std::uint64_t id : ids) {
    ids_.push_back({id, static_cast<std::uint32_t>(partitions_.size())});
  }
  partitions_.push_back(std::move(partition));
}

void IdIndex::update(const CatalogVersion& base, Commit& commit,
                     const std::function<Hashes(const std::string&)>& read) {
  if (ids_.empty()) return;
  sort_ids();
  std::vector<bool> filter(std::bit_ceil(kFilterBitsAnId * ids_.size()));
  for (const Id& id : ids_) filter[id.hash & (filter.size() - 1)] = true;

  std::set<std::string> others;
  std::size_t count = 0;
  std::string last;
  for (; std::optional<std::string> segment = base.get(layer_, std::to_string(count)); ++count) {
    last = std::move(*segment);
    look_through(last, filter, others);
  }
  const bool has_room = count > 0 && last.size() < kSegmentBytes;
  append(commit, has_room ? count - 1 : count, has_room ? last : "");

  for (const std::string& partition : partitions_) others.erase(partition);
  for (const std::string& partition : others) add(partition, read(partition));
  if (!others.empty()) sort_ids();
}

void IdIndex::sort_ids() { std::ranges::sort(ids_, {}, &Id::hash); }

void IdIndex::look_through(std::string_view segment, const std::vector<bool>& filter,
                           std::set<std::string>& others) {
  const std::size_t mask = filter.size() - 1;
  while (!segment.empty()) {
    const std::string_view partition = take_bytes(segment, take_word(segment));
    for (std::uint64_t left = take_word(segment); left > 0; --left) {
      const std::uint64_t stored = take_word(segment);
      if (!filter[stored & mask]) continue;
      for (Id& id : std::ranges::equal_range(ids_, stored, {}, &Id::hash)) {
        if (partitions_[id.partition] == partition) {
          id.stored = true;
        } else {
          others.emplace(partition);
        }
      }
    }
  }
}

// In the order of names and hashes, so that the bytes do not depend on which partitions were read.
void IdIndex::append(Commit& commit, std::size_t number, std::string segment) const {
  std::vector<Hashes> fresh(partitions_.size());
  for (const Id& id : ids_) {
    if (!id.stored) fresh[id.partition].push_back(id.hash);
  }
  std::map<std::string_view, Hashes> by_name;
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    if (!fresh[i].empty()) by_name[partitions_[i]] = std::move(fresh[i]);
  }
  for (const auto& [name, hashes] : by_name) {
    if (segment.size() >= kSegmentBytes) {
      commit.put(layer_, std::to_string(number++), std::exchange(segment, {}));
    }
    append_word(segment, name.size());
    segment += name;
    append_word(segment, hashes.size());
    for (const std::uint64_t id : hashes) append_word(segment, id);
  }
  if (!by_name.empty()) commit.put(layer_, std::to_string(number), segment);
}

std::set<std::pair<std::string, std::string>> IdIndex::suspects() const {
  // Among ids of one hash there may be several that differ, such as 7 and "7". Of any more, two
  // near each other are the same.
  constexpr std::size_t kReach = 3;
  std::set<std::pair<std::string, std::string>> pairs;
  for (std::size_t i = 0; i < ids_.size(); ++i) {
    const std::size_t end = std::min(i + 1 + kReach, ids_.size());
    for (std::size_t j = i + 1; j < end && ids_[j].hash == ids_[i].hash; ++j) {
      if (ids_[i].partition == ids_[j].partition) continue;
      pairs.insert(std::minmax(partitions_[ids_[i].partition], partitions_[ids_[j].partition]));
    }
  }
  return pairs;
}

}  // namespace weir::tools
