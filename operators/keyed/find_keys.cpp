#include "operators/keyed/find_keys.hpp"

#include <fmt/format.h>

#include <utility>

#include "operators/keyed/key_kernel.hpp"

namespace weir {
namespace {

std::unique_ptr<Kernel> make_key_kernel(Binding& binding) {
  const auto& settings = binding.parameter<KeySettings>("keys");
  const KeyRequest& request = settings.request;
  const bool one_input = request.checks.empty() ||
                         (request.checks.size() == 1 && request.checks[0].mask == request.mask);
  const bool lasting =
      request.key.size() == 1 && request.ttl == 0 && !settings.layout.has_links && one_input;
  return lasting ? make_lasting_keys(binding, settings) : make_any_keys(binding);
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
    part->ttl = request.ttl;
    lowering.own(*part, lowering.context.sources);
  }
  return part;
}

}  // namespace

std::string KeySettings::spell() const {
  std::string text = Stream{request.mask, request.time, kNone, request.key}.spell();
  for (const auto& [mask, order, port, leaders] : request.checks) {
    text += fmt::format(", v{} is in {}order as input {}", mask,
                        order == KeyOrder::kLater ? "strict " : "", port + 1);
    for (const std::size_t leader : leaders) text += fmt::format(" and not behind {}", leader + 1);
  }
  if (request.ttl != 0) text += fmt::format(", ttl {}", request.ttl);
  if (request.has_bars) text += ", bars closed by " + advance.spell();
  return text + (layout.nested ? ", nested" : "") + (layout.announces ? "" : ", not counted");
}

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

  Node node{.reads = {request.mask, request.time, settings.parents, settings.highest_time},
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
    scope.routes.push_back(column.route);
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
    if (lowering.compilation.grids.size() != lowering.compilation.keyed_grids) {
      scope.why_not_sharded = "it closes bars, and so does an operator before it";
    }
  }
  node.operation = {"find keys", {{"keys", Structure::of(settings)}}, make_key_kernel};
  lowering.add(std::move(node));
  return found;
}

}  // namespace weir
