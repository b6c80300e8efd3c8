#pragma once

#include <vector>

#include "operators/lowering/lowering.hpp"

namespace weir {

struct KeyRequest {
  ValueId mask;
  ValueId time;
  std::vector<StreamColumn> key;
  std::vector<KeyCheck> checks;

  Time ttl = 0;              ///< 0 if keys are kept for ever.
  bool closes_bars = false;  ///< Whether an advance must reach the keys whose bars are due.
  bool has_bars = false;     ///< Whether keys hold bars, even ones that no advance reaches.
  /// The input whose order is all that it checks, if so; its keys are then not counted or reported.
  std::optional<std::size_t> guarded_port;
  std::vector<ValueId> inputs;  ///< See PlanScope.
};

struct FoundKeys {
  ScopeId scope;
  ValueId slots;
  /// If it closes bars: the rows that an advance becomes, one for each key that is due, and there
  /// the key's columns.
  ValueId due = kNone;
  std::vector<ValueId> due_key;
};

/// Opens a scope with a slot for each key, and finds each row's. Late rows lose all their messages.
FoundKeys find_keys(Lowering& lowering, const KeyRequest& request);

}  // namespace weir
