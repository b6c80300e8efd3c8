#include <algorithm>

#include "tests/reference/generator/recipes.hpp"

namespace reference {
namespace {

using weir::PortType;
using Type = const std::string&;

Time some_duration(Random& random) { return random.one_of({1, 2, 3, 5, 10, 40}); }
double some_alpha(Random& random) { return random.one_of({0.1, 0.25, 0.5, 1.0}); }

void time_window(Sketch& sketch, Type type) {
  Random& random = sketch.random();
  const std::string aggregate = random.one_of({"sum", "mean", "count", "min", "max", "std"});
  const Json fields = Json::object({{"duration", some_duration(random)}, {"aggregate", aggregate}});
  Stream& out = sketch.add(type, fields, {sketch.number()});
  if (aggregate == "std") out.column().error = kDeviationError;
}

/// A half-life's weight is not exact, so its input is kept between 1 and 3, or is NaN.
void exponential_mean(Sketch& sketch, Type type) {
  Random& random = sketch.random();
  const Stream x = sketch.number();
  if (random.percent(50)) {
    sketch.add(type, Json::object({{"alpha", some_alpha(random)}}), {x});
    return;
  }
  Stream& sine = sketch.add("Sin", {}, {x});
  sine.column().error = kFunctionError;
  Stream& tame = sketch.add("Add", Json::object({{"value", 2}}), {sine});
  tame.column().error = kFunctionError + kRoundingError;
  const Json fields = Json::object({{"half_life", some_duration(random)}});
  sketch.add(type, fields, {tame}).column().error = kDeviationError;
}

void bars(Sketch& sketch, Type type) {
  const Json fields = Json::object({{"interval", some_duration(sketch.random())}});
  Stream& out = sketch.add(type, fields, {sketch.number()});
  const Column value = out.column();
  out.type = PortType::kVectorNumber;
  out.columns.clear();
  for (const char* name : {"start", "first", "max", "min", "last", "sum", "count"}) {
    out.columns.emplace_back(value).name = name;
  }
  out.column().kind = weir::Kind::kInt64;
  out.clock = sketch.draft().fresh_number();
  out.bursts = true;
  // Inside a composite, bars that lead nowhere would often leave the result open.
  if (sketch.depth() > 0 && sketch.random().percent(80)) sketch.hide_older();
}

void latest(Sketch& sketch, Type type) {
  const Stream rows = sketch.vector();
  Stream values = sketch.vector(Need::kAny);
  if (values.sources == rows.sources) values = sketch.vector(Need::kAny);
  Stream result = rows;
  result.columns.insert(result.columns.end(), values.columns.begin(), values.columns.end());
  Stream& out = sketch.add(type, Json::object({{"hint", values.columns.size()}}), {rows, values});
  carry_named(result, out).clock = rows.clock;
}

/// A formula as its text, and as the tree that the interpreter reads.
struct Formula {
  enum Binding { kEither, kBoth, kNegated, kComparison, kSum, kProduct, kSign, kRaised, kAtom };

  std::string text;
  Json tree;
  int binding = kAtom;
  double error = 0;

  /// With parentheses only where they are needed, so that precedence is tested.
  std::string text_at(int least) const { return binding >= least ? text : "(" + text + ")"; }
};

class FormulaWriter {
 public:
  FormulaWriter(Sketch& sketch, Stream input)
      : sketch_(sketch), random_(sketch.random()), visible_(std::move(input)) {}

  /// Writes the next output, which later formulas may read.
  Formula select(Column& output) {
    Formula formula;
    if (random_.percent(15)) {
      formula = column(Need::kAny);
      output = visible_.columns[formula.tree["column"].count()];
      output.plain_copy_of = 0;
    } else {
      formula = random_.percent(25) ? inexact() : exact(random_.between(1, 3));
      output.error = formula.error;
    }
    for (const Column& column : visible_.columns) output.depends_on |= column.depends_on;
    output.name = 'y' + std::to_string(sketch_.draft().fresh_number());
    visible_.columns.push_back(output);
    formula.text = output.name + " = " + formula.text;
    return formula;
  }

  Formula exact(std::size_t depth) {
    if (depth == 0) return random_.percent(25) ? number(std::abs(random_.constant())) : column();
    const Formula x = exact(depth - 1);
    const std::size_t choice = random_.below(20);
    if (choice < 8) return infix(x, exact(random_.below(depth)));
    if (choice < 14) return stateful(x);
    if (choice < 16) {
      return call(random_.one_of({"abs", "sqrt", "log10", "floor", "ceil", "round", "sign"}), {x});
    }
    if (choice == 16) return call("pow", {x, exact(0)});
    if (choice == 17) return call("if", {x, exact(depth - 1), exact(depth - 1)});
    if (choice == 18) return {"-" + x.text_at(Formula::kRaised), tree("neg", {x}), Formula::kSign};
    const std::string word = random_.one_of({"not ", "!"});
    return {word + x.text_at(Formula::kAtom), tree("not", {x}), Formula::kNegated};
  }

