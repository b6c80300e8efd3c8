#pragma once

#include <cstddef>
#include <optional>

#include "operators/engine/emitter.hpp"
#include "operators/engine/ingress.hpp"
#include "operators/exec/runner.hpp"
#include "operators/keyed/stage_state.hpp"

namespace weir {

/// A whole plan on one thread: for an Engine, and for a Runtime without workers.
class LocalRun {
 public:
  LocalRun(const CompiledProgram& program, StoreBudget& budget, std::size_t reserve_keys,
           std::optional<Time> lateness)
      : store_(budget, reserve_keys),
        emitter_(program.plan),
        runner_(program.plan, {0, program.plan.nodes.size()}, store_, emitter_),
        ingress_(program, runner_.input(), lateness, budget.on_late),
        state_(runner_) {
    emitter_.bind(runner_.output());
  }

  [[nodiscard]] Ingress& ingress() noexcept { return ingress_; }
  [[nodiscard]] const Ingress& ingress() const noexcept { return ingress_; }
  [[nodiscard]] Emitter& emitter() noexcept { return emitter_; }

  [[nodiscard]] StageState& state() noexcept { return state_; }

  /// Runs a chunk that the ingress has just loaded. It may leave an error in it.
  void run(InputChunk& chunk) {
    store_.set_clock(chunk.clock);
    runner_.run(chunk);
    emitter_.settle(chunk);
    store_.collect();
  }

  void add_to(Counters& counters) const noexcept {
    emitter_.add_to(counters);
    store_.add_to(counters);
  }

 private:
  Store store_;
  Emitter emitter_;
  Runner runner_;
  Ingress ingress_;
  StageState state_;
};

}  // namespace weir
