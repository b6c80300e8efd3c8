#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "io/private_file.hpp"
#include "weir/schema.hpp"

namespace weir::io {

/// A stable sort of byte strings. What does not fit in memory goes to a temporary file in sorted
/// runs, which are merged as they are read.
class ExternalSort {
 public:
  struct Key {
    Time time = 0;
    std::uint32_t rank = 0;

    auto operator<=>(const Key&) const = default;
  };

  struct Item {
    Key key;
    std::string_view bytes;
  };

  /// It takes about so much memory, and at least kLeastReadBytes for each run.
  explicit ExternalSort(std::size_t memory_bytes) : memory_bytes_(memory_bytes) {}

  void add(Key key, std::string_view item);
  /// The items in order, each valid until the next call; nothing at the end. No add() may follow.
  [[nodiscard]] std::optional<Item> next();

 private:
  static constexpr std::size_t kLeastReadBytes = std::size_t{16} << 10;

  /// An item in memory. Offsets rise, which makes the sort stable.
  struct Slot {
    Time time;
    std::uint32_t rank;
    std::uint32_t offset;

    auto operator<=>(const Slot&) const = default;
  };

  /// The part of a run that has not been given.
  struct Run {
    std::uint64_t begin;  // In the file.
    std::uint64_t end;
    Buffer bytes{};        // Read from the file,
    std::size_t used = 0;  // and given up to here.
    Key key{};             // Of the item that is in hand.
    std::string_view item{};
  };

  void write_run();
  void start_reading();
  [[nodiscard]] std::string_view item_at(std::size_t slot) const;
  /// Takes the run's next item in hand, and returns whether it had one.
  bool advance(Run& run);
  void read_at_least(std::size_t count, Run& run);

  std::size_t memory_bytes_;
  Buffer items_;  // Each after its length.
  std::vector<Slot> slots_;

  std::optional<PrivateFile> file_;
  std::vector<Run> runs_;

  bool is_reading_ = false;
  std::size_t given_ = 0;   // Of slots_, if all items are in memory.
  std::vector<Run*> heap_;  // The runs that have an item in hand; the first has the next.
};

}  // namespace weir::io
