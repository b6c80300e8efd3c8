#include <fmt/format.h>

#include <array>
#include <stdexcept>

#include "operators/types/define.hpp"
#include "operators/windows/bar_grid.hpp"

namespace weir {
namespace {

class Bars final : public BoundKernel {
 public:
  static constexpr std::array kColumns{"start", "first", "max", "min", "last", "sum", "count"};

  struct Bar {
    BarGrid::Span span{};  // Of the last bar, if none is open.
    double first = 0;
    double max = kNaN;
    double min = kNaN;
    double last = 0;
    double sum = 0;
    double compensation = 0;
    double count = 0;  // 0 if there is no open bar.
  };

  static Part part() {
    return Part("bar")
        .integer("start", offsetof(Bar, span.start))
        .integer("end", offsetof(Bar, span.end))
        .number("first", offsetof(Bar, first))
        .number("max", offsetof(Bar, max))
        .number("min", offsetof(Bar, min))
        .number("last", offsetof(Bar, last))
        .number("sum", offsetof(Bar, sum))
        .number("compensation", offsetof(Bar, compensation))
        .number("count", offsetof(Bar, count));
  }

  explicit Bars(Binding& binding) : BoundKernel(binding) {
    for (std::size_t i = 0; i < out_.size(); ++i) out_[i] = binding.out(2 + i);
  }

  void run(std::size_t rows) override {
    filter_rows(rows_, closed_, rows, [&](std::size_t row) {
      Bar& bar = bar_(slot_of(slots_[row]));
      bool closed = advances_ != nullptr && advances_->test(row) &&
                    close(bar, horizon(row), advance_times_[row], row);
      if (!inputs_.test(row)) return closed;
      closed = closed || close(bar, int_of(times_[row]), times_[row], row);
      add(bar, int_of(times_[row]), values_[row]);
      return closed;
    });
  }

  [[nodiscard]] OpenBars open_bars(Slot slot) const noexcept override {
    const Bar& bar = bar_(slot);
    return bar.count == 0 ? OpenBars{} : OpenBars{bar.span.start, bar.span.end, true};
  }

 private:
  /// Final advances count their rounds down from kLatest. Until its own, bars further up may still
  /// bring something for the open bar.
  [[nodiscard]] Time horizon(std::size_t row) const noexcept {
    const Time time = int_of(advance_times_[row]);
    const Time horizon = int_of(horizons_[row]);
    if (horizon <= time) return horizon;
    return horizon <= kLatest - round_ ? kLatest : time;
  }

  bool close(Bar& bar, Time now, Cell at, std::size_t row) const noexcept {
    if (bar.count == 0 || now < bar.span.end) return false;
    const std::array cells{
        to_cell(bar.span.start), bar.first, bar.max, bar.min, bar.last, bar.sum, bar.count};
    for (std::size_t i = 0; i < cells.size(); ++i) out_[i][row] = cells[i];
    closing_times_[row] = at;
    bar = {bar.span};
    return true;
  }

  void add(Bar& bar, Time time, double x) {
    if (bar.count++ == 0) {
      // No interval is emitted twice: what comes too late for one counts in the next.
      if (bar.span.start != bar.span.end) time = std::max(time, bar.span.end);
      // Most keys open the bar that the last one did, and a time zone is slow to ask.
      if (time < recent_.start || time >= recent_.end) recent_ = grid_->around(time);
      bar.span = recent_;
      bar.first = x;
    }
    bar.max = statistics::Max::pick(bar.max, x);
    bar.min = statistics::Min::pick(bar.min, x);
    bar.last = x;
    compensated_add(bar.sum, bar.compensation, x);
  }

