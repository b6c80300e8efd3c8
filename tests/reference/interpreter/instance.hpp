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

/// The run goes on, and is the same however it is driven, but more than one result is right.
struct LeftOpen : Unspecified {
  using Unspecified::Unspecified;
};

/// Closes the bars that end by `horizon`, at `time`.
struct Advance {
  Time time = 0;
  Time horizon = 0;
};

struct Span {
  Time start = 0;
  Time end = 0;
  bool read = true;  ///< If nothing reads its operator, the library need not keep it.
};

struct Message {
  Time time = 0;
  /// The step, of its own graph, that it came from.
  std::uint64_t tag = 0;
  Cells value;
};

using Queue = std::deque<Message>;
/// The messages of each of a graph's outputs in one step.
using Collected = std::vector<std::vector<Message>>;
using Send = std::function<void(std::size_t port, const Message&)>;

Message take(Queue& queue);

/// An operator with its state. A call handles everything that waits in its inputs' queues.
using Behaviour = std::function<void(std::vector<Queue>&, const Send&)>;

/// A running graph: the program, or one key's or one segment's copy of a composite's graph.
class Instance {
 public:
  explicit Instance(const Graph& graph);

  /// Gives a value to an input of the entry operator, for the next step.
  void give(std::size_t port, Time time, const Cells& value);
  Collected step();
  /// Runs one step in which the operators of `inputs` do nothing. Returns what reached each.
  std::vector<Queue> step_up_to(const std::vector<Endpoint>& inputs);
  /// Runs one step that starts at each operator with bars.
  Collected advance(const Advance& advance);

  std::vector<Span> open_bars() const;
  /// As KeyedPipeline::last_time().
  std::optional<Time> last_time_of_key(Endpoint input, const Cells& key, Time now) const;

 private:
  std::vector<Span> open_bars(std::size_t node) const;
  void run(std::size_t node);
  /// Runs the operators that wait and have messages; if given, only those that lead to `before`.
  void run_waiting(std::optional<std::size_t> before = {});
  /// Queues what `act` sends from `node`, and then runs the operators that it went to.
  void deliver(std::size_t node, const std::function<void(const Send&)>& act);

  const Graph* graph_;
  std::vector<Behaviour> behaviours_;
  std::vector<std::vector<Queue>> queues_;
  std::uint64_t steps_ = 0;
  std::size_t sent_in_step_ = 0;
  Collected collected_;
};

}  // namespace reference
