#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <utility>

#include "operators/base/mask.hpp"
#include "weir/results.hpp"

namespace weir {

/// What went wrong with a chunk's rows, by their place in it.
struct RowFaults {
  Mask late;
  Mask missing_key;
  std::optional<SkipReason> malformed;  ///< Why every row is skipped, if they are.
  /// The error that ends the run. Rows from `failed_row` on have no results.
  std::exception_ptr error;
  std::size_t failed_row = kFrameRows;

  void fail(std::size_t row, std::exception_ptr cause) noexcept {
    if (error && row > failed_row) return;
    error = std::move(cause);
    failed_row = row;
  }

  void add(const RowFaults& other) noexcept {
    late.add(other.late, kFrameRows);
    missing_key.add(other.missing_key, kFrameRows);
    if (other.malformed) malformed = other.malformed;
    if (other.error) fail(other.failed_row, other.error);
  }
};

/// Up to kFrameRows consecutive input rows of one port, or one advance of time.
struct ChunkHeader {
  std::uint64_t first_row = 0;  ///< Rows accepted before it.
  std::uint16_t rows = 0;       ///< 0 for an advance.
  bool has_faults = false;

  [[nodiscard]] bool is_advance() const noexcept { return rows == 0; }
};

struct Chunk : ChunkHeader {
  /// This means nothing unless `has_faults`, so that a chunk without faults never touches it.
  RowFaults faults;

  void start(const ChunkHeader& header) noexcept {
    static_cast<ChunkHeader&>(*this) = header;
    has_faults = false;
  }

  RowFaults& note() noexcept {
    if (!std::exchange(has_faults, true)) faults = {};
    return faults;
  }

  [[nodiscard]] bool failed() const noexcept { return has_faults && faults.error; }
};

}  // namespace weir
