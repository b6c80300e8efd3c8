#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <set>

#include "operators/lowering/lowering.hpp"
#include "support/pages.hpp"

namespace weir {
namespace {

std::vector<ValueId> output_values(const Plan& plan) {
  std::vector<ValueId> values;
  for (const Stream& stream : plan.outputs) list_values(stream, values);
  return values;
}

/// Marks each node that `pick` chooses or that writes a wanted value, and all their ancestors.
template <class Pick>
std::vector<bool> with_ancestors(const Plan& plan, const std::vector<ValueId>& values, Pick pick) {
  std::vector<bool> wanted(plan.values.size());
  for (const ValueId id : values) wanted[id] = true;
  std::vector<bool> marked(plan.nodes.size());
  for (std::size_t i = plan.nodes.size(); i-- > 0;) {
    const Node& node = plan.nodes[i];
    marked[i] = pick(i) || std::any_of(node.writes.begin(), node.writes.end(),
                                       [&](ValueId id) { return wanted[id]; });
    for (const ValueId id : node.reads) {
      if (marked[i] && id != kNone) wanted[id] = true;
    }
  }
  return marked;
}

void remove_dead_nodes(Plan& plan) {
  std::vector<ValueId> wanted = output_values(plan);
  if (plan.shard_scope != kNone) {
    std::ranges::copy(plan.scopes[plan.shard_scope].keys, std::back_inserter(wanted));
  }
  const auto live = with_ancestors(plan, wanted, [&](std::size_t i) { return plan.nodes[i].kept; });
  std::vector<Node> nodes;
  for (std::size_t i = 0; i < live.size(); ++i) {
    if (live[i]) nodes.push_back(std::move(plan.nodes[i]));
  }
  plan.nodes = std::move(nodes);
}

/// Rounds up so that slots do not straddle more cache lines than they must.
std::size_t padded_slot_bytes(std::size_t bytes) {
  if (bytes <= kCacheLineBytes) return std::bit_ceil(std::max(bytes, sizeof(Slot)));
  const std::size_t lines = round_up(bytes, kCacheLineBytes);
  return lines - bytes <= bytes / 8 ? lines : bytes;
}

void lay_out_slots(Plan& plan, bool inner) {
  std::vector<bool> used(plan.states.size());
  for (const Node& node : plan.nodes) {
    for (const StateId id : node.states) {
      if (id != kNone) used[id] = true;
    }
  }
  for (const bool bulky : {false, true}) {
    for (std::size_t id = 0; id < plan.states.size(); ++id) {
      PlanState& state = plan.states[id];
      if (!used[id] || state.bulky != bulky) continue;
      std::vector<std::byte>& image = plan.scopes[state.scope].image;
      state.offset = image.size();
      image.insert(image.end(), state.image.begin(), state.image.end());
      image.resize(round_up(image.size(), sizeof(Cell)));
      if (!bulky) plan.scopes[state.scope].hot_bytes = image.size();
    }
  }
  // An inner plan's root slot is only a part of the outer one.
  for (std::size_t id = inner ? 1 : 0; id < plan.scopes.size(); ++id) {
    plan.scopes[id].image.resize(padded_slot_bytes(plan.scopes[id].image.size()));
  }
}

/// The scope directly under the root that holds the node's state; 0 for the root's own; kNone if
/// the node has no state.
ScopeId outermost_scope(const Plan& plan, const Node& node) {
  ScopeId scope = node.opens != kNone ? node.opens : node.scope;
  while (scope != kNone && scope != 0 && plan.scopes[scope].parent != 0) {
    scope = plan.scopes[scope].parent;
  }
  return scope;
}

ScopeId first_keyed_scope(const Plan& plan) {
  for (const Node& node : plan.nodes) {
    if (node.opens == kNone) continue;
    const PlanScope& scope = plan.scopes[node.opens];
    if (scope.parent == 0 && !scope.keys.empty()) {
      return scope.why_not_sharded.empty() ? node.opens : kNone;
    }
  }
  return kNone;
}

/// Picks the key that shards the rows, and gives every scope on that key the same values for it.
void choose_shard_key(Plan& plan) {
  plan.shard_scope = first_keyed_scope(plan);
  if (plan.shard_scope == kNone) return;
  PlanScope& first = plan.scopes[plan.shard_scope];
  // After an operator with state, such as one with bars, a key may be in a row that has no route.
  const auto feeds = with_ancestors(plan, first.inputs, [](std::size_t) { return false; });
  bool fed_by_state = false;
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    fed_by_state |= feeds[i] && plan.nodes[i].scope != kNone;
  }
  if (!fed_by_state) first.keys = first.routes;
  for (PlanScope& scope : plan.scopes) {
    for (std::size_t i = 0; scope.parent == 0 && i < scope.keys.size(); ++i) {
      if (std::ranges::count(first.keys, scope.routes[i]) != 0) scope.keys[i] = scope.routes[i];
    }
  }
}

/// Empty if each of the scope's keys is on one worker.
std::string obstacle_to_sharding(const Plan& plan, const PlanScope& scope) {
  if (scope.keys.empty()) return "its segments are not per key";
  if (plan.shard_scope == kNone) return "it follows a part that is not sharded";
  const PlanScope& first = plan.scopes[plan.shard_scope];
  if (&scope == &first) return "";
  const auto in_key = [&](ValueId id) {
    return std::ranges::find(scope.keys, id) != scope.keys.end();
  };
  if (!std::ranges::all_of(first.keys, in_key)) {
    return fmt::format("rows are sharded by the key of '{}', and its key is another",
                       first.operator_id);
  }
  return "";
}

void split_into_stages(Plan& plan) {
  enum Stage : std::uint8_t { kBefore, kShards, kAfter };

  std::vector<bool> before(plan.nodes.size());
  if (plan.shard_scope != kNone) {
    // The producer computes the key, and runs whatever holds state on the way there.
    const PlanScope& first = plan.scopes[plan.shard_scope];
    const auto feeds = with_ancestors(plan, first.inputs, [](std::size_t) { return false; });
    std::set<ScopeId> scopes;
    for (std::size_t i = 0; i < feeds.size(); ++i) {
      if (feeds[i]) scopes.insert(outermost_scope(plan, plan.nodes[i]));
    }
    before = with_ancestors(plan, first.keys, [&](std::size_t i) {
      // Slots cannot travel, so a scope goes there whole. The root has a slot on every thread.
      const ScopeId scope = outermost_scope(plan, plan.nodes[i]);
      return scope != kNone && (scope == 0 ? feeds[i] : scopes.contains(scope));
    });
  }

  std::vector<Stage> value_stages(plan.values.size(), kBefore);
  std::array<std::vector<Node>, 3> stages;
  for (std::size_t i = 0; i < plan.nodes.size(); ++i) {
    Node& node = plan.nodes[i];
    Stage stage = before[i] ? kBefore : kShards;
    const auto follow = [&](const std::vector<ValueId>& values) {
      for (const ValueId id : values) {
        if (id != kNone) stage = std::max(stage, value_stages[id]);
      }
    };
    follow(node.reads);
    const ScopeId outermost = outermost_scope(plan, node);
    if (outermost == 0 && !before[i]) stage = kAfter;
    if (outermost != kNone && outermost == node.opens) {
      // A scope's nodes all read its slots, so they follow this one.
      PlanScope& scope = plan.scopes[outermost];
      follow(scope.inputs);
      std::string& why = scope.why_not_sharded;
      if (why.empty()) why = obstacle_to_sharding(plan, scope);
      if (why.empty() && stage == kAfter) why = "it follows a part that is not sharded";
      if (!why.empty() && !before[i]) stage = kAfter;
      scope.sharded = why.empty();
      if (scope.sharded && !scope.due_order.empty()) plan.due_scopes.push_back(outermost);
    }
    for (const ValueId id : node.writes) value_stages[id] = stage;
    stages[stage].push_back(std::move(node));
  }

  plan.shard_begin = stages[kBefore].size();
  plan.shard_end = plan.shard_begin + stages[kShards].size();
  plan.nodes.clear();
  for (auto& stage : stages) std::ranges::move(stage, std::back_inserter(plan.nodes));
}

/// Puts each part inside that of its scope, and tells its plain fields where they are.
void arrange_parts(Plan& plan) {
  std::vector<Parts*> homes(plan.scopes.size(), &plan.parts);
  for (const Node& node : plan.nodes) {
    if (node.opens != kNone) homes[node.opens] = &node.parts.front()->inner;
    for (const auto& part : node.parts) {
      Parts& home = node.scope == kNone ? plan.parts : *homes[node.scope];
      part->index = home.size();
      home.push_back(part);
      for (Part::Plain& field : part->plain)
        field.offset += plan.states[node.states[field.state]].offset;
    }
  }
}

/// A linear scan. A node's results never share a register with its operands.
class RegisterAllocator {
 public:
  explicit RegisterAllocator(Lowering& lowering)
      : lowering_(lowering), plan_(lowering.plan), last_use_(plan_.values.size(), kUnused) {}

