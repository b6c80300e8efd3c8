#include <cmath>

#include "tests/reference/generator/recipes.hpp"

namespace reference {
namespace {

using weir::PortType;
using Type = const std::string&;

Json some_value(Sketch& sketch) { return Json::object({{"value", sketch.random().constant()}}); }

Json port_count(Sketch& sketch, std::size_t count) {
  if (count == 2 && sketch.random().percent(50)) return Json::object();
  return Json::object({{sketch.random().percent(90) ? "numPorts" : "num_ports", count}});
}

std::size_t some_ports(Sketch& sketch) { return sketch.random().one_of({2U, 2U, 2U, 3U, 4U}); }

Json some_window(Sketch& sketch) {
  return Json::object({{"window_size", sketch.random().window()}});
}

void with_value(Sketch& sketch, Type type) {
  const Stream x = sketch.number();
  Json fields = some_value(sketch);
  if (type == "LessThanOrEqualToReplace") fields.field("replaceBy") = sketch.random().constant();
  if ((type.ends_with("EQ") || type.ends_with("EqualTo")) && sketch.random().percent(70)) {
    const bool epsilon = type.ends_with("EqualTo") && sketch.random().percent(80);
    fields.field(epsilon ? "epsilon" : "tolerance") = sketch.random().one_of({0.5, 1.0, 3.0});
  }
  Stream& out = sketch.add(type, fields, {x});
  if (type.starts_with("Compare")) out.type = PortType::kBoolean;
}

void without_fields(Sketch& sketch, Type type) { sketch.add(type, {}, {sketch.number()}); }

void rounding(Sketch& sketch, Type type) {
  sketch.add(type, {}, {sketch.number()}).column().repeats = true;
}

void function(Sketch& sketch, Type type) {
  sketch.add(type, {}, {sketch.number()}).column().error = kFunctionError;
}

/// These leave a relative error as it is, but for a rounding.
void well_conditioned(Sketch& sketch, Type type) {
  const Stream x = sketch.number(Need::kNumber);
  Json fields = type == "Scale" ? some_value(sketch) : Json();
  if (type == "WindowMinMax") {
    fields = some_window(sketch);
    if (sketch.random().percent(80)) fields.field("mode") = sketch.random().one_of({"min", "max"});
  }
  const double error = x.column().error;
  Column& out = sketch.add(type, fields, {x}).column();
  out.error = error > 0 ? error + kRoundingError : 0;
  out.small_int64 = type == "Identity" && x.column().small_int64;
}

void product(Sketch& sketch, Type type) {
  const std::vector<Stream> inputs = sketch.numbers(some_ports(sketch), Need::kNumber);
  double error = 0;
  for (const Stream& input : inputs) error += input.column().error;
  if (error > 0) error += static_cast<double>(inputs.size()) * kRoundingError;
  sketch.add(type, port_count(sketch, inputs.size()), inputs).column().error = error;
}

/// An id in arithmetic is the nearest double.
void id_as_number(Sketch& sketch, Type type) {
  const Stream x = sketch.number(Need::kKey);
  if (x.column().kind != weir::Kind::kText) sketch.add(type, some_value(sketch), {x});
}

void ignoring_value(Sketch& sketch, Type type) {
  const bool from_boolean = type.starts_with("ConstantBoolean") ||  //
                            type == "BooleanToNumber" || type == "CountBoolean";
  const bool to_boolean = type.starts_with("Constant") && type.ends_with("Boolean");
  const Stream x = from_boolean ? sketch.boolean() : sketch.number(Need::kNumber);
  Json fields = type.starts_with("Constant") ? some_value(sketch) : Json();
  if (to_boolean) fields.field("value") = sketch.random().percent(70);
  Stream& out = sketch.add(type, fields, {x});
  out.column().repeats = !type.starts_with("Count");
  if (to_boolean) out.type = PortType::kBoolean;
}

void piecewise(Sketch& sketch, Type type) {
  Json points = Json::array();
  for (std::size_t n = sketch.random().between(2, 5); n > 0; --n) {
    points.push(Json::array({sketch.random().constant(), sketch.random().constant()}));
  }
  sketch.add(type, Json::object({{"points", points}}), {sketch.number()});
}

void matched_numbers(Sketch& sketch, Type type) {
  const bool compares = type.starts_with("Compare");
  const std::vector<Stream> inputs = sketch.numbers(compares ? 2 : some_ports(sketch));
  Json fields = compares ? Json() : port_count(sketch, inputs.size());
  if (type == "Linear") {
    fields = Json::object({{"coefficients", sketch.random().weights(inputs.size())}});
  }
  if ((type.ends_with("EQ") || type.ends_with("Equal")) && sketch.random().percent(70)) {
    fields.field(compares ? "tolerance" : "epsilon") = sketch.random().one_of({0.5, 1.0, 3.0});
  }
  Stream& out = sketch.add(type, fields, inputs);
  if (compares) out.type = PortType::kBoolean;
}

void logic(Sketch& sketch, Type type) {
  const bool negates = type == "LogicalNand" && sketch.random().percent(25);
  const std::vector<Stream> inputs = sketch.booleans(negates ? 1 : some_ports(sketch));
  sketch.add(type, port_count(sketch, inputs.size()), inputs).type = PortType::kBoolean;
}

void windowed(Sketch& sketch, Type type) {
  const Stream x = sketch.number();
  Json fields = some_window(sketch);
  if (type == "RelativeStrengthIndex")
    fields = Json::object({{"n", sketch.random().between(2, 5)}});
  Stream& out = sketch.add(type, fields, {x});
  if (type == "StandardDeviation") out.column().error = kDeviationError;
}

/// Past 8 taps the library adds in an order of its own. So a long filter gets terms that add up
/// exactly, or else positive ones, which cannot cancel.
void finite_filter(Sketch& sketch, Type type) {
  Random& random = sketch.random();
  Stream x = sketch.number();
  const std::size_t taps = random.percent(60) ? random.between(1, 8) : random.between(9, 37);
  std::vector<double> weights = random.weights(taps, taps > 8 && x.column().small_integer);
  double error = 0;
  if (taps > 8 && !x.column().small_integer) {
    x = sketch.add("Abs", {}, {x});
    for (double& weight : weights) weight = std::abs(weight);
    error = static_cast<double>(taps) * kRoundingError;
  }
  sketch.add(type, Json::object({{"coeff", weights}}), {x}).column().error = error;
}

void recursive_filter(Sketch& sketch, Type type) {
  Random& random = sketch.random();
  const Stream x = sketch.number();
  const bool short_names = random.percent(30);
  sketch.add(type,
             Json::object({{short_names ? "b" : "b_coeffs", random.weights(random.between(1, 4))},
                           {short_names ? "a" : "a_coeffs", random.weights(random.between(1, 3))}}),
             {x});
}

void extract(Sketch& sketch, Type /*type*/) {
  const Stream x = sketch.vector(Need::kAny);
  sketch.extract(x, sketch.choose_column(x, Need::kAny));
}

void compose(Sketch& sketch, Type /*type*/) {
  sketch.compose(sketch.numbers(sketch.random().between(1, 4), Need::kAny));
}

void project(Sketch& sketch, Type type) {
  const Stream x = sketch.vector(Need::kAny);
  std::vector<std::size_t> indices(sketch.random().between(1, 4));
  for (std::size_t& index : indices) index = sketch.random().below(x.columns.size());
  Stream& out = sketch.add(type, Json::object({{"indices", indices}}), {x});
  out.type = x.type;
  out.columns.clear();
  for (const std::size_t index : indices) out.columns.push_back(x.columns[index]);
}

void timestamp(Sketch& sketch, Type type) {
  sketch.add(type, {}, {sketch.vector(Need::kAny)}).column().depends_on = 0;
}

void pass_on(Sketch& sketch, Type type) {
  std::vector<Stream> inputs{sketch.any()};
  if (sketch.random().percent(50)) inputs.push_back(sketch.any());
  sketch.pass(type.c_str(), inputs);
}

/// Makes o1 of `first`'s operator, and each port after it, a copy of one of `originals`.
void copy_to_ports(Sketch& sketch, Stream& first, const std::vector<Stream>& originals) {
  for (std::size_t port = 0; port < originals.size(); ++port) {
    Stream& out = port == 0 ? first : sketch.offer(first);
    out.sources.front().second = port;
    out.type = originals[port].type;
    out.columns = originals[port].columns;
  }
}

void join(Sketch& sketch, Type type) {
  std::vector<Stream> inputs{sketch.any()};
  for (std::size_t n = some_ports(sketch); n > 1; --n) inputs.push_back(sketch.any(inputs.data()));
  const Json fields = Json::object({{"portTypes", type_names(inputs)}});
  copy_to_ports(sketch, sketch.add(type, fields, inputs), inputs);
}

void demultiplex(Sketch& sketch, Type type) {
  const Stream x = sketch.any();
  const std::vector<Stream> controls = sketch.booleans(sketch.random().between(1, 3), &x);
  const Json fields =
      Json::object({{"numPorts", controls.size()}, {"portType", type_name(x.type)}});
  copy_to_ports(sketch, sketch.add(type, fields, {x}, controls), std::vector(controls.size(), x));
}

void multiplex(Sketch& sketch, Type type) {
  const std::vector<Stream> inputs = sketch.numbers(sketch.random().between(2, 3), Need::kNumber);
  const std::vector<Stream> controls = sketch.booleans(inputs.size(), inputs.data());
  Stream& out = sketch.add(type, Json::object({{"numPorts", inputs.size()}}), inputs, controls);
  for (const Stream& input : inputs) out.column().error += input.column().error;
  sketch.draft().allows_missing = false;
}

}  // namespace

std::vector<Recipe> one_clock_recipes() {
  return {
      {with_value, {"Add", "Power", "LessThanOrEqualToReplace", "GreaterThan", "LessThan"}, 2},
      {with_value, {"EqualTo", "NotEqualTo", "CompareEQ", "CompareNEQ"}},
      {with_value, {"CompareGT", "CompareGTE", "CompareLT", "CompareLTE"}},
      {without_fields, {"Log10"}},
      {without_fields, {"CumulativeSum", "Difference"}, 3},
      {rounding, {"Floor", "Ceil", "Round", "Sign"}},
      {function, {"Sin", "Cos", "Tan", "Exp", "Log"}},
      {well_conditioned, {"Identity", "Abs"}},
      {well_conditioned, {"Scale", "MinTracker", "MaxTracker", "WindowMinMax"}, 2},
      {product, {"Multiplication", "Division"}, 2},
      {id_as_number, {"Add"}},
      {ignoring_value, {"ConstantNumber", "ConstantBoolean", "ConstantNumberToBoolean"}},
      {ignoring_value, {"ConstantBooleanToNumber", "BooleanToNumber"}},
      {ignoring_value, {"CountNumber", "CountBoolean"}},
      {piecewise, {"Function"}},
      {matched_numbers, {"Addition", "Subtraction", "Linear"}, 2},
      {matched_numbers, {"SyncGreaterThan", "SyncLessThan", "SyncEqual", "SyncNotEqual"}},
      {matched_numbers, {"CompareSyncGT", "CompareSyncGTE", "CompareSyncLT", "CompareSyncLTE"}},
      {matched_numbers, {"CompareSyncEQ", "CompareSyncNEQ"}},
      {logic, {"LogicalAnd", "LogicalOr", "LogicalXor", "LogicalImplication"}},
      {logic, {"LogicalNand", "LogicalNor", "LogicalXnor"}},
      {windowed, {"MovingSum", "MovingAverage", "StandardDeviation"}, 4},
      {windowed, {"MovingKeyCount", "RelativeStrengthIndex"}, 2},
      {finite_filter, {"FiniteImpulseResponse"}, 3},
      {recursive_filter, {"InfiniteImpulseResponse"}, 2},
      {extract, {"VectorExtract"}},
      {compose, {"VectorCompose"}, 3},
      {project, {"VectorProject"}, 2},
      {timestamp, {"TimestampExtract"}},
      {pass_on, {"Input", "Output"}},
      {join, {"Join"}, 3},
      {demultiplex, {"Demultiplexer"}, 4},
      {multiplex, {"Multiplexer"}, 3},
  };
}

}  // namespace reference
