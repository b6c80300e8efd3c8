#pragma once

namespace weir {

/// What a plan does with one input column. None of it depends on the column's kind.
struct ColumnUse {
  bool read = false;      ///< If not, it may hold anything, or be left out as `ColumnView{}`.
  bool key = false;       ///< It reaches a KeyedPipeline unchanged, as a key.
  bool computed = false;  ///< Arithmetic is done on it, so it cannot be text.
};

}  // namespace weir
