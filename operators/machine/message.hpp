#pragma once

// A message outside a frame is a run of cells: its time, its tag, its values and, for a vector,
// one bit for each value that is missing.

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "operators/base/frame.hpp"
#include "operators/plan/plan.hpp"
#include "operators/state/store.hpp"
#include "operators/stored/record.hpp"

namespace weir {

inline constexpr std::size_t kTimeCell = 0;
inline constexpr std::size_t kTagCell = 1;
inline constexpr std::size_t kValueCell = 2;

inline constexpr std::size_t kScalarCells = 3;

inline Time time_of(const Cell* message) noexcept { return int_of(message[kTimeCell]); }
inline std::int64_t tag_of(const Cell* message) noexcept { return int_of(message[kTagCell]); }

struct MessageShape {
  MessageShape() = default;
  MessageShape(const Stream& stream, bool is_vector);

  [[nodiscard]] bool is_missing(const Cell* message, std::size_t value) const noexcept {
    return cells > kValueCell + width &&
           ((bits_of(message[kValueCell + width + value / 64]) >> (value % 64)) & 1) != 0;
  }

  /// Most messages are three cells, for which a call to memcpy costs more than the copy.
  void copy(const Cell* from, Cell* to) const noexcept {
    to[kTimeCell] = from[kTimeCell];
    to[kTagCell] = from[kTagCell];
    to[kValueCell] = from[kValueCell];
    if (cells > kValueCell + 1) std::copy(from + kValueCell + 1, from + cells, to + kValueCell + 1);
  }

  /// For a message that state will keep, and when it lets go of it.
  void keep_text(Cell* message, Store& store) const {
    for (const std::size_t at : texts) message[at] = store.keep_text(message[at]);
  }
  void drop_text(const Cell* message, Store& store) const noexcept {
    for (const std::size_t at : texts) store.drop_text(message[at]);
  }

  // The stored form of its values, without the time and the tag.
  static std::vector<Field> fields(const Stream& stream, bool is_vector);
  void save(const Cell* message, RecordWriter& out) const;
  /// Its text is kept in `store`.
  void load(Cell* message, RecordReader& in, Store& store) const;

  /// Whether it is three cells, and owns no text.
  [[nodiscard]] bool is_plain() const noexcept { return cells == kScalarCells && texts.empty(); }

  std::size_t width = 1;
  std::size_t cells = kValueCell + 1;
  std::vector<std::size_t> texts;  ///< The cells that are text.
};

/// The sources of all the stream's columns.
Sources sources_of(const Stream& stream);

/// Moves messages between that form and a stream's place in a frame.
class StreamAccess {
 public:
  StreamAccess(const Stream& stream, bool is_vector, const Plan& plan, Frame& frame);

  [[nodiscard]] const MessageShape& shape() const noexcept { return shape_; }
  [[nodiscard]] const Mask& mask() const noexcept { return *mask_; }

  void read(std::size_t row, Cell* message) const noexcept {
    read_scalar(row, message);
    if (shape_.cells > kValueCell + 1) read_vector(row, message);
  }

  /// The row's bits must be clear.
  void write(const Cell* message, std::size_t row) const noexcept {
    write_scalar(message[kTimeCell], message[kTagCell], message[kValueCell], row);
    if (shape_.cells > kValueCell + 1) write_vector(message, row);
  }

  void read_scalar(std::size_t row, Cell* message) const noexcept {
    message[kTimeCell] = time_[row];
    message[kTagCell] = tag_[row];
    message[kValueCell] = first_[row];
  }

  void write_scalar(Cell time, Cell tag, Cell value, std::size_t row) const noexcept {
    mask_->set(row);
    time_[row] = time;
    tag_[row] = tag;
    first_[row] = value;
  }

  /// For a frame of one row: clear(), then write().
  void put(const Cell* message) const noexcept {
    if (shape_.cells > kValueCell + 1) {
      clear(1);
      write_vector(message, 0);
    }
    mask_->words[0] = 1;
    time_[0] = message[kTimeCell];
    first_[0] = message[kValueCell];
  }

  /// Takes away the messages of a frame of `rows`.
  void clear(std::size_t rows) const noexcept {
    for (Mask* mask : masks_) Mask::for_words(rows, [&](std::size_t w) { mask->words[w] = 0; });
  }

 private:
  struct Column {
    Cell* cells;
    Mask* present;
  };
  /// Stands in for values that the plan does not have, so that nothing here tests for null.
  struct Spare {
    Frame::Storage column{};
    Mask mask;
  };

  void read_vector(std::size_t row, Cell* message) const noexcept;
  void write_vector(const Cell* message, std::size_t row) const noexcept;

  MessageShape shape_;
  std::shared_ptr<Spare> spare_;
  Mask* mask_;
  Cell* time_;
  Cell* tag_;
  Cell* first_ = nullptr;
  std::vector<Column> columns_;
  std::vector<Mask*> masks_;
};

/// A ring of messages, in a block that follows its use. All zeros is an empty one.
struct MessageRing {
  Cell* cells;
  std::uint32_t capacity;
  std::uint32_t head;
  std::uint32_t size;
  // For trim(): the low bits of the size that it last saw, and how often it has seen no growth.
  std::uint16_t last_size;
  std::uint16_t calm_pushes;

  [[nodiscard]] Cell* at(std::size_t index, std::size_t stride) const noexcept {
    const std::size_t place = head + index;
    return cells + (place >= capacity ? place - capacity : place) * stride;
  }
  Cell* push(std::size_t stride, Store& store) {
    if (size == capacity) [[unlikely]] {
      grow(stride, store);
    }
    return at(size++, stride);
  }
  void pop() noexcept {
    assert(size != 0);
    // An empty ring starts over, so that a short queue stays in one cache line.
    head = --size == 0 || head + 1 == capacity ? 0 : head + 1;
  }
  void free(std::size_t stride, Store& store) const noexcept {
    store.free(cells, capacity * stride * sizeof(Cell));
  }

  /// Whether trim() must be called before each push.
  [[nodiscard]] bool is_roomy() const noexcept { return capacity > 64 && size < capacity / 4; }
  /// Gives back what a burst made it take, once a few messages have come and gone while it was
  /// nearly empty. A ring that empties and fills again by turns keeps its block.
  void trim(std::size_t stride, Store& store);

 private:
  void grow(std::size_t stride, Store& store) { move(std::max(2U, 2 * capacity), stride, store); }
  void move(std::size_t room, std::size_t stride, Store& store);
};

}  // namespace weir
