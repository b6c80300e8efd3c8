// Expression, and the aggregates that it shares with TimeWindow and ExponentialMovingAverage.
//
// A formula is read from the hint, as a tree: {"op": "+", "of": [a, b]}. The leaves are
// {"number": 2} and {"column": 0}, where the outputs so far follow the input's columns. An
// aggregate has "rows" or "duration", or neither; "ema" has "alpha" or "half_life".

#include <algorithm>
#include <cmath>
#include <map>

#include "tests/reference/interpreter/arithmetic.hpp"
#include "tests/reference/interpreter/bytecode.hpp"
#include "tests/reference/interpreter/operators.hpp"

namespace reference {
namespace {

using Result = std::optional<double>;
using TimedSeries = std::function<Result(Time, double)>;

Result summarize(const std::string& aggregate, std::span<const double> values) {
  Window window(values.size());
  for (const double x : values) window.push(x);
  if (aggregate == "sum") return window.sum();
  if (aggregate == "mean") return window.mean();
  if (aggregate == "min") return window.least();
  if (aggregate == "max") return window.greatest();
  if (aggregate == "count") return static_cast<double>(values.size());
  return values.size() > 1 ? Result(window.deviation()) : std::nullopt;
}

TimedSeries over_time(const std::string& aggregate, Time duration) {
  return [=, times = std::vector<Time>(), values = std::vector<double>()](Time time,
                                                                          double x) mutable {
    times.push_back(times.empty() ? time : std::max(time, times.back()));
    values.push_back(x);
    const auto recent = times.end() - std::ranges::upper_bound(times, times.back() - duration);
    return summarize(aggregate, std::span(values).last(static_cast<std::size_t>(recent)));
  };
}

/// With no `rows`, over all.
TimedSeries over_rows(const std::string& aggregate, std::size_t rows) {
  return [=, values = std::vector<double>()](Time /*time*/, double x) mutable -> Result {
    values.push_back(x);
    if (values.size() < rows) return std::nullopt;
    return summarize(aggregate, std::span(values).last(rows > 0 ? rows : values.size()));
  };
}

/// As CumulativeSum, MinTracker and MaxTracker.
TimedSeries running(const std::string& aggregate) {
  const double first = aggregate == "sum" ? 0 : aggregate == "min" ? kInfinity : -kInfinity;
  return [=, y = first, compensation = 0.0](Time /*time*/, double x) mutable {
    if (aggregate == "sum") add_compensated(y, compensation, x);
    if ((aggregate == "min" && x < y) || (aggregate == "max" && x > y)) y = x;
    return y;
  };
}

TimedSeries exponential_mean(const Json& fields) {
  return [&fields, mean = Result(), last = Time()](Time time, double x) mutable -> Result {
    if (!std::isfinite(x)) return x;
    if (!mean) {
      last = time;
      return mean = x;
    }
    const auto elapsed = static_cast<double>(std::max(time, last) - last);
    last = std::max(time, last);
    const double weight =
        fields["alpha"].number(1 - std::exp2(-elapsed / fields["half_life"].number(1)));
    return mean = *mean + weight * (x - *mean);
  };
}

TimedSeries make_timed_series(const Json& tree) {
  const std::string op = tree["op"].text();
  if (op == "ema") return exponential_mean(tree);
  if (op == "diff" || op == "prev") {
    return [op, last = Result()](Time /*time*/, double x) mutable {
      const Result previous = std::exchange(last, x);
      return previous && op == "diff" ? x - *previous : previous;
    };
  }
  if (tree.has("duration")) return over_time(op, tree["duration"].integer());
  const bool is_running = !tree.has("rows") && (op == "sum" || op == "min" || op == "max");
  return is_running ? running(op) : over_rows(op, tree["rows"].count());
}

const std::map<std::string, Opcode>& opcodes() {
  using enum Opcode;
  static const std::map<std::string, Opcode> all{
      {"+", kAdd},     {"-", kSub},       {"*", kMul},     {"/", kDiv},   {"^", kPow},
      {"pow", kPow},   {"<", kLt},        {"<=", kLte},    {">", kGt},    {">=", kGte},
      {"==", kEq},     {"=", kEq},        {"!=", kNeq},    {"<>", kNeq},  {"and", kAnd},
      {"&&", kAnd},    {"or", kOr},       {"||", kOr},     {"not", kNot}, {"!", kNot},
      {"neg", kNeg},   {"abs", kAbs},     {"sqrt", kSqrt}, {"exp", kExp}, {"log", kLog},
      {"sin", kSin},   {"log10", kLog10}, {"cos", kCos},   {"tan", kTan}, {"floor", kFloor},
      {"ceil", kCeil}, {"round", kRound}, {"sign", kSign}};
  return all;
}

bool has_state(const Json& tree) {
  const std::string op = tree["op"].text("if");
  return (op != "if" && op != "%" && !opcodes().contains(op)) ||
         std::ranges::any_of(tree["of"].items(), has_state);
}

class Expression {
 public:
  explicit Expression(const Json& trees) : trees_(trees) {}

