#pragma once

#include <memory>
#include <span>
#include <vector>

#include "io/read/block.hpp"
#include "io/read/input.hpp"

namespace weir::io {

/// What earlier runs have read, for a run that goes on from them.
class History {
 public:
  virtual ~History() = default;

  /// The layouts that they settled, if this run can use them: one for inputs that are read in turn,
  /// and one each for inputs that are merged. So a later file is read as if it had followed.
  [[nodiscard]] virtual std::span<const Layout> layouts() const = 0;
  /// Is told this run's, after enter(), and again when a later input has settled more.
  virtual void settled(std::vector<Layout> layouts) = 0;

  /// Is given each input that has rows, before any is taken. It moves the input past what was read
  /// before, for which it may open it anew.
  virtual void enter(std::unique_ptr<Input>& input, const Binding& binding) = 0;
};

}  // namespace weir::io
