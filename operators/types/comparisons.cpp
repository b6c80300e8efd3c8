#include "operators/types/define.hpp"

namespace weir {
namespace {

using Numbers = std::vector<ValueId>;

/// `a` against `b`; or, with a tolerance, their distance against that.
struct Comparison {
  Math test;
  std::optional<FieldSpec> tolerance;

  [[nodiscard]] std::vector<FieldSpec> fields(std::vector<FieldSpec> others) const {
    if (tolerance) others.push_back(*tolerance);
    return others;
  }

  [[nodiscard]] auto load(const Settings& settings) const {
    const std::optional<double> bound =
        tolerance ? std::optional(settings.number(tolerance->name)) : std::nullopt;
    return [test = test, bound](Lowering& lowering, ValueId a, ValueId b) {
      if (!bound) return lowering.math(test, a, b);
      return lowering.math(test, lowering.math(Math::kDistance, a, b), lowering.constant(*bound));
    };
  }
};

FieldSpec epsilon() {
  return field("epsilon", FieldKind::kNumber, "The distance that still counts as equal.")
      .or_else("1e-10")
      .also("tolerance");
}

FieldSpec tolerance() {
  return field("tolerance", FieldKind::kNumber, "The distance that still counts as equal.")
      .or_else("0");
}

/// Of x with the field `value`.
void add_value_test(TypeList& types, const char* name, const std::string& help,
                    const Comparison& comparison, bool filters) {
  types.add(name, filters ? "number → number" : "number → boolean", help,
            comparison.fields({field("value", FieldKind::kNumber, "What x is compared with.")}),
            [=](const Settings& settings) {
              Formula test = [compare = comparison.load(settings),
                              value = settings.number("value")](Lowering& lowering,
                                                                const Numbers& x) {
                return compare(lowering, x[0], lowering.constant(value));
              };
              return filters ? filter(1, std::move(test)) : mapping({kN}, kB, std::move(test));
            });
}

void define_filters(TypeList& types) {
  const auto against_value = [&](const char* name, const char* when, const Comparison& comparison) {
    add_value_test(types, name, std::string("x if it is ") + when + ", else nothing.", comparison,
                   true);
  };
  const auto against_others = [&](const char* name, const char* when,
                                  const Comparison& comparison) {
    types.add(name, "n numbers → number",
              std::string("x1 if it is ") + when + " every other input, else nothing.",
              comparison.fields({ports_field(2)}), [=](const Settings& settings) {
                if (comparison.tolerance && settings.number("epsilon") <= 0)
                  settings.refuse("epsilon");
                return filter(settings.size("numPorts"), [compare = comparison.load(settings)](
                                                             Lowering& lowering, const Numbers& x) {
                  Numbers tests;
                  for (std::size_t i = 1; i < x.size(); ++i)
                    tests.push_back(compare(lowering, x[0], x[i]));
                  return fold(lowering, Math::kAnd, tests);
                });
              });
  };
  types.group("Filters");
  against_value("GreaterThan", "above `value`", {Math::kGreater});
  against_value("LessThan", "below `value`", {Math::kLess});
  against_value("EqualTo", "within `epsilon` of `value`", {Math::kLessEqual, epsilon()});
  against_value("NotEqualTo", "more than `epsilon` from `value`", {Math::kGreater, epsilon()});
  against_others("SyncGreaterThan", "above", {Math::kGreater});
  against_others("SyncLessThan", "below", {Math::kLess});
  against_others("SyncEqual", "less than `epsilon` from",
                 {Math::kLess, epsilon().as("a positive number")});
  against_others("SyncNotEqual", "at least `epsilon` from",
                 {Math::kGreaterEqual, epsilon().as("a positive number")});
}

void define_comparisons(TypeList& types) {
  struct Kind {
    std::string suffix;
    std::string words;
    Comparison comparison;
  };
  const std::vector<Kind> kinds{
      {"GT", "above", {Math::kGreater}},
      {"GTE", "at least", {Math::kGreaterEqual}},
      {"LT", "below", {Math::kLess}},
      {"LTE", "at most", {Math::kLessEqual}},
      {"EQ", "within `tolerance` of", {Math::kLessEqual, tolerance()}},
      {"NEQ", "more than `tolerance` from", {Math::kGreater, tolerance()}},
  };
  types.group("Comparisons");
  for (const Kind& kind : kinds) {
    add_value_test(types, ("Compare" + kind.suffix).c_str(),
                   "Whether x is " + kind.words + " `value`.", kind.comparison, false);
  }
  for (const Kind& kind : kinds) {
    Comparison comparison = kind.comparison;
    if (comparison.tolerance) comparison.tolerance->least = 0;
    types.add("CompareSync" + kind.suffix, "2 numbers → boolean",
              "Whether x1 is " + kind.words + " x2.", comparison.fields({}),
              [=](const Settings& settings) {
                return mapping(
                    {kN, kN}, kB,
                    [compare = comparison.load(settings)](Lowering& lowering, const Numbers& x) {
                      return compare(lowering, x[0], x[1]);
                    });
              });
  }
}

void define_logic(TypeList& types) {
  // Booleans are exactly 1 or 0, so comparing them is logic.
  const auto gate = [&](const char* name, const char* help, Math function, bool negated) {
    types.add(name, "n booleans → boolean", help, {ports_field(negated ? 1 : 2)},
              [=](const Settings& settings) {
                return mapping(std::vector(settings.size("numPorts"), kB), kB,
                               [=](Lowering& lowering, const Numbers& x) {
                                 const ValueId result = fold(lowering, function, x);
                                 return negated ? lowering.math(Math::kNot, result) : result;
                               });
              });
  };
  types.group("Logic");
  gate("LogicalAnd", "Whether all are true.", Math::kAnd, false);
  gate("LogicalOr", "Whether any is true.", Math::kOr, false);
  gate("LogicalXor", "Whether an odd number are true.", Math::kNotEqual, false);
  gate("LogicalXnor", "((x1 = x2) = x3) ...", Math::kEqual, false);
  gate("LogicalImplication", "((x1 implies x2) implies x3) ...", Math::kLessEqual, false);
  gate("LogicalNand", "Whether any is false; with one input, its negation.", Math::kAnd, true);
  gate("LogicalNor", "Whether none is true.", Math::kOr, true);
}

}  // namespace

void define_tests(TypeList& types) {
  define_filters(types);
  define_comparisons(types);
  define_logic(types);
}

}  // namespace weir
