#pragma once

// The two operators that an advance reaches.

#include <cstddef>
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
  std::vector<double> values_;  // Of the open bar.
};

class KeyedPipeline {
 public:
  explicit KeyedPipeline(const Node& node) : node_(&node) {}

  void operator()(std::vector<Queue>& queues, const Send& send);
  void advance(const Advance& advance, std::uint64_t tag, const Send& send);
  void list_open_bars(std::vector<Span>& bars) const;

  /// The time of the last row on `port` with this one's key, unless the key starts afresh at it.
  std::optional<Time> last_time(std::size_t port, const Message& row) const;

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
  Cells with_key(Cells key, const Cells& result) const;

  const Node* node_;
  std::map<Cells, Key> keys_;
};

/// Equal for equal keys.
Cells canonical(Cells key);

/// The columns of a row on `port` that a KeyedPipeline takes as the key.
std::vector<std::size_t> key_columns(const Node& node, std::size_t port);

}  // namespace reference
