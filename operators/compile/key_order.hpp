#pragma once

// Decides against what each port's rows are late: the last row of their key, or of their port.

#include <cstddef>
#include <vector>

#include "operators/lowering/lowering.hpp"

namespace weir {

struct PortOrder {
  KeyOrder across_keys = KeyOrder::kUnchecked;
  KeyOrder within_key = KeyOrder::kUnchecked;
  /// Whether order matters only within each key, and an Input would check it there.
  bool per_key = false;
  /// The key within which order matters; empty if it matters across keys.
  std::vector<StreamColumn> key;
};

class KeyOrderPlanner {
 public:
  /// No port that is `across_keys` will be ordered per key.
  KeyOrderPlanner(const Graph& graph, std::vector<bool> across_keys);

  /// Once the front's streams are in `outputs`, and before any state: finds each port's key, marks
  /// the columns that hold it, and adds the checks that no KeyedPipeline can make by itself.
  void plan(Lowering& lowering, std::vector<Streams>& outputs);
  /// The checks that a KeyedPipeline makes, by its input.
  [[nodiscard]] std::vector<KeyCheck> checks_of(std::size_t op) const;

  /// Once all is lowered: the ports that must be ordered across keys, since a KeyedPipeline after
  /// them proved to have another key. If that adds any, the plan must be made again.
  [[nodiscard]] std::vector<bool> across_keys(const Compilation& compilation) const;
  /// Whether some state is shared by several of the port's keys, and so sees their order.
  [[nodiscard]] bool mixes_keys(std::size_t port, const Compilation& compilation) const;
  [[nodiscard]] const PortOrder& order_of(std::size_t port) const { return ports_[port].order; }

 private:
  struct Port {
    PortOrder order;
    KeyedRows rows;  ///< Those that reach any of its entries, with the first one's key.
    std::vector<ValueId> route;
    bool one_key = false;
    bool first_sees_all = false;  ///< Its first entry has every such row, and forgets no sooner.
  };

  void find_key(Lowering& lowering, std::size_t index, const std::vector<Streams>& outputs);
  void share_routes(Lowering& lowering, const Streams& inputs);
  void mark_routes(std::vector<Streams>& outputs) const;
  void keep_leaders_in_step();
  void choose_rule(Order order, std::size_t index);
  void add_guard(Lowering& lowering, std::size_t index) const;

  [[nodiscard]] Endpoint entry_of(std::size_t port) const;
  /// Those that take rows.
  [[nodiscard]] std::vector<std::size_t> leaders_of(std::size_t port) const;
  [[nodiscard]] bool has_other_key(std::size_t op, std::size_t port,
                                   const Compilation& compilation) const;
  [[nodiscard]] bool checks_itself(std::size_t port) const;

  const Graph& graph_;
  std::vector<bool> across_keys_;
  std::vector<bool> silent_;
  std::vector<Port> ports_;
};

}  // namespace weir
