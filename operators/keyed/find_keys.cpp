#include "operators/keyed/find_keys.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "operators/exec/expansion.hpp"
#include "operators/keyed/key_records.hpp"
#include "operators/keyed/key_slots.hpp"
#include "support/pages.hpp"

namespace weir {
namespace {

enum KeyState : std::uint8_t {
  kLastTimes,
  kKeyCells,
  kLinks,
  kLifetime,
  kChildren,
  kMark,
  kKeyStates
};

struct KeySettings {
  KeyRequest request;
  FoundKeys found;
  KeySlots::Layout layout;
  ValueId parents = kNone;
  ValueId highest_time = kNone;
  Stream advance;
  ValueId due_start = kNone;
};

/// Into the second-level cache, which can wait for several times as many lines as the first.
void prefetch_line(const void* address) noexcept { __builtin_prefetch(address, 0, 2); }

/// What both kernels below have: the keys, the order check and the prefetching.
class KeyKernel : public Kernel {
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

    /// Notes the time, unless it is late.
    [[nodiscard]] bool admit(Slot slot, Time time) const noexcept {
      if (time < last(slot) || (strict && time == last(slot))) [[unlikely]] {
        return false;
      }
      last(slot) = time;
      return true;
    }
  };

  KeyKernel(Binding& binding, const KeySettings& settings)
      : keys_(binding, place_layout(binding, settings.layout), columns(binding, settings.request)),
        records_(keys_, *binding.node().parts.front(), places(binding, settings), binding.store()),
        mask_(*binding.mask(settings.request.mask)),
        times_(binding.column(settings.request.time)),
        slots_(binding.out_column(settings.found.slots)),
        runner_(binding.runner()),
        frame_(binding.frame()) {
    for (const auto& [mask, order, port] : settings.request.checks) {
      checks_.push_back(
          {binding.mask(mask), last_time(binding, checks_.size()), order == KeyOrder::kLater});
    }
  }

  [[gnu::noinline]] void skip_late(std::size_t row) noexcept {
    runner_.chunk().note().late.set(frame_.origin(row).row);
    frame_.cancel(row);
  }

  /// Once the keys outgrow the cache, overlaps the misses of a whole frame: first those of the
  /// buckets, then those of the slots. It only hints; the rows are still looked up in order.
  template <class WordOf>
  void prefetch(std::size_t rows, WordOf word_of) noexcept {
    constexpr std::size_t kCachedBytes = 512 << 10;
    constexpr std::size_t kMostLines = 4;
    const std::size_t slot_bytes = keys_.pool().slot_bytes();
    if (rows == 1 || keys_.table().size() * (slot_bytes + kCacheLineBytes) <= kCachedBytes) return;

    const KeyTable::View table = keys_.table().view();
    std::array<std::uint64_t, kFrameRows> words;
    std::array<std::size_t, kFrameRows> homes;
    std::size_t count = 0;
    mask_.for_each(rows, [&](std::size_t row) {
      words[count] = word_of(row);
      homes[count] = table.home(words[count]);
      prefetch_line(&table.entries[homes[count++]]);
    });
    const std::size_t hinted = std::min(slot_bytes, kMostLines * kCacheLineBytes);
    for (std::size_t i = 0; i < count; ++i) {
      Slot slot = table.find(words[i], homes[i], [](Slot) { return true; });
      if (slot == nullptr) continue;
      for (std::size_t at = 0; at < hinted; at += kCacheLineBytes) prefetch_line(slot + at);
    }
  }

  KeySlots keys_;
  KeyRecords records_;
  const Mask& mask_;
  const Cell* times_;
  Cell* slots_;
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

  Runner& runner_;
  Frame& frame_;
};

/// One key column and one input, no parent, and keys that stay.
template <Kind kKind, bool kTracked>
class FindLastingKeys final : public KeyKernel {
 public:
  FindLastingKeys(Binding& binding, const KeySettings& settings)
      : KeyKernel(binding, settings),
        cells_(keys_.columns().front().cells),
        checked_(!checks_.empty()) {
    if (checked_) last_time_ = checks_.front().last;
  }