 private:
  static Json tree(const std::string& op, const std::vector<Formula>& operands) {
    Json json = Json::object({{"op", op}, {"of", Json::array()}});
    for (const Formula& operand : operands) json.field("of").push(operand.tree);
    return json;
  }

  static Formula number(double value) {
    return {Json(value).dump(), Json::object({{"number", value}})};
  }

  static Formula call(const std::string& name, const std::vector<Formula>& operands) {
    std::string text;
    for (const Formula& operand : operands) text += (text.empty() ? "" : ", ") + operand.text;
    return {name + "(" + text + ")", tree(name, operands)};
  }

  static Formula with_argument(Formula call, const char* field, const Json& value,
                               const char* unit = "") {
    call.text.insert(call.text.size() - 1, ", " + value.dump() + unit);
    call.tree.field(field) = value;
    return call;
  }

  Formula column(Need need = Need::kExact) {
    const std::size_t index = sketch_.choose_column(visible_, need);
    const std::string quote = random_.one_of({"", "", "", "`", "\""});
    return {quote + visible_.columns[index].name + quote, Json::object({{"column", index}})};
  }

  Formula infix(const Formula& a, const Formula& b) {
    using enum Formula::Binding;
    const int binding = random_.one_of(
        {kEither, kBoth, kComparison, kComparison, kSum, kSum, kSum, kProduct, kProduct, kRaised});
    const std::string op = binding == kEither    ? random_.one_of({"or", "||"})
                           : binding == kBoth    ? random_.one_of({"and", "&&"})
                           : binding == kSum     ? random_.one_of({"+", "-"})
                           : binding == kProduct ? random_.one_of({"*", "/", "%"})
                           : binding == kRaised
                               ? "^"
                               : random_.one_of({"<", "<=", ">", ">=", "==", "!=", "<>"});
    const int left = binding == kRaised || binding == kComparison ? binding + 1 : binding;
    const int right = binding == kRaised ? binding : binding + 1;
    return {a.text_at(left) + " " + op + " " + b.text_at(right), tree(op, {a, b}), binding};
  }

  Formula windowed(const std::string& aggregate, const Formula& x) {
    const Formula all = call(aggregate, {x});
    return random_.percent(60) ? with_argument(all, "rows", random_.window())
                               : with_argument(all, "duration", some_duration(random_), "ms");
  }

  Formula stateful(const Formula& x) {
    if (random_.percent(55)) {
      return windowed(random_.one_of({"sum", "mean", "min", "max", "count"}), x);
    }
    if (random_.percent(20)) return with_argument(call("ema", {x}), "alpha", some_alpha(random_));
    if (random_.percent(10)) return call("count", {});
    return call(random_.one_of({"sum", "min", "max", "count", "diff", "prev"}), {x});
  }

  Formula inexact() {
    const Formula x = exact(random_.below(2));
    const Formula tame{"2 + sin(" + x.text + ")", tree("+", {number(2), call("sin", {x})})};
    Formula result = random_.one_of(
        {windowed("std", x), windowed("std", x), call("std", {x}), call("mean", {call("abs", {x})}),
         with_argument(call("ema", {tame}), "half_life", some_duration(random_), "ms"),
         call(random_.one_of({"exp", "log", "sin", "cos", "tan"}), {x})});
    result.error = kDeviationError;
    return result;
  }

  Sketch& sketch_;
  Random& random_;
  Stream visible_;
};

void expression(Sketch& sketch, Type type) {
  const Stream x = sketch.vector();
  if (!has_names(x)) return;
  FormulaWriter writer(sketch, x);
  Json fields = Json::object({{"select", Json::array()}});
  Json trees = fields;
  std::vector<Column> outputs(sketch.random().between(1, 3));
  for (Column& output : outputs) {
    const Formula formula = writer.select(output);
    fields.field("select").push(formula.text);
    trees.field("select").push(formula.tree);
  }
  if (sketch.random().percent(30)) {
    const Formula test = writer.exact(sketch.random().between(1, 2));
    fields.field("where") = test.text;
    trees.field("where") = test.tree;
  }
  fields.field("hint") = trees;
  Stream& out = sketch.add(type, fields, {x});
  out.type = PortType::kVectorNumber;
  out.columns = outputs;
}

}  // namespace

std::vector<Recipe> stream_recipes() {
  return {
      {time_window, {"TimeWindow"}, 25},
      {exponential_mean, {"ExponentialMovingAverage"}, 12},
      {bars, {"Bars"}, 70},
      {latest, {"Latest"}, 25},
      {expression, {"Expression"}, 60},
  };
}

}  // namespace reference
