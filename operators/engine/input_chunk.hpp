#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "operators/base/cell.hpp"
#include "operators/exec/chunk.hpp"

namespace weir {

/// A chunk, with what the Ingress knows of its rows.
struct InputChunk : Chunk {
  /// The number that the caller knows a row by.
  [[nodiscard]] std::uint64_t number(std::size_t row) const noexcept {
    return numbers != nullptr ? numbers[row] : first_row + row;
  }
  [[nodiscard]] std::optional<std::uint64_t> failed_row() const noexcept {
    if (!failed() || faults.failed_row >= rows) return std::nullopt;
    return number(faults.failed_row);
  }

  /// One for each row, if they waited and so are not consecutive.
  const std::uint64_t* numbers = nullptr;
  Time clock = kEarliest;  ///< See Store::clock().
};

}  // namespace weir
