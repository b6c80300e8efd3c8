#pragma once

#include <functional>
#include <vector>

#include "operators/exec/runner.hpp"
#include "operators/lowering/lowering.hpp"
#include "operators/machine/actor.hpp"

namespace weir {

/// A plan that an actor runs on one row at a time: the same kernels, with their state inside the
/// actor's.
struct Subplan {
  /// `body` lowers into it, from inputs of the given shapes. If `advances`, advances of time are
  /// one more input.
  static Subplan lower(Lowering& outer, Inputs shapes, const std::vector<PortType>& input_types,
                       const std::vector<PortType>& output_types, bool advances,
                       const std::function<Streams(Lowering&, Streams)>& body);

  /// Plans an actor that runs `operation`, to which this is added as the parameter "plan".
  [[nodiscard]] ActorPlan actor_plan(Operation operation) &&;
  [[nodiscard]] std::string spell() const;

  Plan plan;  ///< Its last input is the highest time.
  std::vector<bool> vector_inputs;
  std::vector<bool> vector_outputs;
};

/// An actor that gives its messages to a Subplan.
class SubplanActor : public Actor, private FrameSink {
 public:
  explicit SubplanActor(const ActorBinding& binding);

  void release(std::byte* state) noexcept override { runner_.root_slots().release(state); }
  [[nodiscard]] OpenBars open_bars(std::byte* state) const noexcept override {
    return runner_.root_slots().open_bars(state);
  }

  void save(std::size_t part, std::byte* state, RecordWriter& out) const override {
    runner_.root_slots().save_rest(part, state, out);
  }
  void load(std::size_t part, std::byte* state, RecordReader& in) override {
    runner_.root_slots().load_rest(part, state, in);
  }

 protected:
  /// Moves the first message of `port` into the row.
  void feed(std::size_t port) noexcept {
    inputs_[port].put(in(port).front());
    in(port).pop();
  }
  void feed_nothing(std::size_t port) noexcept { inputs_[port].clear(1); }
  /// Runs the row, and calls result() for each message that comes out.
  void run_row(std::byte* state, std::int64_t tag);
  virtual void result(std::size_t port, const Cell* message) { emit(port, message); }
  void reset(std::byte* state) noexcept { runner_.root_slots().reset(state); }

 private:
  void take(Frame& frame) final;

  const Subplan* subplan_ = &operation().get<Subplan>("plan");
  Runner runner_;
  Chunk chunk_;
  Cell* highest_time_;
  std::vector<StreamAccess> inputs_;
  std::vector<StreamAccess> outputs_;
  std::vector<Cell> message_;
  std::int64_t tag_ = 0;
};

/// The current operator's kernels as an actor.
ActorPlan kernels_as_actor(Lowering& lowering, Inputs shapes);

}  // namespace weir
