#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "tests/reference/interpreter/graph.hpp"
#include "tests/reference/interpreter/instance.hpp"
#include "tests/reference/json.hpp"
#include "tests/reference/trace.hpp"

namespace reference {

/// Runs a valid program as its specification reads: one message at a time, with objects for each
/// key. It shares no code with the library, which the tests hold against it.
class Interpreter {
 public:
  explicit Interpreter(const Json& program, Order order = Order::kPerKey,
                       std::optional<Time> lateness = {});
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;

  /// One call. If it throws Unspecified, trace() is that of the rows before, and the run is over.
  void push(const InputRow& row);

  const Trace& trace() const { return trace_; }
  const Graph& graph() const { return graph_; }
  /// If so, Order::kArrival is to be refused.
  bool needs_ordered_time() const;

 private:
  static constexpr Time kNever = std::numeric_limits<Time>::min();

  void take_row(const InputRow& row);
  bool lacks_key(const InputRow& row) const;
  /// What the row must not be earlier than: the last time of its port or key.
  std::optional<Time> last_time(const InputRow& row) const;
  void advance(Time time);
  void finish();
  void report(const Collected& outputs);

  Time highest_ = kNever;
  Time advanced_to_ = kNever;
  Graph graph_;
  Order order_;
  std::optional<Time> lateness_;
  Instance instance_;
  /// For each port, the input of the KeyedPipeline by whose keys rows are late, if any.
  std::vector<std::optional<Endpoint>> keyed_by_;
  std::map<std::size_t, Time> last_times_;  // By port.
  std::size_t rows_ = 0;
  Trace trace_;
};

}  // namespace reference
