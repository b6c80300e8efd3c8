#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "io/row_block.hpp"

namespace weir::io {

/// How long a call may wait for an input that is silent.
using Patience = std::chrono::milliseconds;
inline constexpr Patience kNoWait{0};
inline constexpr Patience kForever{-1};

/// Gives blocks of rows of one schema. Ordering, merging and screening are sources that wrap
/// others. Each block says where the inputs stand after it.
///
/// Thread safety: one thread at a time.
class Source {
 public:
  enum class Status : std::uint8_t {
    kBlock,    ///< There is a block, though it may have no rows.
    kSilent,   ///< There is none yet. Files are never silent.
    kEnded,    ///< There will be no more.
    kStopped,  ///< It was interrupted, so the inputs may have had more.
  };

  virtual ~Source() = default;

  /// Replaces what `block` holds. An error is thrown once the rows before it have been given, and
  /// ends the source.
  [[nodiscard]] virtual Status next(RowBlock& block, Patience patience) = 0;
};

using SourcePtr = std::unique_ptr<Source>;

}  // namespace weir::io