  const Mask& rows_ = *binding_.in_mask(0);
  const Cell* slots_ = binding_.in(1);
  const Mask& inputs_ = *binding_.in_mask(2);
  const Cell* times_ = binding_.in(3);
  const Cell* values_ = binding_.in(4);
  const Mask* advances_ = binding_.in_mask(5);
  const Cell* horizons_ = binding_.in(6);
  const Cell* advance_times_ = binding_.in(7);
  Mask& closed_ = *binding_.out_mask(0);
  Cell* closing_times_ = binding_.out(1);
  std::array<Cell*, kColumns.size()> out_{};
  InSlot<Bar> bar_ = binding_.state<Bar>(0);
  const BarGrid* grid_ = &binding_.parameter<BarGrid>("grid");
  /// The first of the final advances that may close a bar before its end.
  Time round_ = binding_.parameter<Time>("round");
  BarGrid::Span recent_{};
};

Streams lower_bars(Lowering& lowering, const Stream& in, const BarGrid& grid) {
  const Stream advance = lowering.context.advance;
  // Any Bars that was lowered earlier may feed this one.
  const Time round = lowering.context.input_times ? 0 : std::ssize(lowering.compilation.grids);
  if (!advance.silent()) {
    lowering.compilation.grids.push_back(std::make_shared<const BarGrid>(grid));
    lowering.compilation.bars_follow_input &= lowering.context.input_times;
  }
  Node node = lowering.stateful(
      kernel_operation<Bars>("bars", {{"grid", Structure::of(grid)}, {"round", round}}),
      Bars::part(), lowering.either(in.mask, advance.mask),
      {in.mask, in.time, lowering.number(in), advance.mask,
       advance.silent() ? kNone : advance.columns.front().value, advance.time},
      {lowering.state<Bars::Bar>()});
  std::vector writes(2 + Bars::kColumns.size(), ValueClass::kNumber);
  writes[0] = ValueClass::kMask;
  writes[1] = writes[2] = ValueClass::kBits;
  const std::vector<ValueId> values = lowering.add(std::move(node), writes).writes;

  Stream out{values[0], values[1], lowering.choose(in.mask, in.tag, advance.tag)};
  for (const char* name : Bars::kColumns)
    out.columns.push_back({name, Kind::kNumber, values[2 + out.columns.size()]});
  out.columns.front().kind = Kind::kInt64;
  out.columns.front().is_time = true;
  return {out};
}

Operator bars(const Settings& settings) {
  const std::string zone = settings.has("timezone") ? settings.text("timezone") : "";
  return {.inputs = {kN},
          .outputs = {kV},
          .shifts_time = true,
          .needs_order = true,
          .closes_bars = true,
          .lower = [zone, interval = settings.duration("interval")](Lowering& lowering, Inputs in) {
            const Time ticks = lowering.ticks(interval, "field 'interval'");
            try {
              const std::int64_t tick_ns = lowering.compilation.schema.tick.count();
              return lower_bars(lowering, in[0],
                                zone.empty() ? BarGrid(ticks) : BarGrid(ticks, zone, tick_ns));
            } catch (const std::invalid_argument& problem) {
              lowering.fail("field 'timezone' (\"" + zone + "\") " + problem.what());
            }
          }};
}

std::vector<std::string> statistic_names() {
  std::vector<std::string> names;
  names.reserve(kStatistics.size());
  for (const Statistic& statistic : kStatistics) names.emplace_back(name_of(statistic));
  return names;
}

Operator trailing(const Settings& settings) {
  const Statistic statistic = kStatistics[settings.choice("aggregate", statistic_names())];
  const auto add = [statistic, duration = settings.duration("duration")](
                       Lowering& lowering, const Stream& in, ValueId x) {
    return time_window(lowering, in.mask, in.time, x, statistic,
                       lowering.ticks(duration, "field 'duration'"));
  };
  Operator op = aggregating(least_values_of(statistic) == 1, add);
  op.needs_order = true;
  return op;
}

Operator exponential(const Settings& settings) {
  if (settings.has("alpha") == settings.has("half_life"))
    settings.fail("alpha", "or 'half_life' must be given, and not both");
  if (settings.has("alpha")) {
    const double alpha = settings.number("alpha");
    if (alpha <= 0 || alpha > 1) settings.refuse("alpha");
    return aggregating(true, [alpha](Lowering& lowering, const Stream& in, ValueId x) {
      return exponential_mean(lowering, in.mask, x, alpha);
    });
  }
  const Duration life = settings.duration("half_life");
  Operator op = aggregating(true, [life](Lowering& lowering, const Stream& in, ValueId x) {
    return decaying_mean(lowering, in.mask, in.time, x, lowering.ticks(life, "field 'half_life'"));
  });
  op.needs_order = true;
  return op;
}

}  // namespace

void define_time_aggregates(TypeList& types) {
  const std::vector<std::string> names = statistic_names();
  types.group("Windows of time");
  types.add(
      "TimeWindow", "number → number", "An aggregate of the inputs in (t - duration, t].",
      {field("duration", FieldKind::kDuration, "How far back it reaches."),
       field("aggregate", FieldKind::kText,
             "`std` and `var` are of the sample, and need two values.")
           .as(fmt::format(R"("{}" or "{}")", fmt::join(names.begin(), names.end() - 1, R"(", ")"),
                           names.back()))},
      trailing);
  types.add(
      "ExponentialMovingAverage", "number → number",
      "A mean that forgets, by one of its two fields. The first input starts it.",
      {field("alpha", FieldKind::kNumber, "The weight of each new input.")
           .as("a number above 0, up to 1")
           .optional(),
       field("half_life", FieldKind::kDuration, "The time in which the past loses half its weight.")
           .optional()},
      exponential);
  types.add(
      "Bars", "number → vector",
      "[start, first, max, min, last, sum, count] of each interval, when it closes.",
      {field("interval", FieldKind::kDuration, "The length of a bar."),
       field("timezone", FieldKind::kText, "Aligns bars to its midnights rather than to the epoch.")
           .optional()},
      bars);
}

}  // namespace weir