  void run(std::size_t rows) override {
    if (rows != 1 || mask_.words[0] == 0 || !usual().settle(0)) run_frame(rows);
  }

 private:
  /// A known key with a later time. It calls nothing, so a loop can keep all of it in registers.
  struct Usual {
    [[nodiscard, gnu::always_inline]] bool settle(std::size_t row) const noexcept {
      // -0 and most NaNs miss, as no word in the table is theirs.
      const std::uint64_t word = bits_of(cells[row]);
      if (kKind == Kind::kText && is_long_text(cells[row])) return false;
      Slot slot = table.find(word, table.home(word), [](Slot) { return true; });
      if (slot == nullptr || (kTracked && watch.mark(slot).list != watch.list)) [[unlikely]] {
        return false;
      }
      slots[row] = to_cell(slot);
      if (!checked) return true;
      const Time time = int_of(times[row]);
      if (time < last_time(slot) || (time == last_time(slot) && strict)) [[unlikely]] {
        return false;
      }
      last_time(slot) = time;
      return true;
    }

    KeyTable::View table;
    const Cell* cells;
    const Cell* times;
    Cell* slots;
    InSlot<Time> last_time;
    bool checked;
    bool strict;
    KeyRecords::Watch watch;
  };

  [[nodiscard]] Usual usual() const noexcept {
    return {keys_.table().view(), cells_,   times_,  slots_,
            last_time_,           checked_, strict_, records_.watch()};
  }

  /// Returns the first row from `row` on that is not usual.
  [[gnu::noinline]] std::size_t settle_run(std::size_t row, std::size_t rows) const noexcept {
    const Usual fast = usual();
    while (row < rows && fast.settle(row)) ++row;
    return row;
  }

  [[gnu::noinline]] void run_frame(std::size_t rows) {
    prefetch(rows, [cells = cells_](std::size_t row) { return cell_word(cells[row], kKind); });
    if (!mask_.all(rows)) {
      return for_rows(mask_, rows, [&](std::size_t row) {
        if (!usual().settle(row)) settle_any(row);
      });
    }
    for (std::size_t row = 0; (row = settle_run(row, rows)) < rows; ++row) {
      try {
        settle_any(row);
      } catch (...) {
        throw RowFailure{row, std::current_exception()};
      }
    }
  }

  void settle_any(std::size_t row) {
    const KeySlots::Key key{keys_.columns().data(), row, nullptr, cell_word(cells_[row], kKind)};
    Slot slot = keys_.find(key);
    if (slot == nullptr) slot = keys_.create(key);
    if (records_.watch().must_touch(slot)) records_.touch({key.word, slot});
    slots_[row] = to_cell(slot);
    if (checked_ && !checks_.front().admit(slot, int_of(times_[row]))) skip_late(row);
  }

  const Cell* cells_;
  bool checked_;
  bool strict_ = checked_ && checks_.front().strict;
  InSlot<Time> last_time_;
};

template <Kind kKind>
std::unique_ptr<Kernel> make_lasting_keys(Binding& binding, const KeySettings& settings) {
  if (binding.node().states[kMark] == kNone)
    return std::make_unique<FindLastingKeys<kKind, false>>(binding, settings);
  return std::make_unique<FindLastingKeys<kKind, true>>(binding, settings);
}

/// Any key: of several columns, nested, expiring, or with bars.
class FindKeys final : public KeyKernel {
 public:
  FindKeys(Binding& binding, const KeySettings& settings)
      : KeyKernel(binding, settings),
        parents_(binding.column(settings.parents)),
        highest_(binding.column(settings.highest_time)),
        ttl_(settings.request.ttl),
        lifetime_(binding.state<Lifetime>(kLifetime)),
        has_bars_(settings.request.has_bars),
        store_(binding.store()),
        expansion_(binding.expansion()) {
    retired_.reserve(kFrameRows);
    if (!settings.request.closes_bars) return;
    advances_ = binding.mask(settings.advance.mask);
    horizons_ = binding.column(settings.advance.columns.front().value);
    due_rows_ = binding.new_mask(settings.found.due);
    due_starts_ = binding.out_column(settings.due_start);
    for (const ValueId id : settings.found.due_key) due_key_.push_back(binding.out_column(id));
  }

