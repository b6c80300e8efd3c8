#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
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
  explicit Interpreter(const Json& program, Order order = Order::kPerKey);
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;

  /// One step. If it throws Unspecified, trace() is that of the rows before, and the run is over.
  void push(const InputRow& row);

  const Trace& trace() const { return trace_; }
  const Graph& graph() const { return graph_; }
  /// If so, Order::kArrival is to be refused.
  bool needs_ordered_time() const;

 private:
  bool lacks_key(const InputRow& row) const;
  /// Whether the row is in order. If it is, it is now the last of its port or key.
  bool admit(const InputRow& row);
  bool advance(std::size_t port, const Cells& key, Time time);

  Graph graph_;
  Order order_;
  Instance instance_;
  /// For each port, the KeyedPipeline by whose keys rows are late, if any.
  std::vector<std::optional<std::size_t>> keyed_by_;
  /// By port and key; the key is empty where the port is judged as a whole.
  std::map<std::pair<std::size_t, Cells>, Time> last_times_;
  std::size_t rows_ = 0;
  Trace trace_;
};

}  // namespace reference
