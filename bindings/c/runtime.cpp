#include "weir/runtime.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "bindings/c/arguments.hpp"
#include "bindings/c/results.hpp"
#include "bindings/c/status.hpp"

namespace weir::c {

/// A ResultViewer for each thread that can be in the sink at once.
class SinkViewers {
 public:
  explicit SinkViewers(std::size_t threads) : seats_(threads) {}

  /// Calls `use` with one that no other thread has.
  template <class Use>
  int lend(const Use& use) {
    std::size_t at = 0;
    // Acquire and release: each borrower sees the viewer as the last one left it.
    while (seats_[at].taken.test_and_set(std::memory_order_acquire)) at = (at + 1) % seats_.size();
    const auto give_back = [](Seat* seat) { seat->taken.clear(std::memory_order_release); };
    const std::unique_ptr<Seat, decltype(give_back)> seat(&seats_[at]);
    return use(seat->viewer);
  }

 private:
  struct Seat {
    std::atomic_flag taken;
    ResultViewer viewer;
  };
  std::vector<Seat> seats_;
};

}  // namespace weir::c

struct weir_inlet {
  weir::Inlet inlet;
  weir::c::BatchViewer in;
};

// Members go in reverse: the inlets before the Runtime, and what its sink reads after it.
struct weir_runtime {
  // These two are set before there is an inlet, so before any row.
  std::optional<weir::c::OutputViews> outputs;
  std::optional<weir::c::SinkViewers> viewers;
  std::optional<weir::Runtime> runtime;
  weir::c::ResultViewer polled;
  std::mutex inlets_mutex;
  std::deque<weir_inlet> inlets;
};