  void run(std::size_t rows) override {
    ++frame_number_;
    if (ttl_ != 0) reclaim();
    prefetch(rows, [&](std::size_t row) { return key(row).word; });
    if (expansion_ == nullptr) {
      for_rows(mask_, rows, [&](std::size_t row) { slots_[row] = to_cell(find(row)); });
      return;
    }
    Mask all = mask_;
    if (advances_ != nullptr) all.add(*advances_, rows);
    for_rows(all, rows, [&](std::size_t row) {
      if (mask_.test(row)) {
        Slot slot = find(row);
        keys_.list(slot);
        slots_[expansion_->first_row(row)] = to_cell(slot);
      }
      if (advances_ != nullptr && advances_->test(row)) add_due_rows(row);
    });
  }

  void release(Slot parent) noexcept override {
    while (Slot slot = keys_.first(parent)) {
      keys_.remove(keys_.entry_of(slot));
      keys_.pool().destroy(slot);
    }
  }

  [[nodiscard]] OpenBars open_bars(Slot parent) const noexcept override {
    OpenBars bars;
    for (Slot slot = keys_.first(parent); has_bars_ && slot != nullptr; slot = keys_.next(slot)) {
      bars.add(keys_.pool().open_bars(slot));
    }
    return bars;
  }

 private:
  [[nodiscard]] Slot parent(std::size_t row) const noexcept {
    return parents_ != nullptr ? slot_of(parents_[row]) : nullptr;
  }
  [[nodiscard]] KeySlots::Key key(std::size_t row) const noexcept {
    return keys_.key(keys_.columns(), row, parent(row));
  }

  void expire(KeyTable::Entry key) {
    records_.forget(key);
    keys_.remove(key);
  }

  [[nodiscard]] bool outlived(Time since, Time now) const noexcept {
    return ticks_between(since, now) > static_cast<std::uint64_t>(ttl_);
  }
  [[nodiscard]] bool has_open_bars(Slot slot) const noexcept {
    return has_bars_ && keys_.pool().open_bars(slot).any;
  }

  Slot find(std::size_t row) {
    const KeySlots::Key wanted = key(row);
    Slot slot = keys_.find(wanted);
    if (slot != nullptr && ttl_ != 0 && starts_afresh(slot, row)) {
      retired_.push_back(slot);
      expire({wanted.word, std::exchange(slot, nullptr)});
    }
    if (slot == nullptr) {
      slot = keys_.create(wanted);
      ++created_;
    }
    if (records_.watch().must_touch(slot)) records_.touch({wanted.word, slot});
    for (const OrderCheck& check : checks_) {
      if (!check.mask->test(row) || check.admit(slot, int_of(times_[row]))) continue;
      skip_late(row);
      return slot;
    }
    if (ttl_ != 0) {
      lifetime_(slot) = {int_of(times_[row]), int_of(highest_[row]), frame_number_};
      highest_seen_ = std::max(highest_seen_, int_of(highest_[row]));
    }
    return slot;
  }

  bool starts_afresh(Slot slot, std::size_t row) {
    const Lifetime life = lifetime_(slot);
    if (!outlived(life.last_row, int_of(times_[row])) &&
        !outlived(life.highest_then, int_of(highest_[row]))) {
      return false;
    }
    // Its last row may still be on its way to opening a bar.
    if (expansion_ != nullptr && life.frame == frame_number_) expansion_->flush_before(row);
    return !has_open_bars(slot);
  }

