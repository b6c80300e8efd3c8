#include "operators/types/define.hpp"

namespace weir {
namespace {

/// An operator whose node is `add(lowering, mask, x, parameters...)`.
template <class Add, class... Parameters>
Operator over_rows(bool total, Add add, const Parameters&... parameters) {
  return aggregating(total, [=](Lowering& lowering, const Stream& in, ValueId x) {
    return add(lowering, in.mask, x, parameters...);
  });
}

Operator counting(PortType input) {
  return {.inputs = {input},
          .outputs = {kN},
          .total = true,
          .lower = [](Lowering& lowering, Inputs in) -> Streams {
            return {lowering.scalar(in[0],
                                    running(lowering, in[0].mask, kNone, Running::kCount).value)};
          }};
}

Operator difference(const Settings& settings) {
  const bool at_newer_time = settings.boolean("use_oldest_time");
  Operator op{.inputs = {kN}, .outputs = {kN}, .shifts_time = !at_newer_time};
  op.lower = [at_newer_time](Lowering& lowering, Inputs in) -> Streams {
    const Computed change =
        running(lowering, in[0].mask, lowering.number(in[0]), Running::kDifference);
    Stream out = lowering.scalar(in[0], change.value, change.ready);
    if (!at_newer_time) {
      // The kernel only moves cells, so it can move times.
      out.time = running(lowering, in[0].mask, in[0].time, Running::kPrevious).value;
      lowering.plan.values[out.time].type = ValueClass::kBits;
    }
    return {out};
  };
  return op;
}

Operator windowed(const Statistic& statistic, const Settings& settings) {
  const std::size_t size = settings.size("window_size");
  if (size >= least_values_of(statistic)) return over_rows(false, row_window, statistic, size);
  return over_rows(false, [](Lowering& lowering, ValueId mask, ValueId) {
    return Computed{lowering.constant(0), mask};
  });
}

std::vector<double> taps(const Settings& settings, const char* name) {
  std::vector<double> values = settings.numbers(name);
  settings.check_window(name, values.size());
  return values;
}

void define_running(TypeList& types) {
  const auto add = [&](const char* name, Running kind, const char* help) {
    types.add(name, "number → number", help, {},
              [kind](const Settings&) { return over_rows(true, running, kind); });
  };
  types.group("Running aggregates");
  types.add("CountNumber", "number → number", "1, 2, 3, ...", {},
            [](const Settings&) { return counting(kN); });
  types.add("CountBoolean", "boolean → number", "1, 2, 3, ..., for true and false alike.", {},
            [](const Settings&) { return counting(kB); });
  add("CumulativeSum", Running::kSum, "The compensated sum of all inputs.");
  add("MinTracker", Running::kMin, "The least input so far; NaN is ignored.");
  add("MaxTracker", Running::kMax, "The greatest input so far; NaN is ignored.");
  types.add("Difference", "number → number", "x less the input before it, from the second on.",
            {field("use_oldest_time", FieldKind::kBoolean,
                   "If false, it emits at the older input's time, as RtBot documents.")
                 .or_else("true")},
            difference);
  types.add("RelativeStrengthIndex", "number → number", "Wilder's RSI, from input n + 1 on.",
            {field("n", FieldKind::kInteger, "The period.").at_least(1).also("window_size")},
            [](const Settings& settings) {
              return over_rows(false, relative_strength, settings.size("n"));
            });
}

}  // namespace

void define_aggregates(TypeList& types) {
  define_running(types);

  const FieldSpec size =
      field("window_size", FieldKind::kWindow, "How many inputs the window holds.").at_least(1);
  const auto add = [&](const char* name, const Statistic& statistic, const char* help) {
    types.add(name, "number → number", help, {size},
              [statistic](const Settings& settings) { return windowed(statistic, settings); });
  };
  types.group("Windows of rows");
  add("MovingSum", statistics::Sum{}, "The sum of a full window, correctly rounded.");
  add("MovingAverage", statistics::Mean{}, "The mean of a full window.");
  add("StandardDeviation", statistics::Deviation{},
      "The sample deviation of a full window; 0 for a window of one.");
  types.add("WindowMinMax", "number → number",
            "The least or greatest of a full window; NaN only if all are.",
            {size, field("mode", FieldKind::kText, "Which of the two.")
                       .or_else("\"min\"")
                       .as(R"("min" or "max")")},
            [](const Settings& settings) {
              if (settings.choice("mode", {"min", "max"}) == 0)
                return windowed(statistics::Min{}, settings);
              return windowed(statistics::Max{}, settings);
            });
  types.add("MovingKeyCount", "number → number",
            "How many of the window equal x, itself included; from the first input on.", {size},
            [](const Settings& settings) {
              return over_rows(true, equal_count, settings.size("window_size"));
            });
  types.add("FiniteImpulseResponse", "number → number",
            "The last inputs, each times its coefficient, summed.",
            {field("coeff", FieldKind::kNumbers, "The first is for the newest input.").at_least(1)},
            [](const Settings& settings) {
              return over_rows(false, finite_response, taps(settings, "coeff"));
            });
  types.add("InfiniteImpulseResponse", "number → number",
            "The last inputs times `b_coeffs`, less the last outputs times `a_coeffs`.",
            {field("b_coeffs", FieldKind::kNumbers, "The first is for the newest input.")
                 .at_least(1)
                 .also("b"),
             field("a_coeffs", FieldKind::kNumbers,
                   "The first is for the previous output; there is no leading 1.")
                 .at_least(1)
                 .also("a")},
            [](const Settings& settings) {
              const std::vector<double> b = taps(settings, "b_coeffs");
              return over_rows(false, infinite_response, b, taps(settings, "a_coeffs"));
            });
}

}  // namespace weir
