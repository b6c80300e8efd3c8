#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tests/reference/json.hpp"
#include "tests/reference/trace.hpp"

namespace reference {

/// Messages on one clock come from the same outside row at that row's time. Some ports have none.
using Clock = std::optional<int>;

/// A port of an operator, from 0. Control inputs are numbered after the data inputs.
struct Endpoint {
  std::size_t node = 0;
  std::size_t port = 0;

  bool operator==(const Endpoint&) const = default;
};

struct Connection {
  Endpoint from;
  Endpoint to;
};

struct Graph;

struct Node {
  std::string id;
  std::string type;
  Json fields;
  std::size_t data_inputs = 1;
  std::size_t controls = 0;
  std::size_t outputs = 1;
  std::shared_ptr<Graph> inner;  ///< A composite's own graph.
  std::vector<Clock> input_clocks;
  std::vector<Clock> output_clocks;
  const Time* highest_time = nullptr;  ///< Of the program's input, so far.
  bool by_time = true;                 ///< False if rows are taken as they arrive.
  /// Whether any instance has emitted. Only the tests of the generator's coverage read it.
  mutable bool has_emitted = false;

  std::size_t inputs() const { return data_inputs + controls; }
  bool is(std::initializer_list<std::string_view> types) const;
  /// The field, or the one that stands for it.
  const Json& either(std::string_view name, std::string_view alias) const;
  /// The interpreter knows no schema and parses no formula, so the generator tells it what it needs
  /// in a field that the library ignores: the places of a key's names, the width of Latest's i2, an
  /// Expression's trees.
  const Json& hint() const { return fields["hint"]; }
  /// Whether an advance reaches it.
  bool closes_bars() const;
};

/// One level of a program, with its prototypes expanded.
struct Graph {
  std::vector<Node> nodes;
  std::vector<Connection> connections;
  Endpoint entry;
  /// The ports that are reported, or that the composite around the graph collects.
  std::vector<Endpoint> outputs;
  /// In a Pipeline, the port that each of `outputs` is mapped to.
  std::vector<std::size_t> mapped_to;
  /// The operators that an advance reaches, each before those downstream of it.
  std::vector<std::size_t> bar_closers;

  /// Every operator that messages from `node` can reach; itself only if it is on a cycle.
  std::set<std::size_t> downstream(std::size_t node) const;
  bool has_fan_in(Endpoint input) const;
};

/// Reads a valid program. What it does with any other is not defined.
Graph load_graph(const Json& program, const Time* highest_time, Order order);

}  // namespace reference
