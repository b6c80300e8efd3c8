#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "tests/reference/interpreter/graph.hpp"
#include "tests/reference/interpreter/instance.hpp"
#include "tests/reference/interpreter/order.hpp"
#include "tests/reference/interpreter/stream_clock.hpp"
#include "tests/reference/json.hpp"
#include "tests/reference/trace.hpp"

namespace reference {

/// Runs a valid program as its specification reads: one message at a time, with objects for each
/// key. It shares only elementary.hpp with the library, which the tests hold against it.
class Interpreter {
 public:
  /// `ranks` orders the ports' waiting rows of equal time. Without it, they go as they came.
  /// `keys` are each port's columns by which the stream's clock tells one witness from another.
  explicit Interpreter(const Json& program, Order order = Order::kPerKey,
                       std::optional<Time> lateness = {}, std::vector<std::size_t> ranks = {},
                       std::vector<std::vector<std::size_t>> keys = {});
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

  struct WaitingRow {
    std::size_t number;
    InputRow row;
  };

  void take_row(const InputRow& row);
  void read_time(const InputRow& row);
  void run_row(std::size_t number, const InputRow& row);
  /// Runs the rows that no row from `floor` on could come before.
  void run_waiting_rows(Time floor);
  std::size_t rank(std::size_t port) const { return port < ranks_.size() ? ranks_[port] : 0; }
  bool lacks_key(const InputRow& row) const;
  /// If its port is ordered per key, and it reaches a KeyedPipeline.
  std::optional<Cells> key_of(const InputRow& row) const;
  bool is_late(const InputRow& row) const;
  void advance(Time time);
  void finish();
  void close_bars(Time time, Time horizon);
  void report(const Collected& outputs);

  Time highest_ = kNever;
  Time expiry_ = kNever;      // The clock, as far as rows have run.
  Time expiry_now_ = kNever;  // That, or the time of the row in hand if it is later.
  Time advanced_to_ = kNever;
  Graph graph_;
  Order order_;
  std::optional<Time> lateness_;
  std::vector<std::size_t> ranks_;
  std::vector<std::vector<std::size_t>> witness_keys_;
  StreamClock clock_;
  std::vector<WaitingRow> waiting_;
  Instance instance_;
  std::vector<PortRule> rules_;
  bool keeps_state_;
  std::map<std::size_t, Time> last_times_;                   // By port.
  std::map<std::pair<std::size_t, Cells>, Time> key_times_;  // By port and key.
  std::size_t rows_ = 0;
  Trace trace_;
};

}  // namespace reference
