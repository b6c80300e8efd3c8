#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>

#include "operators/base/frame.hpp"

namespace weir {

class KeyRecords;
class RecordReader;
class RecordWriter;

/// The earliest start and end of a slot's open bars, and how many there are.
struct OpenBars {
  Time start = kLatest;
  Time end = kLatest;
  bool any = false;
  std::size_t count = any ? 1 : 0;

  void add(const OpenBars& other) noexcept {
    *this = {std::min(start, other.start), std::min(end, other.end), any || other.any,
             count + other.count};
  }
};

/// One step of a plan, bound to one thread's frame and state.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Handles the frame's first `rows`. It may fail only by throwing RowFailure.
  virtual void run(std::size_t rows) = 0;
  /// Frees what its state in `slot` holds outside the slot.
  virtual void release(Slot /*slot*/) noexcept {}
  [[nodiscard]] virtual OpenBars open_bars(Slot /*slot*/) const noexcept { return {}; }

  /// The fields of one of its node's parts that are not plain. load() is given a fresh slot, and
  /// must refuse whatever would make run() unsafe.
  virtual void save(std::size_t /*part*/, Slot /*slot*/, RecordWriter& /*out*/) const {}
  virtual void load(std::size_t /*part*/, Slot /*slot*/, RecordReader& /*in*/) {}
  /// The records of its keys, if they have their own; otherwise null.
  [[nodiscard]] virtual KeyRecords* detached_keys() noexcept { return nullptr; }
};

/// A kernel has finished the rows before `row`, and cannot go on.
struct RowFailure {
  std::size_t row;
  std::exception_ptr cause;
};

/// Calls `step(row)` for each row of `mask` in order, so a key that repeats in the frame sees its
/// own earlier rows.
template <class Step>
[[gnu::always_inline]] inline void for_rows(const Mask& mask, std::size_t rows, Step step) {
  std::size_t row = 0;
  try {
    if (rows == 1) {
      if (mask.words[0] != 0) step(0);
    } else if (mask.all(rows)) {
      for (; row < rows; ++row) step(row);
    } else {
      mask.for_each(rows, [&](std::size_t next) { step(row = next); });
    }
  } catch (...) {
    throw RowFailure{row, std::current_exception()};
  }
}

/// As for_rows(), and leaves in `emitted` the rows for which `step` returns true.
template <class Step>
[[gnu::always_inline]] inline void filter_rows(const Mask& mask, Mask& emitted, std::size_t rows,
                                               Step step) {
  emitted.assign(mask, rows);
  for_rows(mask, rows, [&](std::size_t row) {
    if (!step(row)) emitted.reset(row);
  });
}

/// A T that lies at the same offset in every slot.
template <class T>
struct InSlot {
  std::size_t offset = 0;

  T& operator()(Slot slot) const noexcept { return *reinterpret_cast<T*>(slot + offset); }
  /// The array of which this is the first.
  [[nodiscard]] T* array(Slot slot) const noexcept { return reinterpret_cast<T*>(slot + offset); }
};

}  // namespace weir
