#pragma once

// Finds ids that are in two partitions, without reading the partitions that a run leaves alone.
// The output keeps a hash of each id that each partition has ever held. That list only grows, so a
// run reads it, which takes a few nanoseconds an id, and writes just what is new.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/catalog.hpp"

namespace weir::tools {

class IdIndex {
 public:
  using Hashes = std::vector<std::uint64_t>;

  /// `layer` is the one whose ids it holds.
  explicit IdIndex(const std::string& layer) : layer_("weir.ids/" + layer) {}

  [[nodiscard]] static std::uint64_t hash(std::string_view id) noexcept;
  [[nodiscard]] bool is_in(const CatalogVersion& version) const;

  /// What a partition holds now; once for each that the run reads.
  void add(std::string partition, const Hashes& ids);
  /// Writes what `base` lacks, and add()s each other partition that has ever held one of these ids.
  void update(const CatalogVersion& base, Commit& commit,
              const std::function<Hashes(const std::string& partition)>& read);
  /// After update(), the pairs of partitions that share a hash.
  [[nodiscard]] std::set<std::pair<std::string, std::string>> suspects() const;

 private:
  struct Id {
    std::uint64_t hash;
    std::uint32_t partition;
    bool stored = false;
  };

  void sort_ids();
  void look_through(std::string_view segment, const std::vector<bool>& filter,
                    std::set<std::string>& others);
  void append(Commit& commit, std::size_t number, std::string segment) const;

  std::string layer_;
  std::vector<std::string> partitions_;
  std::vector<Id> ids_;
};

}  // namespace weir::tools