  /// Frees what the last frame retired, and looks at a few keys for each that it created. Any key
  /// freed here would have started afresh at its next row, so when that happens does not show.
  void reclaim() {
    for (Slot slot : retired_) keys_.pool().destroy(slot);
    retired_.clear();
    // The parents of other keys may be waiting for a snapshot to copy them.
    if (parents_ != nullptr && store_.frozen()) return;

    constexpr std::size_t kKeysPerNewKey = 4;
    constexpr std::size_t kBucketsPerNewKey = 32;
    std::size_t visits = kKeysPerNewKey * created_;
    std::size_t buckets = kBucketsPerNewKey * std::exchange(created_, 0);
    const KeyTable::View table = keys_.table().view();
    for (; visits > 0 && buckets > 0; --buckets) {
      const auto [word, slot] = table.entries[hand_ & table.mask];
      if (slot != nullptr && outlived(lifetime_(slot).highest_then, highest_seen_) &&
          !has_open_bars(slot)) {
        expire({word, slot});  // Another key may move into its bucket.
        keys_.pool().destroy(slot);
        continue;
      }
      if (slot != nullptr) --visits;
      // A large odd step: emptying the buckets in order would crowd those ahead of the hand.
      hand_ += (hand_ + 1) % kRunBuckets == 0 ? kRunStep * kRunBuckets + 1 : 1;
    }
  }

  void add_due_rows(std::size_t row) {
    expansion_->flush_before(row);
    due_.clear();
    for (Slot slot = keys_.first(parent(row)); slot != nullptr;) {
      Slot next = keys_.next(slot);
      const OpenBars bars = keys_.pool().open_bars(slot);
      if (bars.any && bars.end <= int_of(horizons_[row])) due_.emplace_back(bars.start, slot);
      // The row itself may be about to open one.
      if (!bars.any && parents_ == nullptr && !mask_.test(row)) keys_.unlist(slot);
      slot = next;
    }
    std::ranges::sort(due_, [&](const auto& a, const auto& b) {
      std::weak_ordering order = a.first <=> b.first;
      for (std::size_t i = 0; order == 0 && i < due_key_.size(); ++i) {
        order = compare_key_cells(keys_.stored_key(a.second)[i], keys_.stored_key(b.second)[i],
                                  keys_.columns()[i].kind);
      }
      return order < 0;
    });

    due_starts_[expansion_->first_row(row)] = to_cell(kEarliest);
    for (const auto& [start, slot] : due_) {
      if (records_.watch().must_touch(slot)) records_.touch(keys_.entry_of(slot));
      const std::size_t at = expansion_->extra_row(row);
      due_rows_->set(at);
      slots_[at] = to_cell(slot);
      due_starts_[at] = to_cell(start);
      for (std::size_t i = 0; i < due_key_.size(); ++i) due_key_[i][at] = keys_.stored_key(slot)[i];
    }
  }

  static constexpr std::size_t kRunBuckets = 8;
  static constexpr std::size_t kRunStep = 0x9E3779B8;  // Even, so that a run and a step are odd.

  const Cell* parents_;
  const Cell* highest_;
  Time ttl_;
  InSlot<Lifetime> lifetime_;
  Time highest_seen_ = kEarliest;
  std::uint64_t frame_number_ = 0;
  std::size_t created_ = 0;
  std::size_t hand_ = 0;
  std::vector<Slot> retired_;

