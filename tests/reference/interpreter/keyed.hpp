#pragma once

// The two operators that an advance reaches.

#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "tests/reference/interpreter/instance.hpp"

namespace reference {

/// The start of the bar that holds `time`.
Time bar_start(Time time, Time interval);

class Bars {
 public:
  explicit Bars(const Node& node) : interval_(node.fields["interval"].integer()) {}

  void operator()(std::vector<Queue>& queues, const Send& send);
  void advance(const Advance& advance, std::uint64_t tag, const Send& send);
  void list_open_bars(std::vector<Span>& bars) const;

 private:
  Time interval_;
  Time start_ = 0;
  Time emitted_until_ = std::numeric_limits<Time>::min();
  std::vector<double> values_;  // Of the open bar.
};

class KeyedPipeline {
 public:
  explicit KeyedPipeline(const Node& node) : node_(&node) {}

  void operator()(std::vector<Queue>& queues, const Send& send);
  void advance(const Advance& advance, std::uint64_t tag, const Send& send);
  void list_open_bars(std::vector<Span>& bars) const;

  /// For one that waits: all that is in the queues, and the advance unless it is null.
  void take_in_time_order(std::vector<Queue>& queues, const Advance* due, std::uint64_t tag,
                          const Send& send);

  /// The time of a canonical key's last row on `port`, unless the key starts afresh `now`.
  std::optional<Time> last_time(std::size_t port, const Cells& name, Time now) const;

 private:
  struct Key {
    Instance instance;
    Cells cells;  ///< As its first row had them.
    Time last_row = 0;
    Time highest_then = 0;
    std::map<std::size_t, Time> last_times;  ///< By port.
  };

  bool starts_afresh(const Key& key, Time time) const;
  void take(std::size_t port, const Message& row, const Send& send);
  /// Each result goes after `key`, with its time and tag.
  void send_all(const Collected& results, Message key, const Send& send) const;

  const Node* node_;
  std::map<Cells, Key> keys_;
};

/// Equal for equal keys.
Cells canonical(Cells key);

/// The columns of a row on `port` that a KeyedPipeline takes as the key.
std::vector<std::size_t> key_columns(const Node& node, std::size_t port);
Cells key_cells(const Node& node, std::size_t port, const Cells& row);

}  // namespace reference
