#include <algorithm>
#include <array>

#include "operators/formula/syntax.hpp"
#include "operators/program/lineage.hpp"
#include "operators/program/loader.hpp"
#include "operators/types/define.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

/// Turns formulas over one vector into nodes. Each term is a column, whose `present` mask is never
/// kNone and lies within the vector's.
class FormulaLowering {
 public:
  FormulaLowering(Lowering& lowering, const Stream& input) : lowering_(lowering), input_(input) {}

  StreamColumn lower(const ParsedFormula& formula) {
    std::vector<StreamColumn> terms;
    terms.reserve(formula.terms.size());
    texts_.clear();
    for (const Term& term : formula.terms) {
      try {
        terms.push_back(term.form == Term::Form::kName ? named(term.name) : computed(term, terms));
      } catch (const Error& error) {
        throw Error(error.code(), error.what() + formula.point_at(term.position));
      }
    }
    terms.back().name = formula.name;
    return terms.back();
  }

  void select(const ParsedFormula& formula) {
    outputs.push_back(lower(formula));
    output_texts_.push_back(texts_.back());
  }

  std::vector<StreamColumn> outputs;

 private:
  static StreamColumn column_of(Computed computed) {
    return {"", Kind::kNumber, computed.value, computed.ready};
  }

  StreamColumn named(const std::string& name) {
    // An exact match anywhere comes before one in another case.
    Stream visible{.columns = outputs};
    visible.columns.insert(visible.columns.end(), input_.columns.begin(), input_.columns.end());
    const StreamColumn& found = lowering_.named_column(visible, name, "a formula");
    const auto place = static_cast<std::size_t>(&found - visible.columns.data());
    texts_.push_back(place < outputs.size() ? output_texts_[place]
                                            : input_texts_[place - outputs.size()]);
    StreamColumn column = found;
    column.present = lowering_.both(input_.mask, column.present);
    return column;
  }

  /// Its state is known by its own text and columns, whatever the other formulas are.
  StreamColumn computed(const Term& term, const std::vector<StreamColumn>& earlier) {
    Lowering::Context& context = lowering_.context;
    std::vector<std::string> operands;
    context.sources.clear();
    for (const std::size_t operand : term.operands) {
      operands.push_back(texts_[operand]);
      add_sources(context.sources, earlier[operand].sources);
    }
    context.formula = texts_.emplace_back(abridged(spell_term(term, operands)));
    StreamColumn column = lower(term, earlier);
    context.formula.clear();
    column.sources = std::exchange(context.sources, {});
    return column;
  }

  StreamColumn lower(const Term& term, const std::vector<StreamColumn>& earlier) {
    using enum Term::Form;
    if (term.form == kNumber) return column_of({lowering_.constant(term.number), input_.mask});

    if (term.form == kAggregate && std::holds_alternative<statistics::Count>(term.statistic)) {
      // Only whether it is there counts, so it may be text.
      return column_of(aggregate(term, earlier[term.operands[0]].present, lowering_.constant(0)));
    }

    ValueId mask = kNone;
    std::array<ValueId, 3> x{kNone, kNone, kNone};
    for (std::size_t i = 0; i < term.operands.size(); ++i) {
      x[i] = lowering_.number(earlier[term.operands[i]]);
      if (term.form != kIf || i == 0)
        mask = lowering_.both(mask, earlier[term.operands[i]].present);
    }
    switch (term.form) {
      case kIf: {
        const auto taken = [&](std::size_t branch, ValueId test) {
          return lowering_.where(lowering_.both(mask, earlier[term.operands[branch]].present),
                                 test);
        };
        const ValueId rows =
            lowering_.either(taken(1, x[0]), taken(2, lowering_.math(Math::kNot, x[0])));
        lowering_.declare_within(rows, mask);
        return column_of({lowering_.math(Math::kSelect, x[0], x[1], x[2]), rows});
      }
      case kAggregate:
        return column_of(aggregate(term, mask, x[0]));
      case kEma:
        return column_of(term.duration
                             ? decaying_mean(lowering_, mask, input_.time, x[0], ticks(term))
                             : exponential_mean(lowering_, mask, x[0], term.number));
      case kDiff:
        return column_of(running(lowering_, mask, x[0], Running::kDifference));
      case kPrevious:
        return column_of(running(lowering_, mask, x[0], Running::kPrevious));
      default:
        if (term.math == Math::kDivide || term.math == Math::kRemainder)
          mask = lowering_.where(mask, x[1]);
        return column_of({lowering_.math(term.math, x[0], x[1]), mask});
    }
  }

