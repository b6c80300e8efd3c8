#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "operators/base/errors.hpp"
#include "operators/base/prefetch.hpp"
#include "operators/keyed/find_keys.hpp"
#include "operators/keyed/key_records.hpp"
#include "operators/keyed/key_slots.hpp"

namespace weir {

enum KeyState : std::uint8_t {
  kLastTimes,
  kKeyCells,
  kLinks,
  kLifetime,
  kChildren,
  kMark,
  kKeyStates
};

/// The parameter "keys" of a node that finds them.
struct KeySettings {
  [[nodiscard]] std::string spell() const;

  KeyRequest request;
  FoundKeys found;
  KeySlots::Layout layout;
  ValueId parents = kNone;
  ValueId highest_time = kNone;
  Stream advance;
  ValueId due_start = kNone;
};

/// What both kernels that find keys have: the keys, the order check and the prefetching.
class KeyKernel : public BoundKernel {
 public:
  void save(std::size_t /*part*/, Slot parent, RecordWriter& out) const final {
    records_.save_children(parent, out);
  }
  void load(std::size_t /*part*/, Slot parent, RecordReader& in) final {
    records_.load_children(parent, in);
  }
  [[nodiscard]] KeyRecords* detached_keys() noexcept final {
    return records_.part().is_detached() ? &records_ : nullptr;
  }

 protected:
  struct OrderCheck {
    const Mask* mask;
    InSlot<Time> last;
    bool strict;
    std::vector<InSlot<Time>> leaders;

    /// Notes the time, unless it is late.
    [[nodiscard]] bool admit(Slot slot, Time time) const noexcept {
      if (time < last(slot) || (strict && time == last(slot))) [[unlikely]] {
        return false;
      }
      for (const InSlot<Time> leader : leaders) {
        if (time < leader(slot)) return false;
      }
      last(slot) = time;
      return true;
    }
  };

  explicit KeyKernel(Binding& binding) : BoundKernel(binding) {
    const auto& checks = settings_.request.checks;
    for (const auto& [mask, order, port, leaders] : checks) {
      checks_.push_back(
          {binding.mask(mask), last_time(binding, checks_.size()), order == KeyOrder::kLater});
      for (std::size_t i = 0; i < checks.size(); ++i) {
        if (std::ranges::count(leaders, checks[i].port) != 0)
          checks_.back().leaders.push_back(last_time(binding, i));
      }
    }
  }

  /// Throws under OnLate::kStop.
  [[gnu::noinline]] void refuse_late(std::size_t row) {
    if (store_.budget().on_late == OnLate::kStop) throw late_error(int_of(times_[row]));
    binding_.runner().chunk().note().late.set(binding_.frame().origin(row).row);
    binding_.frame().cancel(row);
  }

  /// Prefetches a slot's small pieces. A window asks for its own cells, as it knows which are next.
  void prefetch_slot(Slot slot) const noexcept { prefetch_bytes(slot, hot_bytes_); }

  const KeySettings& settings_ = binding_.parameter<KeySettings>("keys");
  const Store& store_ = binding_.store();
  KeySlots keys_{binding_, place_layout(binding_, settings_.layout),
                 columns(binding_, settings_.request)};
  KeyRecords records_{keys_, *binding_.node().parts.front(), places(binding_, settings_),
                      binding_.store()};
  const Mask& mask_ = *binding_.mask(settings_.request.mask);
  const Cell* times_ = binding_.column(settings_.request.time);
  Cell* slots_ = binding_.out_column(settings_.found.slots);
  std::vector<OrderCheck> checks_;

 private:
  static InSlot<Time> last_time(Binding& binding, std::size_t check) {
    return {binding.state<Time>(kLastTimes).offset + check * sizeof(Time)};
  }

  static KeyRecords::Places places(Binding& binding, const KeySettings& settings) {
    const KeyRequest& request = settings.request;
    KeyRecords::Places places{.lists_open_bars = request.closes_bars};
    for (const auto& check : request.checks) {
      places.last_times.push_back({check.port, last_time(binding, places.last_times.size())});
    }
    if (request.ttl != 0) places.lifetime = binding.state<Lifetime>(kLifetime);
    if (binding.node().states[kMark] != kNone) places.mark = binding.state<ChangeMark>(kMark);
    const Plan& plan = binding.plan();
    const PlanScope& scope = plan.scopes[settings.found.scope];
    if (!scope.sharded) return places;
    for (const ValueId id : plan.scopes[plan.shard_scope].keys) {
      places.shard_columns.push_back(std::ranges::find(scope.keys, id) - scope.keys.begin());
    }
    return places;
  }

  static KeySlots::Layout place_layout(Binding& binding, KeySlots::Layout layout) {
    layout.keys = binding.state<Cell>(kKeyCells);
    layout.links = binding.state<KeyLinks>(kLinks);
    layout.children = binding.state<Slot>(kChildren);
    return layout;
  }
  static std::vector<KeyColumn> columns(Binding& binding, const KeyRequest& request) {
    std::vector<KeyColumn> columns;
    columns.reserve(request.key.size());
    for (const StreamColumn& key : request.key)
      columns.push_back({binding.column(key.value), key.kind});
    return columns;
  }

  std::size_t hot_bytes_ = binding_.plan().scopes[settings_.found.scope].hot_bytes;
};

/// Makes the kernel for one key column, one input, no parent, and keys that stay.
std::unique_ptr<Kernel> make_lasting_keys(Binding& binding, const KeySettings& settings);
/// Makes the kernel for any key: of several columns, nested, expiring, or with bars.
std::unique_ptr<Kernel> make_any_keys(Binding& binding);

}  // namespace weir
