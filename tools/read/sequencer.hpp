#pragma once

#include "tools/read/block.hpp"

namespace weir::tools {

/// Settles what only the order of one input's rows can. It is shown each parsed block in turn.
class Sequencer {
 public:
  void take(Block& /*block*/) {}
};

}  // namespace weir::tools
