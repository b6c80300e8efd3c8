#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "operators/base/cell.hpp"
#include "operators/base/mask.hpp"
#include "operators/base/read_ahead.hpp"

namespace weir {

/// The place of a column or mask in a frame.
using Register = std::uint32_t;
inline constexpr Register kNoRegister = ~Register{0};

/// Where a row of a frame comes from. Rows stay in the order of `sequence`.
struct Origin {
  std::uint32_t row;       ///< The input row that caused it, within its chunk.
  std::uint32_t sequence;  ///< Its ancestor's place among the rows that were routed to workers.
};

/// The columns and masks that the kernels work on. Their addresses never change.
class Frame {
 public:
  /// Columns that every frame has.
  static constexpr Register kOrigins = 0;
  static constexpr Register kRootSlots = 1;  ///< The slot of state that has no key.
  static constexpr Register kFixedColumns = 2;

  /// A line longer than needed, so that the same row of every column is not in one cache set.
  struct alignas(64) Storage {
    Cell cells[kFrameRows + 8];
  };

  Frame(std::size_t columns, std::size_t masks) : columns_(columns), masks_(masks) {
    number_origins(kFrameRows);
  }

  /// Null for kNoRegister.
  [[nodiscard]] Cell* column(Register at) noexcept {
    return at == kNoRegister ? nullptr : columns_[at].cells;
  }
  [[nodiscard]] Mask* mask(Register at) noexcept {
    return at == kNoRegister ? nullptr : &masks_[at];
  }

  [[nodiscard]] Origin origin(std::size_t row) const noexcept {
    return std::bit_cast<Origin>(columns_[kOrigins].cells[row]);
  }

  /// Makes each row its own origin.
  void number_origins(std::size_t count) noexcept {
    for (std::uint32_t row = 0; row < count; ++row) {
      columns_[kOrigins].cells[row] = to_cell(Origin{row, row});
    }
  }

  /// Takes away every message of the rows from `row` on.
  void cancel_from(std::size_t row) noexcept {
    for (Mask& mask : masks_) mask.keep_first(row);
  }

  void cancel(std::size_t row) noexcept {
    for (Mask& mask : masks_) mask.reset(row);
  }

  std::size_t rows = 0;
  ReadAhead next_input;

 private:
  std::vector<Storage> columns_;
  std::vector<Mask> masks_;
};

/// Takes the frames that come out of a Runner: one for each that went in, or any number if
/// operators emit several messages.
class FrameSink {
 public:
  virtual ~FrameSink() = default;
  virtual void take(Frame& frame) = 0;
};

}  // namespace weir
