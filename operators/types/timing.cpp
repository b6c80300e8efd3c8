#include <fmt/core.h>

#include <array>

#include "operators/types/define.hpp"
#include "operators/windows/ring.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

/// Wide enough for a grid time beyond the last tick.
using WideTime = __int128_t;

class Shift final : public BoundKernel {
 public:
  using BoundKernel::BoundKernel;

  /// Negative if there is no such time.
  static Cell shifted(Cell /*mask*/, Cell time, Cell shift) noexcept {
    Time sum = 0;
    return to_cell(__builtin_add_overflow(int_of(time), int_of(shift), &sum) ? Time{-1} : sum);
  }

  void run(std::size_t rows) override {
    for_rows(mask_, rows, [&](std::size_t row) {
      out_[row] = shifted(1, in_[row], to_cell(shift_));
      if (int_of(out_[row]) < 0) refuse(int_of(in_[row]));
    });
  }

 private:
  [[noreturn]] void refuse(Time time) const {
    throw Error(
        ErrorCode::kData,
        fmt::format("{}: field 'shift' of {} takes the time {} {}", binding_.node().place, shift_,
                    time, shift_ > 0 && time > 0 ? "beyond 64 bits" : "below zero"));
  }

  const Mask& mask_ = *binding_.in_mask(0);
  const Cell* in_ = binding_.in(1);
  Cell* out_ = binding_.out(0);
  Time shift_ = binding_.parameter<Time>("ticks");
};

Operator time_shift(const Settings& settings) {
  return {.inputs = {kN},
          .outputs = {kN},
          .memoryless = true,
          .shifts_time = true,
          .lower = [shift = settings.integer("shift")](Lowering& lowering, Inputs in) -> Streams {
            lowering.compilation.uses_durations = true;
            Stream out = in[0];
            out.time = lowering.compute(
                {.operation = kernel_operation<Shift>("shift time", {{"ticks", shift}}),
                 .reads = {out.mask, out.time},
                 .kept = true,  // It may fail.
                 .on_cells = {Shift::shifted, {0, 0, to_cell(shift)}}},
                ValueClass::kBits);
            return {out};
          }};
}

/// The ring holds each message as two cells: its time, then its value.
class FindPeaks final : public BoundKernel {
 public:
  using BoundKernel::BoundKernel;

  void run(std::size_t rows) override {
    filter_rows(mask_, peaks_, rows, [&](std::size_t row) {
      Slot slot = slot_of(slots_[row]);
      for (const Cell cell : {times_[row], values_[row]}) {
        if (ring_.full(slot)) {
          ring_.replace(slot, cell);
        } else {
          ring_.append(slot, cell);
        }
      }
      return ring_.full(slot) && middle_is_peak(slot, row);
    });
  }

  void release(Slot slot) noexcept override { ring_.release(slot); }
  void save(std::size_t /*part*/, Slot slot, RecordWriter& out) const override {
    ring_.save(slot, out, 2);
  }
  void load(std::size_t /*part*/, Slot slot, RecordReader& in) override {
    ring_.replay(in, [&](Cell cell) { ring_.append(slot, cell); }, 2);
  }

 private:
  /// Looks outwards from the middle: few values stand out for long, so few looks go far.
  bool middle_is_peak(Slot slot, std::size_t row) noexcept {
    const Cell* cells = ring_.cells(slot);
    const std::size_t size = ring_.size();
    const auto message = [&, oldest = ring_.cursor(slot).next](std::size_t age) {
      const std::size_t at = oldest + 2 * age;
      return cells + (at >= size ? at - size : at);
    };
    const std::size_t half = size / 4;
    const double middle = message(half)[1];
    if (middle != middle) return false;
    for (std::size_t away = 1; away <= half; ++away) {
      if (message(half - away)[1] >= middle || message(half + away)[1] >= middle) return false;
    }
    peak_times_[row] = message(half)[0];
    peak_values_[row] = middle;
    return true;
  }

  Ring ring_{binding_, 2};
  const Mask& mask_ = *binding_.in_mask(0);
  const Cell* slots_ = binding_.in(1);
  const Cell* times_ = binding_.in(2);
  const Cell* values_ = binding_.in(3);
  Mask& peaks_ = *binding_.out_mask(0);
  Cell* peak_times_ = binding_.out(1);
  Cell* peak_values_ = binding_.out(2);
};

