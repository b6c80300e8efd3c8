#pragma once

// What a program's graph says of the order that its rows must come in.

#include <cstddef>
#include <vector>

#include "tests/reference/interpreter/graph.hpp"

namespace reference {

bool keeps_state(const Graph& graph);

/// Whether it is a Latest, or a KeyedPipeline of several inputs with one inside. Those run last.
bool waits(const Node& node);

/// Whether the graph's input `port` feeds i1 of a Latest whose i2 is fed by the input `leader`.
bool follows(const Graph& graph, std::size_t port, std::size_t leader);

struct PortRule {
  enum Scope {
    kPort,
    kKey,
    /// Either: it takes more than this interpreter knows to tell whether two keys are the same.
    kInDoubt,
  };

  Scope scope = kPort;
  /// The inputs of KeyedPipelines that the port reaches through stateless operators.
  std::vector<Endpoint> entries;
  std::vector<std::size_t> key_columns;  ///< Of the port, if several of those share a key.
  bool has_later_pipelines = false;      ///< That depend on the order too.
  std::vector<std::size_t> leaders;
};

/// By port: within what its rows must be in order.
std::vector<PortRule> port_rules(const Graph& graph);

}  // namespace reference