  void run() {
    find_last_uses();
    std::vector<ValueId> inputs;
    for (const Stream& stream : plan_.inputs) list_values(stream, inputs);
    for (const ValueId id : inputs) {
      if (last_use_[id] != kUnused && plan_.values[id].at == kNoRegister) acquire(id);
    }

    std::vector<std::vector<ValueId>> ending(plan_.nodes.size() + 1);
    for (ValueId id = Plan::kRootSlots + 1; id < last_use_.size(); ++id) {
      if (last_use_[id] != kUnused) ending[last_use_[id]].push_back(id);
    }
    for (std::size_t i = 0;; ++i) {
      if (i == plan_.shard_begin) plan_.to_workers = cut(i);
      if (i == plan_.shard_end) plan_.from_workers = cut(i);
      if (i == plan_.nodes.size()) break;
      const Node& node = plan_.nodes[i];
      // Single assignment: each operand has been written, and still has its register.
      assert(std::ranges::all_of(node.reads, [&](ValueId id) {
        return id == kNone || id <= Plan::kRootSlots || live_.contains(id);
      }));
      if (node.expands) plan_.carried.push_back(cut(i + 1));
      for (const ValueId id : node.writes) acquire(id);
      for (const ValueId id : node.writes) {
        if (last_use_[id] == kUnused) release(id);
      }
      for (const ValueId id : ending[i]) release(id);
    }
    const std::size_t frame_bytes =
        plan_.column_registers * sizeof(Frame::Storage) + plan_.mask_registers * sizeof(Mask);
    lowering_.charge((plan_.carried.size() + 1) * frame_bytes);
  }

