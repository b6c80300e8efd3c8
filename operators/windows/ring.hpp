#pragma once

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "operators/base/prefetch.hpp"
#include "operators/exec/runner.hpp"
#include "operators/lowering/lowering.hpp"
#include "operators/stored/record.hpp"

namespace weir {

/// The last `size` cells of one key. A short window lies in the slot. A long one lies in a block
/// that grows as it fills, so that keys with few rows stay small.
class Ring {
 public:
  struct Cursor {
    std::uint32_t next = 0;
    std::uint32_t count = 0;
  };

  /// Declares the ring's two states, which must be a node's first.
  static std::vector<StateId> states(Lowering& lowering, std::size_t size) {
    if (size > UINT32_MAX) lowering.fail("a window holds at most 4294967295 values");
    return {lowering.state<Cursor>(),
            size <= kLongestInSlot ? lowering.state(0.0, size) : lowering.state<Cell*>(nullptr)};
  }

  /// It has `width` cells for each of the node's parameter "rows".
  explicit Ring(Binding& binding, std::size_t width = 1)
      : cursor_(binding.state<Cursor>(0)),
        offset_(binding.state<Cell>(1).offset),
        size_(static_cast<std::uint32_t>(width * binding.parameter<std::size_t>("rows"))),
        store_(&binding.store()) {}

  [[nodiscard]] std::uint32_t size() const noexcept { return size_; }
  [[nodiscard]] Store& store() const noexcept { return *store_; }
  [[nodiscard]] Cursor& cursor(Slot slot) const noexcept { return cursor_(slot); }
  [[nodiscard]] bool full(Slot slot) const noexcept { return cursor_(slot).count == size_; }
  [[nodiscard]] Cell* cells(Slot slot) const noexcept {
    return size_ <= kLongestInSlot ? InSlot<Cell>{offset_}.array(slot) : block(slot);
  }

  // These three need a full ring.
  [[nodiscard]] Cell* oldest(Slot slot) const noexcept { return cells(slot) + cursor_(slot).next; }
  /// Makes the oldest cell the newest.
  void turn(Slot slot) const noexcept {
    assert(full(slot));
    const std::uint32_t next = cursor_(slot).next + 1;
    cursor_(slot).next = next == size_ ? 0 : next;
  }
  /// Puts `x` in the place of the oldest cell, and returns that.
  Cell replace(Slot slot, Cell x) const noexcept {
    Cell* cell = oldest(slot);
    turn(slot);
    return std::exchange(*cell, x);
  }

  void prefetch(Slot slot) const noexcept {
    const auto [next, count] = cursor_(slot);
    prefetch_line(cells(slot) + (count == size_ ? next : count));
  }

  /// Adds a cell to a ring that is not full.
  void append(Slot slot, Cell x) const {
    const std::uint32_t count = cursor_(slot).count;
    assert(count < size_);
    if (size_ > kLongestInSlot && (count == 0 || count == room_for(count))) {
      auto* larger = reinterpret_cast<Cell*>(store_->allocate(room_for(count + 1) * sizeof(Cell)));
      std::copy_n(block(slot), count, larger);
      release(slot);
      block(slot) = larger;
    }
    cells(slot)[count] = x;
    cursor_(slot).count = count + 1;
  }

  void release(Slot slot) const noexcept {
    if (size_ <= kLongestInSlot) return;
    store_->free(block(slot), room_for(cursor_(slot).count) * sizeof(Cell));
  }

  /// Writes a list, oldest first, of items that are `width` cells each.
  void save(Slot slot, RecordWriter& out, std::size_t width = 1) const {
    const auto [next, count] = cursor_(slot);
    out.count(count / width);
    if (count == 0) return;
    out.cells({cells(slot) + next, count - next});
    out.cells({cells(slot), next});
  }

  /// Calls `add` with each cell of such a list.
  template <class Add>
  void replay(RecordReader& in, Add add, std::size_t width = 1) const {
    for (std::size_t left = width * in.length(size_ / width); left > 0; --left) add(in.cell());
  }

  /// Moves the oldest cell of a full ring, which must be its first, to `place`.
  void turn_to(Slot slot, std::uint32_t place) const noexcept {
    assert(full(slot) && cursor_(slot).next == 0 && place < size_);
    std::rotate(cells(slot), cells(slot) + (size_ - place), cells(slot) + size_);
    cursor_(slot).next = place;
  }

 private:
  static constexpr std::size_t kLongestInSlot = 256;

  static std::size_t room_for(std::size_t count) noexcept {
    return std::bit_ceil(std::max<std::size_t>(count, 8));
  }
  [[nodiscard]] Cell*& block(Slot slot) const noexcept { return InSlot<Cell*>{offset_}(slot); }

  InSlot<Cursor> cursor_;
  std::size_t offset_;
  std::uint32_t size_;
  Store* store_;
};

}  // namespace weir
