#include "operators/machine/subplan.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "operators/lowering/lowering.hpp"
#include "operators/machine/machine.hpp"

namespace weir {
namespace {

/// Takes a row from all its data inputs together, or a message from each in turn.
class KernelsActor final : public SubplanActor {
 public:
  using SubplanActor::SubplanActor;

  [[gnu::flatten]] void run(std::byte* state) override {
    const std::size_t ports = inboxes().size();
    // The last input first: an advance comes before the rows that it caused.
    for (std::size_t port = ports; port-- > matched_;) {
      while (!in(port).empty()) {
        const std::int64_t tag = tag_of(in(port).front());
        for (std::size_t other = 0; other < ports; ++other) feed_nothing(other);
        feed(port);
        run_row(state, tag);
      }
    }
    const std::span<Inbox> row = inboxes().first(matched_);
    while (matched_ == 1 ? !in(0).empty() : matched_ != 0 && match(row)) {
      const std::int64_t tag = latest_tag(row);
      for (std::size_t port = 0; port < matched_; ++port) feed(port);
      for (std::size_t port = matched_; port < ports; ++port) feed_nothing(port);
      run_row(state, tag);
    }
  }

 private:
  std::size_t matched_ = operation().get<std::size_t>("matched");
};

/// For an operator that waits: takes all of a step's messages in the order of their times.
class InTimeOrderActor final : public SubplanActor {
 public:
  using SubplanActor::SubplanActor;

  void run(std::byte* state) override {
    while (const std::optional<std::size_t> port = earliest()) {
      const std::int64_t tag = tag_of(in(*port).front());
      for (const std::size_t other : turns_) feed_nothing(other);
      feed(*port);
      run_row(state, tag);
    }
  }

 private:
  [[nodiscard]] std::optional<std::size_t> earliest() const noexcept {
    std::optional<std::size_t> found;
    for (const std::size_t port : turns_) {
      if (in(port).empty()) continue;
      if (!found || time_of(in(port).front()) < time_of(in(*found).front())) found = port;
    }
    return found;
  }

  /// The order of the inputs at equal times.
  std::span<const std::size_t> turns_ = operation().get<std::vector<std::size_t>>("turns");
};

/// Most operators in a cycle are stateless, from one or two numbers to numbers. For those, this
/// calls the nodes' functions on the messages themselves, with no frame.
template <std::size_t kInputs>
class ArithmeticActor final : public SubplanActor {
 public:
  explicit ArithmeticActor(const ActorBinding& binding)
      : SubplanActor(binding), outlets_(binding.outlets) {}

  [[nodiscard]] Arithmetic* arithmetic() noexcept override { return &arithmetic_; }

  [[gnu::flatten]] void run(std::byte* state) override {
    while (has_row()) {
      std::int64_t tag = 0;
      for (std::size_t port = 0; port < kInputs; ++port) {
        const Cell* message = in(port).front_scalar();
        arithmetic_.set_input(port, message[kValueCell]);
        tag = std::max(tag, tag_of(message));
      }
      if (!arithmetic_.compute(in(0).front_scalar()[kTimeCell])) [[unlikely]] {
        fail(state);
      }
      for (std::size_t port = 0; port < kInputs; ++port) in(port).pop_number();
      MachineOutlet* outlet = outlets_;
      for (const auto& [mask, time, value] : arithmetic_.outputs()) {
        if (*mask != 0) machine().emit_number(*outlet, *time, to_cell(tag), *value);
        ++outlet;
      }
    }
  }

 private:
  bool has_row() noexcept {
    const Inbox& first = in(0);
    const Inbox& last = in(kInputs - 1);
    if (first.empty() || last.empty()) return false;
    if (kInputs == 1) return true;
    const Cell* a = first.front_scalar();
    const Cell* b = last.front_scalar();
    return (time_of(a) == time_of(b) && (!one_clock_ || tag_of(a) == tag_of(b))) || match_slowly();
  }

  [[gnu::noinline]] bool match_slowly() noexcept { return match(inboxes()); }

  /// The kernel says why.
  [[gnu::noinline]] void fail(std::byte* state) {
    for (std::size_t port = 0; port < kInputs; ++port) feed(port);
    run_row(state, 0);
  }