 private:
  static constexpr std::size_t kUnused = ~std::size_t{0};

  void find_last_uses() {
    const auto use = [&](const std::vector<ValueId>& values, std::size_t at) {
      for (const ValueId id : values) {
        if (id != kNone && (last_use_[id] == kUnused || last_use_[id] < at)) last_use_[id] = at;
      }
    };
    for (std::size_t i = 0; i < plan_.nodes.size(); ++i) use(plan_.nodes[i].reads, i);
    use(output_values(plan_), plan_.nodes.size());
    if (plan_.shard_scope != kNone) use(plan_.scopes[plan_.shard_scope].keys, plan_.shard_begin);
    for (const ScopeId scope : plan_.due_scopes)
      use(plan_.scopes[scope].due_order, plan_.shard_end);
  }

  std::vector<Register>& free_list(ValueId id) {
    return free_[static_cast<std::size_t>(plan_.values[id].type)];
  }

  void acquire(ValueId id) {
    PlanValue& value = plan_.values[id];
    if (free_list(id).empty()) {
      value.at = static_cast<Register>(value.type == ValueClass::kMask ? plan_.mask_registers++
                                                                       : plan_.column_registers++);
    } else {
      value.at = free_list(id).back();
      free_list(id).pop_back();
    }
    live_.insert(id);
  }

  void release(ValueId id) {
    if (live_.erase(id) != 0) free_list(id).push_back(plan_.values[id].at);
  }

  /// The values so far that node `at` or a later one reads.
  Cut cut(std::size_t at) {
    lowering_.charge(live_.size() * sizeof(Register));
    Cut cut{{Frame::kOrigins}};
    for (const ValueId id : live_) {
      if (last_use_[id] < at) continue;
      const auto [type, place] = plan_.values[id];
      if (type == ValueClass::kMask) {
        cut.masks.push_back(place);
      } else {
        (type == ValueClass::kText ? cut.texts : cut.columns).push_back(place);
      }
    }
    return cut;
  }

  Lowering& lowering_;
  Plan& plan_;
  std::vector<std::size_t> last_use_;
  std::array<std::vector<Register>, 4> free_;
  std::set<ValueId> live_;
};

}  // namespace

Plan schedule(Lowering&& lowering, bool inner) {
  Plan& plan = lowering.plan;
  if (!inner) choose_shard_key(plan);
  remove_dead_nodes(plan);
  lay_out_slots(plan, inner);
  if (!inner) split_into_stages(plan);
  arrange_parts(plan);
  plan.column_registers = Frame::kFixedColumns;
  RegisterAllocator(lowering).run();
  // Each expansion runs the rest of the plan from within itself. Charging far more than its stack
  // frames take keeps the depth to about a thousand at the default limit.
  constexpr std::size_t kExpansionCharge = 256 << 10;
  lowering.charge(plan.carried.size() * kExpansionCharge);
  return std::move(plan);
}

}  // namespace weir
