#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <stdexcept>
#include <vector>

#include "tests/reference/interpreter/graph.hpp"
#include "tests/reference/trace.hpp"

namespace reference {

/// Thrown where the specification promises no result, or a run-time error.
struct Unspecified : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Message {
  Time time = 0;
  /// The step, of its own graph, that it came from.
  std::uint64_t tag = 0;
  Cells value;
};

using Queue = std::deque<Message>;
using Send = std::function<void(std::size_t port, const Message&)>;

/// An operator with its state. A call handles everything that waits in its inputs' queues.
using Behaviour = std::function<void(std::vector<Queue>&, const Send&)>;

/// A running graph: the program, or one key's or one segment's copy of a composite's graph.
class Instance {
 public:
  explicit Instance(const Graph& graph);

  /// Gives a value to an input of the entry operator, for the next step.
  void give(std::size_t port, Time time, const Cells& value);
  /// Runs one step. Returns the messages of each of the graph's outputs.
  std::vector<std::vector<Message>> step();
  /// Runs one step in which `node` does nothing. Returns what reached its first input.
  Queue step_up_to(std::size_t node);

 private:
  void run(std::size_t node);

  const Graph* graph_;
  std::vector<Behaviour> behaviours_;
  std::vector<std::vector<Queue>> queues_;
  std::uint64_t steps_ = 0;
  std::size_t sent_in_step_ = 0;
  std::vector<std::vector<Message>> collected_;
};

}  // namespace reference