  void operator()(const Row& row, const Emitter& emit) {
    Cells columns = row.inputs[0];
    Cells outputs;
    for (const Json& tree : trees_["select"].items()) {
      outputs.push_back(evaluate(tree, row.time, columns));
      columns.push_back(outputs.back());
    }
    const Cell test = trees_.has("where") ? evaluate(trees_["where"], row.time, columns) : 1.0;
    if (is_missing(test) || to_number(test) == 0) return;
    if (!std::ranges::all_of(outputs, is_missing)) emit(outputs);
  }

 private:
  Cell evaluate(const Json& tree, Time time, const Cells& columns) {
    if (tree.has("number")) return tree["number"].number();
    if (tree.has("column")) return columns.at(tree["column"].count());
    const std::string op = tree["op"].text();
    Cells x;  // Windows see every row, also in a branch that is not taken.
    for (const Json& operand : tree["of"].items()) x.push_back(evaluate(operand, time, columns));
    if (op == "if" && !is_missing(x[0])) {
      const Cell& taken = x[to_number(x[0]) != 0 ? 1 : 2];
      return is_missing(taken) ? taken : to_number(taken);
    }
    if (std::ranges::any_of(x, is_missing)) return Missing();
    if ((op == "/" || op == "%") && to_number(x[1]) == 0) return Missing();
    if (op == "%") return std::fmod(to_number(x[0]), to_number(x[1]));
    if (const auto found = opcodes().find(op); found != opcodes().end()) {
      return x.size() == 1 ? apply(found->second, to_number(x[0]))
                           : apply(found->second, to_number(x[0]), to_number(x[1]));
    }
    TimedSeries& series = series_[&tree];
    if (!series) series = make_timed_series(tree);
    const Result y = series(time, op == "count" ? 0 : to_number(x[0]));
    return y ? Cell(*y) : Cell();
  }

  const Json& trees_;
  std::map<const Json*, TimedSeries> series_;
};

}  // namespace

bool is_stateless_expression(const Node& node) {
  return std::ranges::none_of(node.hint()["select"].items(), has_state) &&
         !has_state(node.hint()["where"]);
}

RowBehaviour make_formula(const Node& node) {
  const Json& fields = node.fields;
  if (node.type == "Expression") return Expression(node.hint());
  if (!node.is({"TimeWindow", "ExponentialMovingAverage"})) return {};
  TimedSeries series = node.type == "TimeWindow"
                           ? over_time(fields["aggregate"].text(), fields["duration"].integer())
                           : exponential_mean(fields);
  return [series = std::move(series)](const Row& row, const Emitter& emit) {
    if (const Result y = series(row.time, row.number())) emit(*y);
  };
}

}  // namespace reference
