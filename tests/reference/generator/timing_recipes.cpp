#include <algorithm>

#include "tests/reference/generator/recipes.hpp"

namespace reference {
namespace {

using Type = const std::string&;

Stream& on_new_clock(Sketch& sketch, Stream& stream) {
  stream.clock = sketch.draft().fresh_number();
  return stream;
}

Stream& shift(Sketch& sketch, const Stream& x, Time ticks) {
  Stream& out = sketch.add("TimeShift", Json::object({{"shift", ticks}}), {x});
  return on_new_clock(sketch, carry(x, out));
}

/// Shifted times may not be negative.
bool can_shift(Sketch& sketch) { return sketch.draft().first_time > 0; }

void time_shift(Sketch& sketch, Type /*type*/) {
  if (!can_shift(sketch)) return;
  const Stream x = sketch.number(Need::kNumber);
  shift(sketch, x, sketch.random().one_of({-3, -1, 0, 1, 1, 2, 5}));
}

void looking_back(Sketch& sketch, Type type) {
  const Stream x = sketch.number();
  const Json fields = type == "Difference"
                          ? Json::object({{"use_oldest_time", false}})
                          : Json::object({{"window_size", sketch.random().one_of({3, 3, 5})}});
  on_new_clock(sketch, sketch.add(type, fields, {x}));
}

Stream& resample(Sketch& sketch, Type type, const Stream& x, Time interval) {
  Random& random = sketch.random();
  Json fields = Json::object({{"interval", interval}});
  if (random.percent(60)) {
    fields.field("t0") = random.percent(60) ? sketch.draft().first_time + random.one_of({-7, 0, 20})
                                            : random.one_of({0, 1});
    if (type == "ResamplerConstant" && random.percent(40)) fields.field("snapFirst") = 1;
  }
  Stream& out = on_new_clock(sketch, sketch.add(type, fields, {x}));
  out.column().error = x.column().error;
  out.ordered = true;
  out.bursts = true;
  return out;
}

void resampler(Sketch& sketch, Type type) {
  const Stream x = sketch.number(type == "ResamplerConstant" ? Need::kNumber : Need::kExact);
  resample(sketch, type, x, sketch.random().one_of({1, 2, 3, 10}));
}

void top_k(Sketch& sketch, Type type) {
  Random& random = sketch.random();
  const Stream x = sketch.vector();
  Json fields = Json::object(
      {{"k", random.between(1, 3)}, {"score_index", sketch.choose_column(x, Need::kExact)}});
  if (random.percent(60))
    fields.field("descending") = random.one_of<Json>({"true", "false", false});
  carry(x, sketch.add(type, fields, {x})).bursts = true;
}

void variable(Sketch& sketch, Type type) {
  const Stream values = sketch.number(Need::kNumber);
  const Stream queries = sketch.number(Need::kNumber);
  if (!values.ordered || !queries.ordered) return;
  const Json fields = Json::object({{"default_value", sketch.random().constant()}});
  Stream& out = sketch.add(type, fields, {values}, {queries});
  out.column().error = values.column().error;
  out.clock = queries.clock;
  out.bursts = true;
}

void keyed_variable(Sketch& sketch, Type type) {
  Random& random = sketch.random();
  const Stream key = sketch.number();
  const Stream updates = sketch.compose({key, sketch.number(Need::kExact, &key)});
  std::vector<Stream> controls{random.percent(40) ? key : sketch.number()};
  if (random.percent(80)) controls.push_back(random.percent(50) ? controls[0] : sketch.number());
  const bool exists = random.percent(40);
  const Json fields =
      Json::object({{"mode", exists ? "exists" : "lookup"}, {"default_value", random.constant()}});
  Stream& out = sketch.add(type, fields, {updates}, controls);
  if (exists) out.type = weir::PortType::kBoolean;
  out.clock = controls[0].clock;
  out.bursts = true;
}

bool same_shape(const Stream& a, const Stream& b) {
  return a.type == b.type &&
         std::ranges::equal(a.columns, b.columns, [](const Column& x, const Column& y) {
           return x.kind == y.kind && x.small_int64 == y.small_int64;
         });
}

Stream merge(Sketch& sketch, const Stream& a, const Stream& b) {
  Stream both = a;
  both.sources.insert(both.sources.end(), b.sources.begin(), b.sources.end());
  for (std::size_t i = 0; i < a.columns.size(); ++i) {
    both.columns[i] = {.kind = a.columns[i].kind,
                       .error = std::max(a.columns[i].error, b.columns[i].error),
                       .repeats = a.columns[i].repeats,
                       .small_int64 = a.columns[i].small_int64,
                       .depends_on = a.columns[i].depends_on | b.columns[i].depends_on};
  }
  if (a.clock != b.clock) on_new_clock(sketch, both);
  both.ordered = a.ordered && b.ordered && a.clock == b.clock && !a.bursts && !b.bursts;
  both.bursts = true;
  return both;
}

/// The next operator, whatever it is, gets two connections into one port.
void fan_in(Sketch& sketch, Type /*type*/) {
  const Stream a = sketch.random().percent(60) ? sketch.number() : sketch.any();
  for (int tries = 0; tries < 3; ++tries) {
    const Stream b = a.type == weir::PortType::kNumber ? sketch.number(Need::kAny, &a)  //
                                                       : sketch.any(&a);
    if (!same_shape(a, b)) continue;
    const Stream& both = sketch.offer(merge(sketch, a, b));
    if (!sketch.fits(both.column(), Need::kExact) || both.type == weir::PortType::kBoolean ||
        both.type == weir::PortType::kVectorBoolean) {
      return;
    }
    const std::size_t mark = sketch.hide_older();
    if (sketch.random().percent(60)) grow(sketch, 1, 1);
    return sketch.show(mark);
  }
}

Stream& with_value(Sketch& sketch, Type type, double value, const Stream& x) {
  return sketch.add(type, Json::object({{"value", value}}), {x});
}

/// y(t) = a * x(t) + b * f(y(t - interval)). It ends because each turn uses up a message of x.
void recurrence(Sketch& sketch, Type /*type*/) {
  Random& random = sketch.random();
  Stream x = sketch.number();
  const Time interval = random.one_of({1, 1, 2});
  if (random.percent(70)) x = resample(sketch, "ResamplerConstant", x, interval);
  const Stream count = sketch.add("CountNumber", {}, {x});
  const Stream seed = with_value(sketch, "LessThan", random.one_of({2.0, 2.0, 4.0}), count);
  const Json fields = Json::object({{"coefficients", random.weights(2)}});
  Stream& y = on_new_clock(sketch, sketch.add("Linear", fields, {x, seed}));
  y.bursts = true;
  y.ordered = x.ordered;
  sketch.draft().allows_missing = false;

  const std::size_t mark = sketch.hide_older();
  if (random.percent(60)) grow(sketch, 1, 2);
  Stream back = sketch.number();
  if (can_shift(sketch) && random.percent(90)) back = shift(sketch, back, interval);
  if (back.column().small_int64) back = sketch.add("Abs", {}, {back});
  sketch.connect(back, y.sources.front().first, "i2");
  sketch.show(mark);
  sketch.pass("Output", {y});
}

/// Each message goes round a few times, until a value that it lowers or a count stops it.
void countdown(Sketch& sketch, Type /*type*/) {
  const Stream x = sketch.number();
  const bool counts = sketch.random().percent(40);
  Stream start = counts ? sketch.add("Abs", {}, {x})
                        : with_value(sketch, "Add", 3, sketch.add("Sign", {}, {x}));
  start.bursts = true;
  start.ordered = false;
  on_new_clock(sketch, start);
  const Stream turn =
      counts ? sketch.add("CountNumber", {}, {start}) : with_value(sketch, "Add", -1, start);
  Stream back = counts ? with_value(sketch, "LessThan", 9, turn)  //
                       : with_value(sketch, "GreaterThan", 1, turn);
  if (can_shift(sketch) && sketch.random().percent(40)) back = shift(sketch, back, 1);
  sketch.connect(back, turn.sources.front().first, "i1");
  sketch.pass("Output", {turn});
}

}  // namespace

std::vector<Recipe> timing_recipes() {
  return {
      {time_shift, {"TimeShift"}, 10},
      {looking_back, {"PeakDetector", "Difference"}, 4},
      {resampler, {"ResamplerConstant", "ResamplerHermite"}, 5},
      {top_k, {"TopK"}, 6},
      {variable, {"Variable"}, 7},
      {keyed_variable, {"KeyedVariable"}, 6},
      {fan_in, {""}, 14},
      {recurrence, {""}, 6},
      {countdown, {""}, 3},
  };
}

}  // namespace reference
