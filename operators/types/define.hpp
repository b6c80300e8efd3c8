#pragma once

// What the files of this folder share. Each lists its operators in one function.

#include <functional>
#include <vector>

#include "operators/lowering/lowering.hpp"
#include "operators/machine/actor.hpp"
#include "operators/program/operator_type.hpp"
#include "operators/program/settings.hpp"
#include "operators/windows/windows.hpp"

namespace weir {

void define_routing(TypeList& types);
void define_arithmetic(TypeList& types);
void define_tests(TypeList& types);
void define_aggregates(TypeList& types);
void define_time_aggregates(TypeList& types);
void define_timing(TypeList& types);
void define_expression(TypeList& types);
void define_lookups(TypeList& types);
void define_composites(TypeList& types);
void define_fused(TypeList& types);

inline constexpr PortType kN = PortType::kNumber;
inline constexpr PortType kB = PortType::kBoolean;
inline constexpr PortType kV = PortType::kVectorNumber;

using Lower = std::function<Streams(Lowering&, Inputs)>;
/// From the inputs' numbers, a column.
using Formula = std::function<ValueId(Lowering&, const std::vector<ValueId>&)>;

/// An operator with no state that emits for every row.
Operator mapping(std::vector<PortType> inputs, std::vector<PortType> outputs, Lower lower);
/// The same, for one scalar output.
Operator mapping(std::vector<PortType> inputs, PortType output, Formula formula);
/// Passes on its first input in the rows where `condition` is true.
Operator filter(std::size_t inputs, Formula condition);

/// An operator from a number to a number, whose node is `add(lowering, input, number)`. It is
/// `total` if it emits from its first input on.
Operator aggregating(bool total, std::function<Computed(Lowering&, const Stream&, ValueId)> add);

std::vector<ValueId> numbers_of(Lowering& lowering, Inputs inputs);
/// Combines columns from left to right.
ValueId fold(Lowering& lowering, Math function, const std::vector<ValueId>& columns);

/// For an actor from numbers to a number, whose inputs either all hold messages or none.
ActorPlan numeric_actor(Lowering& lowering, Inputs inputs, Operation operation, bool holds);

FieldSpec ports_field(std::int64_t least);

}  // namespace weir