  Arithmetic arithmetic_{operation().template get<Subplan>("plan").plan, kInputs};
  MachineOutlet* outlets_;
  bool one_clock_ = in(0).clock() != kNoClock && in(0).clock() == in(kInputs - 1).clock();
};

bool carries_numbers(std::span<const Stream> streams, const std::vector<bool>& vectors) {
  return std::ranges::count(vectors, true) == 0 &&
         std::ranges::all_of(streams, [](const Stream& stream) {
           return !stream.silent() && stream.columns.front().kind == Kind::kNumber;
         });
}

bool is_arithmetic(const Subplan& subplan, std::size_t matched) {
  const Plan& plan = subplan.plan;
  return (matched == 1 || matched == 2) && matched == subplan.vector_inputs.size() &&
         carries_numbers(std::span(plan.inputs).first(matched), subplan.vector_inputs) &&
         carries_numbers(plan.outputs, subplan.vector_outputs) &&
         std::ranges::all_of(plan.nodes,
                             [](const Node& node) { return node.on_cells.function != nullptr; });
}

/// By rank, and then the last input first. An advance, which is one more input, comes after the
/// values that its bars may look up, and before the rows that may look up its bars.
std::vector<std::size_t> turns_of(const Operator& op, bool advances) {
  std::vector<std::size_t> turns(op.inputs.size());
  std::iota(turns.rbegin(), turns.rend(), 0);
  const auto rank = [&](std::size_t port) { return op.as_of[port].rank; };
  std::ranges::stable_sort(turns, {}, rank);
  if (advances) {
    const auto led = std::ranges::upper_bound(turns, std::size_t{0}, {}, rank);
    turns.insert(led == turns.end() ? turns.begin() : led, op.inputs.size());
  }
  return turns;
}

}  // namespace

Subplan Subplan::lower(Lowering& outer, Inputs shapes, const std::vector<PortType>& input_types,
                       const std::vector<PortType>& output_types, bool advances,
                       const std::function<Streams(Lowering&, Streams)>& body) {
  Subplan subplan;
  Lowering inner(outer.compilation, true);
  inner.context = {.highest_time = inner.value(ValueClass::kBits),
                   .input_times = outer.context.input_times,
                   .path = outer.context.path,
                   .op = outer.context.op,
                   .stored_path = outer.context.stored_path,
                   .lineage = outer.context.lineage};

  std::vector<ValueId> values;
  Streams inputs;
  for (std::size_t i = 0; i < input_types.size(); ++i) {
    subplan.vector_inputs.push_back(is_vector(input_types[i]));
    inputs.push_back(inner.fresh_stream(shapes[i], is_vector(input_types[i]), values));
  }
  inner.plan.inputs = inputs;
  if (advances) {
    inner.context.advance = inner.fresh_stream(outer.context.advance, false, values);
    inner.plan.inputs.push_back(inner.context.advance);
    subplan.vector_inputs.push_back(false);
  }
  inner.plan.inputs.push_back({kNone, inner.context.highest_time});
  // The actor carries the tag past the kernels.
  for (Stream& input : inputs) input.tag = kNone;
  inner.context.advance.tag = kNone;

  inner.plan.outputs = body(inner, std::move(inputs));
  for (Stream& output : inner.plan.outputs) output.tag = kNone;
  for (const PortType type : output_types) subplan.vector_outputs.push_back(is_vector(type));
  subplan.plan = schedule(std::move(inner), true);
  return subplan;
}

ActorPlan Subplan::actor_plan(Operation operation) && {
  ActorPlan actor{.outputs = plan.outputs,
                  .holds = std::vector<bool>(vector_inputs.size()),
                  .operation = std::move(operation),
                  .image = plan.scopes.front().image,
                  .reads_highest_time = plan.at(plan.inputs.back().time) != kNoRegister,
                  .parts = plan.parts};
  actor.operation.parameters.push_back({"plan", Structure::of(std::move(*this))});
  return actor;
}

std::string Subplan::spell() const {
  std::string text;
  for (const Stream& input : plan.inputs) text += "\nin " + input.spell();
  for (const Node& node : plan.nodes) text += '\n' + plan.spell(node);
  for (const Stream& output : plan.outputs) text += "\nout " + output.spell();
  return text;
}

SubplanActor::SubplanActor(const ActorBinding& binding)
    : Actor(binding),
      runner_(subplan_->plan, {0, subplan_->plan.nodes.size()}, binding.store, *this,
              binding.machine.message_count()) {
  const Plan& plan = subplan_->plan;
  chunk_.rows = 1;
  runner_.input().rows = 1;
  highest_time_ = runner_.input().column(plan.at(plan.inputs.back().time));
  for (std::size_t i = 0; i < subplan_->vector_inputs.size(); ++i) {
    inputs_.emplace_back(plan.inputs[i], subplan_->vector_inputs[i], plan, runner_.input());
  }
  for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
    outputs_.emplace_back(plan.outputs[i], subplan_->vector_outputs[i], plan, runner_.output());
    message_.resize(std::max(message_.size(), outputs_.back().shape().cells));
  }
}

void SubplanActor::run_row(std::byte* state, std::int64_t tag) {
  tag_ = tag;
  if (highest_time_ != nullptr) *highest_time_ = machine().highest_time();
  runner_.use_root_slot(state);
  runner_.run(chunk_);
  if (chunk_.has_faults) std::rethrow_exception(chunk_.faults.error);
}

void SubplanActor::take(Frame& frame) {
  for (std::size_t row = 0; row < frame.rows; ++row) {
    for (std::size_t port = 0; port < outputs_.size(); ++port) {
      if (!outputs_[port].mask().test(row)) continue;
      outputs_[port].read(row, message_.data());
      message_[kTagCell] = to_cell(tag_);
      result(port, message_.data());
    }
  }
}

ActorPlan kernels_as_actor(Lowering& lowering, Inputs shapes) {
  const Operator& op = *lowering.context.op;
  const bool advances = op.closes_bars && !lowering.context.advance.silent();
  auto subplan = Subplan::lower(lowering, shapes, op.inputs, op.outputs, advances, lower_operator);
  const std::size_t matched = op.intake == Intake::kMatched ? op.inputs.size() : 0;
  Operation operation = actor_operation<KernelsActor>("kernels", {{"matched", matched}});
  if (op.waits()) {
    operation =
        actor_operation<InTimeOrderActor>("in time order", {{"turns", turns_of(op, advances)}});
  } else if (is_arithmetic(subplan, matched)) {
    operation = matched == 1 ? actor_operation<ArithmeticActor<1>>("unary arithmetic")
                             : actor_operation<ArithmeticActor<2>>("binary arithmetic");
  }
  ActorPlan actor = std::move(subplan).actor_plan(std::move(operation));
  actor.waits = op.waits();
  if (matched > 1) std::fill_n(actor.holds.begin(), matched, true);
  actor.needs_every_input = matched == actor.holds.size();
  return actor;
}

}  // namespace weir
