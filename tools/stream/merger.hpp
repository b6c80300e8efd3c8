#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/read/settle.hpp"
#include "tools/stream/feeder.hpp"

namespace weir::tools {

/// Reads several inputs side by side, each for its own port, and gives their rows in order of
/// time. The next row is always the earliest of the inputs' next rows, and of equals that of the
/// input named first. It holds one block of each.
class Merger {
 public:
  struct File {
    std::string path;
    ReadOptions options;  ///< With a port.
  };

  using Feed = std::function<Feeder::Outcome(std::span<const Piece>)>;
  /// As Ledger::add().
  using Observer = std::function<void(const Block& block, std::size_t rows)>;

  /// Waits for the first row of each, and settles the layout.
  Merger(const std::vector<File>& files, const Consumer& consumer);

  [[nodiscard]] const Layout& layout() const noexcept { return layout_; }
  /// Of the input named first.
  [[nodiscard]] const Binding& binding() const noexcept { return *lanes_[0].block.binding; }
  /// Of all inputs, if they are regular files.
  [[nodiscard]] std::optional<std::uint64_t> total_bytes() const noexcept { return total_bytes_; }

  /// Until the inputs end, or Ctrl-C. Before it waits for an input, it feeds all that it can.
  /// `observer` is told of every block, even if the run ends in an error.
  /// It also stops when `pause` says so, and then returns true. With a History, the rows in hand
  /// go back to their inputs whenever it stops, so that the bookmarks are exact.
  bool run(
      const Feed& feed, const Observer& observer,
      const std::function<bool()>& pause = [] { return false; });

 private:
  struct Lane {
    std::unique_ptr<Input> input;
    std::size_t port = 0;
    Block block;
    bool holds_block = false;
    std::size_t next = 0;  // The block's first row that has not been fed.

    [[nodiscard]] std::span<const Time> waiting() const;
    void refill(const Observer& observer);
    void release(const Observer& observer);
    void put_back(const Observer& observer);
  };

  bool refill(const Observer& observer);
  void interleave();
  void take_back(std::size_t rows_fed);

  std::vector<Lane> lanes_;
  std::vector<Piece> pieces_;
  std::optional<std::uint64_t> total_bytes_;
  Layout layout_;
};

}  // namespace weir::tools