Operator peak_detector(const Settings& settings) {
  const std::size_t size = settings.size("window_size");
  if (size % 2 == 0) settings.refuse("window_size");
  return {.inputs = {kN},
          .outputs = {kN},
          .shifts_time = true,
          .lower = [size](Lowering& lowering, Inputs in) -> Streams {
            const Part part("peak window",
                            {list_of("values", {{"time", FieldType::kInteger}, {"value"}})});
            const Operation peaks = kernel_operation<FindPeaks>("peaks", {{"rows", size}});
            const std::vector reads{in[0].time, lowering.number(in[0])};
            const Node& node = lowering.find_or_add(
                lowering.stateful(peaks, part, in[0].mask, reads, Ring::states(lowering, 2 * size)),
                {ValueClass::kMask, ValueClass::kBits, ValueClass::kNumber});
            Stream out = lowering.scalar(in[0], node.writes[2], node.writes[0]);
            out.time = node.writes[1];
            return {out};
          }};
}

/// The times t0 + k * interval, k >= 0, and the next of them that is to be emitted.
struct Grid {
  struct Cursor {
    Time next = 0;
    bool exhausted = false;
  };

  /// With the fields of a Cursor at `offset`.
  static Part part(std::size_t offset) {
    return Part("resampler")
        .integer("next time", offset + offsetof(Cursor, next))
        .flag("exhausted", offset + offsetof(Cursor, exhausted));
  }

  static Cursor at(WideTime time) noexcept { return {static_cast<Time>(time), time > kLatest}; }
  /// The last at or before `time`, which is not before t0.
  [[nodiscard]] WideTime floor(Time time) const noexcept {
    return time - (WideTime{time} - *t0) % interval;
  }
  Time take(Cursor& cursor) const noexcept {
    return std::exchange(cursor, at(WideTime{cursor.next} + interval)).next;
  }

  Time interval;
  const Time* t0;  // Null if the input sets it.
};

class ResampleConstant final : public Actor {
 public:
  struct State {
    Grid::Cursor grid;
    double last = 0;
    bool started = false;
  };

  static Part part() {
    return Grid::part(offsetof(State, grid))
        .number("last", offsetof(State, last))
        .flag("started", offsetof(State, started));
  }

  using Actor::Actor;

  void run(std::byte* bytes) override {
    State& state = *reinterpret_cast<State*>(bytes);
    while (!in(0).empty()) {
      const Time time = time_of(in(0).front());
      const std::int64_t tag = tag_of(in(0).front());
      const double x = in(0).number();
      in(0).pop();
      if (!std::exchange(state.started, true)) state.grid = Grid::at(first(time));
      while (!state.grid.exhausted && state.grid.next <= time) {
        const Time at = grid_.take(state.grid);
        emit_number(at, tag, at == time || snap_first_ ? x : state.last);
      }
      state.last = x;
    }
  }

 private:
  [[nodiscard]] WideTime first(Time time) const noexcept {
    if (!grid_.t0) return WideTime{time} + grid_.interval;
    if (time < *grid_.t0) return *grid_.t0;
    return grid_.floor(time) + (snap_first_ ? 0 : grid_.interval);
  }

  Grid grid_{operation().get<Time>("interval"), operation().find<Time>("t0")};
  bool snap_first_ = operation().get<bool>("snap first");
};

class ResampleHermite final : public Actor {
 public:
  struct State {
    Grid::Cursor grid;
    std::array<Time, 4> t{};
    std::array<double, 4> y{};
    std::uint64_t seen = 0;
  };

  static Part part() {
    Part part = Grid::part(offsetof(State, grid)).integer("seen", offsetof(State, seen));
    for (std::size_t i = 0; i < 4; ++i) {
      part.integer(fmt::format("time {}", i + 1), offsetof(State, t) + i * sizeof(Time));
      part.number(fmt::format("value {}", i + 1), offsetof(State, y) + i * sizeof(double));
    }
    return part;
  }

