#pragma once

// The operators. Each is a closure that holds its own state, and its Node by reference.

#include <functional>
#include <vector>

#include "tests/reference/interpreter/instance.hpp"

namespace reference {

/// One message from each input, at one time.
struct Row {
  Time time = 0;
  std::uint64_t tag = 0;
  std::vector<Cells> inputs;

  /// For an input that carries numbers or booleans.
  double number(std::size_t input = 0) const { return to_number(inputs[input].at(0)); }
  std::vector<double> numbers() const;
};

/// Sends what a row causes.
class Emitter {
 public:
  Emitter(const Row& row, const Send& send) : row_(row), send_(send) {}

  void operator()(double value) const { at(row_.time, {value}); }
  void operator()(const Cells& value, std::size_t port = 0) const {
    send_(port, {row_.time, row_.tag, value});
  }
  void at(Time time, const Cells& value) const { send_(0, {time, row_.tag, value}); }

 private:
  const Row& row_;
  const Send& send_;
};

/// Most operators only ever see whole rows.
using RowBehaviour = std::function<void(const Row&, const Emitter&)>;

/// A freshly loaded operator of any type.
Behaviour make_behaviour(const Node& node);

// The families. Each gives an empty function for a type that is not its own.
RowBehaviour make_stateless(const Node& node);
RowBehaviour make_stateful(const Node& node);
RowBehaviour make_timed(const Node& node);
RowBehaviour make_fused(const Node& node);
RowBehaviour make_formula(const Node& node);
RowBehaviour make_composite(const Node& node);

bool is_stateless_expression(const Node& node);

}  // namespace reference