namespace weir::c {
namespace {

StateOptions state_options_of(const weir_runtime_options& given) {
  if (*given.catalog == '\0') refuse("catalog", "is empty");
  if (given.snapshot_every_nanoseconds < 0) refuse("snapshot_every_nanoseconds", "is negative");
  StateOptions state{.catalog = given.catalog,
                     .from_version = optional_of(given.from_version),
                     .on_change = on_change_of(given.on_change),
                     .every = std::chrono::nanoseconds(given.snapshot_every_nanoseconds)};
  if (given.keep != 0) state.keep = given.keep == SIZE_MAX ? 0 : given.keep;
  return state;
}

RuntimeOptions runtime_options_of(const weir_runtime_options& given) {
  RuntimeOptions options{.workers = given.workers,
                         .ordered = !given.unordered,
                         .idle = given.spin ? Idle::kSpin : Idle::kPark,
                         .order = order_of(given.order),
                         .lateness = optional_of(given.lateness),
                         .reserve_keys = given.reserve_keys,
                         .on_late = on_late_of(given.on_late)};
  if (given.catalog != nullptr) {
    options.state = state_options_of(given);
  } else if (given.from_version != nullptr || given.on_change != 0 ||
             given.snapshot_every_nanoseconds != 0 || given.keep != 0) {
    refuse("options", "has settings for snapshots, but no catalog");
  }
  return options;
}

Sink sink_of(weir_runtime& self, weir_sink sink, void* context) {
  if (sink == nullptr) return {};
  return [&self, sink, context](const Results& results) {
    const int answer = self.viewers->lend([&](ResultViewer& viewer) {
      return sink(context, viewer.view(results, self.outputs->all()));
    });
    if (answer != 0) throw Failure(WEIR_ERROR_SINK, "the sink returned " + std::to_string(answer));
  };
}

/// `accepted` may be null.
void report_offer(Offer offer, std::size_t* accepted) {
  if (accepted != nullptr) *accepted = offer.accepted;
  if (offer.closed) throw Failure(WEIR_ERROR_CLOSED, "the runtime has been told to stop");
}

}  // namespace

extern "C" {

weir_status weir_runtime_new(const weir_program* program, const weir_schema* schema,
                             const weir_runtime_options* options, weir_runtime** runtime) {
  return guarded(__func__, [&] {
    weir_runtime*& made = cleared(runtime, "runtime");
    const Program& source = required(program, "program");
    const weir_runtime_options given = current(options, "options");
    auto self = std::make_unique<weir_runtime>();
    self->runtime.emplace(source, schema_of(schema, source), runtime_options_of(given),
                          sink_of(*self, given.sink, given.context));
    self->outputs.emplace(self->runtime->outputs());
    self->viewers.emplace(std::max<std::size_t>(given.workers, 1));
    made = self.release();
  });
}

void weir_runtime_free(weir_runtime* runtime) { delete runtime; }

weir_status weir_runtime_inlet(weir_runtime* runtime, const char* name, weir_inlet** inlet) {
  return guarded(__func__, [&] {
    weir_inlet*& made = cleared(inlet, "inlet");
    weir_runtime& self = required(runtime, "runtime");
    weir_inlet opened{self.runtime->inlet(&required(name, "name"))};
    const std::scoped_lock lock(self.inlets_mutex);
    made = &self.inlets.emplace_back(std::move(opened));
  });
}

weir_status weir_inlet_push(weir_inlet* inlet, const weir_batch* batch, const uint64_t* mark,
                            size_t* accepted) {
  return guarded(__func__, [&] {
    if (accepted != nullptr) *accepted = 0;
    weir_inlet& self = required(inlet, "inlet");
    report_offer(self.inlet.push(self.in.view(batch), optional_of(mark)), accepted);
  });
}

weir_status weir_inlet_try_push(weir_inlet* inlet, const weir_batch* batch, const uint64_t* mark,
                                size_t* accepted) {
  return guarded(__func__, [&] {
    cleared(accepted, "accepted");
    weir_inlet& self = required(inlet, "inlet");
    report_offer(self.inlet.try_push(self.in.view(batch), optional_of(mark)), accepted);
  });
}

weir_status weir_inlet_advance(weir_inlet* inlet, int64_t time) {
  return guarded(__func__, [&] { required(inlet, "inlet").inlet.advance(time); });
}

weir_status weir_inlet_finish(weir_inlet* inlet) {
  return guarded(__func__, [&] { required(inlet, "inlet").inlet.finish(); });
}

weir_status weir_inlet_position(const weir_inlet* inlet, uint64_t* mark, uint64_t* rows_since) {
  return guarded(__func__, [&] {
    const Position position = required(inlet, "inlet").inlet.position();
    required(mark, "mark") = position.mark;
    required(rows_since, "rows_since") = position.rows_since;
  });
}

weir_status weir_inlet_index(const weir_inlet* inlet, size_t* index) {
  return guarded(__func__,
                 [&] { required(index, "index") = required(inlet, "inlet").inlet.index(); });
}

weir_status weir_runtime_poll(weir_runtime* runtime, const weir_results** results) {
  return guarded(__func__, [&] {
    const weir_results*& given = cleared(results, "results");
    weir_runtime& self = required(runtime, "runtime");
    if (const Results* ready = self.runtime->poll())
      given = self.polled.view(*ready, self.outputs->all());
  });
}

weir_status weir_runtime_descriptor(weir_runtime* runtime, int* descriptor) {
  return guarded(__func__, [&] {
    int& given = required(descriptor, "descriptor") = -1;
    given = required(runtime, "runtime").runtime->descriptor();
  });
}

weir_status weir_runtime_flush(weir_runtime* runtime) {
  return guarded(__func__, [&] { required(runtime, "runtime").runtime->flush(); });
}

weir_status weir_runtime_snapshot(weir_runtime* runtime, uint64_t* version) {
  return guarded(__func__, [&] {
    const std::uint64_t taken = required(runtime, "runtime").runtime->snapshot().get().version;
    if (version != nullptr) *version = taken;
  });
}

weir_status weir_runtime_stop(weir_runtime* runtime) {
  return guarded(__func__, [&] { required(runtime, "runtime").runtime->stop(); });
}

weir_status weir_runtime_outputs(const weir_runtime* runtime, const weir_output** outputs,
                                 size_t* count) {
  return guarded(__func__, [&] {
    give_array(outputs, "outputs", count,
               [&] { return required(runtime, "runtime").outputs->all(); });
  });
}

weir_status weir_runtime_counters(const weir_runtime* runtime, weir_counters* counters) {
  return guarded(__func__, [&] {
    const RuntimeCounters all = required(runtime, "runtime").runtime->counters();
    write_counters(all, all.snapshots, counters);
  });
}

weir_status weir_runtime_open_bars(const weir_runtime* runtime, uint64_t* count) {
  return guarded(__func__, [&] {
    required(count, "count") = required(runtime, "runtime").runtime->open_bars();
  });
}

weir_status weir_runtime_started_afresh(const weir_runtime* runtime, weir_list** afresh) {
  return guarded(__func__, [&] {
    weir_list*& list = cleared(afresh, "afresh");
    list = new List(required(runtime, "runtime").runtime->started_afresh());
  });
}

}  // extern "C"
}  // namespace weir::c