  [[nodiscard]] Time ticks(const Term& term) const {
    return lowering_.ticks(*term.duration, "the duration");
  }

  Computed aggregate(const Term& term, ValueId mask, ValueId x) {
    if (term.duration)
      return time_window(lowering_, mask, input_.time, x, term.statistic, ticks(term));
    const auto rows = static_cast<std::size_t>(term.number);
    if (rows == 0) return cumulative_window(lowering_, mask, x, term.statistic);
    if (rows < least_values_of(term.statistic))
      return {x, lowering_.where(mask, lowering_.constant(0))};
    return row_window(lowering_, mask, x, term.statistic, rows);
  }

  Lowering& lowering_;
  const Stream& input_;
  std::vector<std::string> texts_;  // Of the terms so far, with earlier outputs written out.
  std::vector<std::string> output_texts_;
  std::vector<std::string> input_texts_ = stored_names(input_.columns);
};

ParsedFormula read_formula(const Settings& settings, const char* field_name,
                           const std::string& text, bool named, Operator& op) {
  try {
    ParsedFormula formula = parse_formula(text, named, settings.loader().limits().nesting);
    for (const Term& term : formula.terms) {
      op.stateless = op.stateless && !term.has_state();
      op.needs_order |= term.duration.has_value();
      if (term.form == Term::Form::kAggregate)
        settings.check_window(field_name, static_cast<std::size_t>(std::min(term.number, 1e18)));
    }
    return formula;
  } catch (const FormulaError& error) {
    settings.fail(field_name, "cannot be read: " + error.message);
  }
}

Operator expression(const Settings& settings) {
  Operator op{.inputs = {kV}, .outputs = {kV}, .stateless = true};
  std::vector<ParsedFormula> selected;
  for (const std::string& text : settings.texts("select")) {
    ParsedFormula formula = read_formula(settings, "select", text, true, op);
    if (std::ranges::any_of(selected,
                            [&](const auto& other) { return other.name == formula.name; })) {
      settings.fail("select", "has two outputs named '" + formula.name + "'");
    }
    selected.push_back(std::move(formula));
  }
  std::optional<ParsedFormula> where;
  if (settings.has("where"))
    where = read_formula(settings, "where", settings.text("where"), false, op);

  op.lower = [selected, where](Lowering& lowering, Inputs in) -> Streams {
    FormulaLowering formulas(lowering, in[0]);
    ValueId rows = kNone;
    for (const ParsedFormula& formula : selected) {
      formulas.select(formula);
      rows = lowering.either(rows, formulas.outputs.back().present);
    }
    if (where) {
      const StreamColumn test = formulas.lower(*where);
      rows = lowering.where(lowering.both(rows, test.present), lowering.number(test));
    }
    return {{rows, in[0].time, in[0].tag, formulas.outputs}};
  };
  return op;
}

}  // namespace

void define_expression(TypeList& types) {
  types.group("Formulas");
  types.add(
      "Expression", "vector → vector",
      "Formulas over named columns, such as `z = (price - mean(price, 20)) / std(price, 20)`.",
      {field("select", FieldKind::kOther, "`NAME = FORMULA`, for each output.")
           .at_least(1)
           .as("a formula, or a list of 1 or more"),
       field("where", FieldKind::kText, "A formula that a row must meet to be emitted.")
           .optional()},
      expression);
}

}  // namespace weir
