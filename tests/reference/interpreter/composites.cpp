// Operators that hold a graph or bytecode of their own.

#include <map>
#include <utility>

#include "tests/reference/interpreter/bytecode.hpp"
#include "tests/reference/interpreter/operators.hpp"

namespace reference {
namespace {

/// Follows a stream of segment keys.
class Segments {
 public:
  /// Whether a row with this key closes a segment. NaN always does, once there is one.
  bool closes(double key) {
    const std::optional<double> last = std::exchange(last_, key);
    return last && *last != key;
  }

 private:
  std::optional<double> last_;
};

RowBehaviour fused_expression(const Json& fields) {
  Machine machine(fields["bytecode"], fields["constants"], fields["coefficients"]);
  return [machine](const Row& row, const Emitter& emit) mutable {
    Cells inputs;  // One vector, or a number from each port.
    for (const Cells& input : row.inputs) inputs.insert(inputs.end(), input.begin(), input.end());
    if (!machine.can_read(inputs)) return;
    const Machine::Result result = machine.run(inputs);
    if (!result.suppressed) emit(result.outputs);
  };
}

class BurstAggregate {
 public:
  explicit BurstAggregate(const Json& fields)
      : key_columns_(fields["keyColumns"].counts()),
        segment_key_(fields["segBytecode"], fields["segConstants"]),
        fresh_(fields["aggBytecode"], fields["aggConstants"]),
        aggregates_(fresh_) {}

  void operator()(const Row& row, const Emitter& emit) {
    const Cells& x = row.inputs[0];
    if (segment_key_.code().empty()) return;
    if (!segment_key_.can_read(x) || !aggregates_.can_read(x)) return;
    if (segments_.closes(to_number(segment_key_.run(x).outputs.at(0)))) {
      emit(held_);
      aggregates_ = fresh_;
    }
    held_.clear();
    for (const std::size_t column : key_columns_) held_.push_back(x.at(column));
    for (const Cell& aggregate : aggregates_.run(x).outputs) held_.push_back(aggregate);
  }

 private:
  std::vector<std::size_t> key_columns_;
  Machine segment_key_;
  Machine fresh_;
  Machine aggregates_;
  Segments segments_;
  Cells held_;
};

class Pipeline {
 public:
  explicit Pipeline(const Node& node)
      : node_(node),
        segment_key_(node.fields["segmentBytecode"], node.fields["segmentConstants"]),
        instance_(*node.inner) {}

  void operator()(const Row& row, const Emitter& emit) {
    if (!segment_key_.can_read(row.inputs[0])) return;
    if (segments_.closes(segment_key(row))) {
      for (const auto& [port, value] : held_) emit(value, port);
      held_.clear();
      instance_ = Instance(*node_.inner);
    }
    for (std::size_t port = 0; port < node_.data_inputs; ++port) {
      instance_.give(port, row.time, row.inputs[port]);
    }
    const std::vector<std::vector<Message>> outputs = instance_.step();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].empty()) held_[node_.inner->mapped_to[i]] = outputs[i].back().value;
    }
  }

 private:
  double segment_key(const Row& row) {
    if (node_.controls > 0) return row.number(node_.data_inputs);
    return to_number(segment_key_.run(row.inputs[0]).outputs.at(0));
  }

  const Node& node_;
  Machine segment_key_;
  Instance instance_;
  Segments segments_;
  std::map<std::size_t, Cells> held_;
};

RowBehaviour trigger_set(const Graph& inner) {
  return [&inner, instance = Instance(inner)](const Row& row, const Emitter& emit) mutable {
    instance.give(0, row.time, row.inputs[0]);
    const std::vector<Message> fired = instance.step().at(0);
    if (fired.empty()) return;
    emit.at(fired.front().time, fired.front().value);
    instance = Instance(inner);
  };
}

}  // namespace

RowBehaviour make_fused(const Node& node) {
  if (node.is({"FusedExpression", "FusedExpressionVector"})) return fused_expression(node.fields);
  if (node.type == "BurstAggregate") return BurstAggregate(node.fields);
  return {};
}

RowBehaviour make_composite(const Node& node) {
  if (node.type == "Pipeline") return Pipeline(node);
  if (node.type == "TriggerSet") return trigger_set(*node.inner);
  return {};
}

}  // namespace reference