  bool has_bars_;
  const Store& store_;
  Expansion* expansion_;
  const Mask* advances_ = nullptr;
  const Cell* horizons_ = nullptr;
  Mask* due_rows_ = nullptr;
  Cell* due_starts_ = nullptr;
  std::vector<Cell*> due_key_;
  std::vector<std::pair<Time, Slot>> due_;
};

std::unique_ptr<Kernel> make_key_kernel(Binding& binding, const KeySettings& settings) {
  const KeyRequest& request = settings.request;
  const bool one_input = request.checks.empty() ||
                         (request.checks.size() == 1 && request.checks[0].mask == request.mask);
  if (request.key.size() > 1 || request.ttl != 0 || settings.layout.has_links || !one_input) {
    return std::make_unique<FindKeys>(binding, settings);
  }
  switch (request.key.front().kind) {
    case Kind::kNumber:
      return make_lasting_keys<Kind::kNumber>(binding, settings);
    case Kind::kInt64:
      return make_lasting_keys<Kind::kInt64>(binding, settings);
    case Kind::kText:
      break;
  }
  return make_lasting_keys<Kind::kText>(binding, settings);
}

std::vector<StateId> add_states(Lowering& lowering, const KeySettings& settings) {
  const KeyRequest& request = settings.request;
  std::vector<StateId> states(kKeyStates, kNone);
  if (settings.layout.nested) states[kChildren] = lowering.state<Slot>(nullptr);
  const SavedContext saved(lowering);
  lowering.context.scope = settings.found.scope;
  if (!request.checks.empty())
    states[kLastTimes] = lowering.state(kEarliest, request.checks.size());
  if (settings.layout.stores_keys) states[kKeyCells] = lowering.state(0.0, request.key.size());
  if (settings.layout.has_links) states[kLinks] = lowering.state<KeyLinks>();
  if (request.ttl != 0) states[kLifetime] = lowering.state<Lifetime>();
  if (lowering.compilation.tracks_changes && !settings.layout.nested)
    states[kMark] = lowering.state<ChangeMark>();
  return states;
}

std::shared_ptr<Part> keys_part(Lowering& lowering, const KeyRequest& request, bool nested) {
  std::vector<Field> key;
  key.reserve(request.key.size());
  for (std::string& name : stored_names(request.key)) {
    key.push_back({std::move(name), field_type(request.key[key.size()].kind)});
  }
  auto part =
      std::make_shared<Part>(KeyRecords::describe(std::move(key), nested, request.ttl != 0));
  if (request.guarded_port) {
    part->kind = "order of i" + std::to_string(*request.guarded_port + 1);
    lowering.own_incidental(*part, lowering.stored_id());
  } else {
    lowering.own(*part, lowering.context.sources);
  }
  return part;
}

}  // namespace

FoundKeys find_keys(Lowering& lowering, const KeyRequest& request) {
  const Lowering::Context& context = lowering.context;
  KeySettings settings{request, {lowering.scope(), lowering.value(ValueClass::kBits)}};
  FoundKeys& found = settings.found;
  KeySlots::Layout& layout = settings.layout;
  layout.operator_id = context.path + context.op->id;
  layout.nested = !lowering.scope_is_global();
  layout.announces = !request.guarded_port;
  layout.has_links = layout.nested || request.closes_bars;
  layout.stores_keys = layout.has_links || request.ttl != 0 || request.key.size() > 1 ||
                       request.key.front().kind == Kind::kText;
  if (layout.nested) settings.parents = context.slots;
  if (request.ttl != 0) settings.highest_time = context.highest_time;

  Node node{.label = request.checks.empty() ? "find keys" : "find keys, check their order",
            .reads = {request.mask, request.time, settings.parents, settings.highest_time},
            .writes = {found.slots},
            .states = add_states(lowering, settings),
            .parts = {keys_part(lowering, request, layout.nested)},
            .scope = layout.nested ? context.scope : kNone,
            .opens = found.scope,
            .kept = !layout.nested,
            // Before a key expires, its earlier rows must have opened their bars.
            .expands = request.closes_bars || (request.has_bars && request.ttl != 0)};
  PlanScope& scope = lowering.plan.scopes[found.scope];
  scope.inputs = request.inputs;
  for (const auto& check : request.checks) node.reads.push_back(check.mask);
  for (const StreamColumn& column : request.key) {
    node.reads.push_back(column.value);
    scope.keys.push_back(column.value);
    scope.key_kinds.push_back(column.kind);
    scope.key_copies.push_back(column.copy_of);
  }

  if (request.closes_bars) {
    settings.advance = context.advance;
    settings.advance.tag = kNone;
    list_values(settings.advance, node.reads);
    found.due = lowering.value(ValueClass::kMask);
    settings.due_start = lowering.value(ValueClass::kBits);
    for (const Kind kind : scope.key_kinds) found.due_key.push_back(lowering.value(class_of(kind)));
    scope.due_order = found.due_key;
    scope.due_order.insert(scope.due_order.begin(), settings.due_start);
    node.writes.push_back(found.due);
    node.writes.insert(node.writes.end(), scope.due_order.begin(), scope.due_order.end());
    if (!lowering.compilation.grids.empty()) {
      scope.why_not_sharded = "it closes bars, and so does an operator before it";
    }
  }
  node.make = [settings](Binding& binding) { return make_key_kernel(binding, settings); };
  lowering.add(std::move(node), {});
  return found;
}

}  // namespace weir
