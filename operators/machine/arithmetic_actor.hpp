#pragma once

#include <cstddef>
#include <memory>

#include "operators/machine/subplan.hpp"

namespace weir {

/// Most operators in a cycle are stateless, from one or two numbers to numbers. For those, this
/// calls the nodes' functions on the messages themselves, with no frame. Otherwise it is empty.
ActorPlan::Factory arithmetic_actor(const std::shared_ptr<const Subplan>& subplan,
                                    std::size_t matched);

}  // namespace weir