  using Actor::Actor;

  void run(std::byte* bytes) override {
    State& state = *reinterpret_cast<State*>(bytes);
    auto& [cursor, t, y, seen] = state;
    while (!in(0).empty()) {
      t = {t[1], t[2], t[3], time_of(in(0).front())};
      y = {y[1], y[2], y[3], in(0).number()};
      const std::int64_t tag = tag_of(in(0).front());
      in(0).pop();
      if (++seen < 4) continue;
      if (seen == 4) cursor = Grid::at(first(t[1]));
      while (!cursor.exhausted && t[1] <= cursor.next && cursor.next <= t[2]) {
        const Time at = grid_.take(cursor);
        emit_number(at, tag, interpolate(state, at));
      }
    }
  }

 private:
  [[nodiscard]] WideTime first(Time time) const noexcept {
    if (!grid_.t0) return time;
    if (time <= *grid_.t0) return *grid_.t0;
    return grid_.floor(time - 1) + grid_.interval;
  }

  static double interpolate(const State& state, Time at) noexcept {
    const auto& [cursor, t, y, seen] = state;
    const double u = static_cast<double>(ticks_between(t[1], at)) /
                     static_cast<double>(ticks_between(t[1], t[2]));
    const double u2 = u * u;
    const double u3 = u2 * u;
    const double m0 = (y[1] - y[0]) / 2 + (y[2] - y[1]) / 2;
    const double m1 = (y[2] - y[1]) / 2 + (y[3] - y[2]) / 2;
    return (2 * u3 - 3 * u2 + 1) * y[1] + (u3 - 2 * u2 + u) * m0 + (-2 * u3 + 3 * u2) * y[2] +
           (u3 - u2) * m1;
  }

  Grid grid_{operation().get<Time>("interval"), operation().find<Time>("t0")};
};

template <class Resampler>
Operator resampler(const Settings& settings, const char* name,
                   std::vector<NodeParameter> parameters) {
  if (settings.has("t0")) parameters.push_back({"t0", settings.integer("t0")});
  return {
      .inputs = {kN},
      .outputs = {kN},
      .pace = Pace::kRising,
      .shifts_time = true,
      .needs_order = true,
      .act = [=, interval = settings.duration("interval")](Lowering& lowering, Inputs in) {
        Operation operation = actor_operation<Resampler>(name, parameters);
        operation.parameters.push_back({"interval", lowering.ticks(interval, "field 'interval'")});
        ActorPlan actor = numeric_actor(lowering, in, operation, false);
        actor.keep(lowering, typename Resampler::State{}, Resampler::part());
        return actor;
      }};
}

}  // namespace

void define_timing(TypeList& types) {
  const FieldSpec interval =
      field("interval", FieldKind::kDuration, "From one output to the next.");
  const FieldSpec t0 =
      field("t0", FieldKind::kInteger, "The grid's first time; otherwise the input sets it.")
          .optional();
  types.group("Time");
  types.add("TimeShift", "number → number",
            "x at a later or earlier time. A time below zero ends the run.",
            {field("shift", FieldKind::kInteger, "Ticks to add.")}, time_shift);
  types.add("PeakDetector", "number → number",
            "The middle input of a full window, at its own time, if it is above all the others.",
            {field("window_size", FieldKind::kWindow, "How many inputs the window holds.")
                 .at_least(3)
                 .as("an odd integer of at least 3")},
            peak_detector);
  types.add("ResamplerConstant", "number → number",
            "The last value, at each time of a regular grid.",
            {interval, t0,
             field("snapFirst", FieldKind::kBoolean,
                   "If 1, the grid starts at or before the first input, and takes the next value "
                   "rather than the last.")
                 .or_else("0")
                 .as("0 or 1")},
            [](const Settings& settings) {
              return resampler<ResampleConstant>(settings, "resample",
                                                 {{"snap first", settings.boolean("snapFirst")}});
            });
  types.add("ResamplerHermite", "number → number",
            "A cubic through the last four inputs, at each time of a regular grid.", {interval, t0},
            [](const Settings& settings) {
              return resampler<ResampleHermite>(settings, "resample cubically", {});
            });
}

}  // namespace weir
