#pragma once

#include <cstddef>
#include <memory>

#include "io/source.hpp"

namespace weir::io {

/// Decides which rows may go on. It is shown each row once, in order.
class Screen {
 public:
  virtual ~Screen() = default;

  /// How many of the first of these rows pass. It has not seen those after the one that does not.
  [[nodiscard]] virtual std::size_t admit(const RowBlock& block, const Stretch& rows) = 0;
  /// Why that one is skipped; or it throws, to end the stream there.
  [[nodiscard]] virtual Reject refuse(const RowBlock& block, const Stretch& row) = 0;
};

/// The rows of `source` that `screen` admits. The others join their block's rejected records.
[[nodiscard]] SourcePtr screened(SourcePtr source, std::shared_ptr<Screen> screen);

}  // namespace weir::io
