#include "operators/formula/syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "operators/program/operator_type.hpp"

#include "support/suggest.hpp"

namespace weir {
namespace {

using Form = Term::Form;

struct Infix {
  std::string_view spelling;
  int precedence;
  Math math;
};

constexpr int kNotPrecedence = 3;
constexpr int kComparisonPrecedence = 4;
constexpr int kSignPrecedence = 7;

/// Longer spellings before their prefixes.
constexpr std::array<Infix, 18> kInfixes{{
    {"or", 1, Math::kOr},
    {"||", 1, Math::kOr},
    {"and", 2, Math::kAnd},
    {"&&", 2, Math::kAnd},
    {"<=", 4, Math::kLessEqual},
    {">=", 4, Math::kGreaterEqual},
    {"==", 4, Math::kEqual},
    {"!=", 4, Math::kNotEqual},
    {"<>", 4, Math::kNotEqual},
    {"<", 4, Math::kLess},
    {">", 4, Math::kGreater},
    {"=", 4, Math::kEqual},
    {"+", 5, Math::kAdd},
    {"-", 5, Math::kSubtract},
    {"*", 6, Math::kMultiply},
    {"/", 6, Math::kDivide},
    {"%", 6, Math::kRemainder},
    {"^", 8, Math::kPow},
}};

struct Function {
  std::string_view name;
  Form form;
  std::size_t operands;
  Math math = Math::kCopy;
};

constexpr std::array<Function, 17> kFunctions{{
    {"abs", Form::kMath, 1, Math::kAbs},
    {"sqrt", Form::kMath, 1, Math::kSqrt},
    {"exp", Form::kMath, 1, Math::kExp},
    {"log", Form::kMath, 1, Math::kLog},
    {"log10", Form::kMath, 1, Math::kLog10},
    {"sin", Form::kMath, 1, Math::kSin},
    {"cos", Form::kMath, 1, Math::kCos},
    {"tan", Form::kMath, 1, Math::kTan},
    {"floor", Form::kMath, 1, Math::kFloor},
    {"ceil", Form::kMath, 1, Math::kCeil},
    {"round", Form::kMath, 1, Math::kRound},
    {"sign", Form::kMath, 1, Math::kSign},
    {"pow", Form::kMath, 2, Math::kPow},
    {"if", Form::kIf, 3},
    {"ema", Form::kEma, 1},
    {"diff", Form::kDiff, 1},
    {"prev", Form::kPrevious, 1},
}};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
/// Any character beyond ASCII may be in a name.
bool in_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c < 0;
}

std::string lower_case(std::string_view text) {
  std::string lower;
  for (const unsigned char c : text) lower += static_cast<char>(std::tolower(c));
  return lower;
}

/// By precedence climbing.
class Parser {
 public:
  Parser(std::string_view text, std::size_t most_nesting) : text_(text), depth_left_(most_nesting) {
    formula_.text = text;
  }

  ParsedFormula parse(bool named) && {
    skip_spaces();
    const std::size_t start = at_;
    if (named && starts_name()) {
      formula_.name = name();
      if (rest().starts_with("==") || !accept("=")) {
        formula_.name.clear();
        at_ = start;
      }
    }
    expression(1);
    if (at_ != text_.size()) fail(at_, "expected an operator, or the end");
    if (formula_.name.empty()) {
      const Term& last = formula_.terms.back();
      formula_.name = last.form == Form::kName
                          ? last.name
                          : text_.substr(start, text_.find_last_not_of(" \t\r\n") + 1 - start);
    }
    return std::move(formula_);
  }

 private:
  [[noreturn]] void fail(std::size_t position, const std::string& problem) const {
    throw FormulaError{problem + formula_.point_at(position)};
  }

  [[nodiscard]] std::string_view rest() const { return text_.substr(at_); }
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  void skip_spaces() { at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }

  [[nodiscard]] bool sees(std::string_view token) const {
    return lower_case(rest().substr(0, token.size())) == token &&
           !(in_word(token.back()) && in_word(peek(token.size())));
  }
  bool accept(std::string_view token) {
    if (!sees(token)) return false;
    at_ += token.size();
    skip_spaces();
    return true;
  }
  void expect(std::string_view token, std::string_view why) {
    if (!accept(token)) fail(at_, fmt::format("expected '{}'{}", token, why));
  }

  std::size_t add(Term term) {
    formula_.terms.push_back(std::move(term));
    return formula_.terms.size() - 1;
  }

  [[nodiscard]] bool quoted() const { return peek() == '`' || peek() == '"'; }
  [[nodiscard]] bool starts_name() const {
    return quoted() || (in_word(peek()) && !is_digit(peek()));
  }

  std::string name() {
    const std::size_t start = at_;
    std::string word;
    if (quoted()) {
      // A quote within the name is doubled.
      for (const char quote = text_[at_++]; peek() != quote || peek(1) == quote; ++at_) {
        if (at_ == text_.size()) fail(start, "this quote is never closed");
        if (peek() == quote) ++at_;
        word += peek();
      }
      ++at_;
    } else {
      while (in_word(peek()) || peek() == '.') word += text_[at_++];
    }
    skip_spaces();
    return word;
  }

  /// A number, or a duration.
  Term literal() {
    Term term{Form::kNumber, at_};
    const auto [end, error] =
        std::from_chars(text_.data() + at_, text_.data() + text_.size(), term.number);
    if (error != std::errc() || !(is_digit(peek()) || peek() == '.'))
      fail(at_, "expected a number");
    at_ = end - text_.data();
    if (in_word(peek())) {
      while (in_word(peek())) ++at_;
      term.duration = parse_duration(text_.substr(term.position, at_ - term.position));
      if (!term.duration)
        fail(term.position, "a duration is a positive number and one of ns, us, ms, s, m, h, d");
    }
    skip_spaces();
    return term;
  }

  std::size_t expression(int least_precedence) {
    if (depth_left_-- == 0) fail(at_, "the formula is nested deeper than the limit 'nesting'");
    std::size_t left = operand();
    for (bool compared = false;;) {
      const std::size_t position = at_;
      const auto* infix =
          std::ranges::find_if(kInfixes, [&](const Infix& op) { return sees(op.spelling); });
      if (infix == kInfixes.end() || infix->precedence < least_precedence) break;
      if (infix->precedence == kComparisonPrecedence && std::exchange(compared, true)) {
        fail(position, "comparisons do not chain; join them with 'and'");
      }
      accept(infix->spelling);
      const std::size_t right = expression(infix->precedence + (infix->math == Math::kPow ? 0 : 1));
      left = add({Form::kMath, position, {left, right}, infix->math});
    }
    ++depth_left_;
    return left;
  }

  std::size_t operand() {
    const std::size_t position = at_;
    if (accept("not") || accept("!"))
      return add({Form::kMath, position, {expression(kNotPrecedence)}, Math::kNot});
    if (accept("-"))
      return add({Form::kMath, position, {expression(kSignPrecedence)}, Math::kNegate});
    if (accept("+")) return expression(kSignPrecedence);
    if (accept("(")) {
      const std::size_t inner = expression(1);
      expect(")", "");
      return inner;
    }
    if (is_digit(peek()) || peek() == '.') {
      const Term number = literal();
      if (number.duration) fail(position, "a duration can only be the window of an aggregate");
      return add(number);
    }
    if (!starts_name())
      fail(at_,
           peek() == '\'' ? "formulas have no text values" : "expected a number, a column or '('");
    const bool may_call = !quoted();
    std::string word = name();
    if (may_call && accept("(")) return call(lower_case(word), position);
    return add({.form = Form::kName, .position = position, .name = std::move(word)});
  }

  std::size_t call(const std::string& callee, std::size_t position) {
    std::vector<std::string> known;
    for (const Statistic& statistic : kStatistics) {
      if (known.emplace_back(name_of(statistic)) == callee) return aggregate(statistic, position);
    }
    const auto* function =
        std::ranges::find_if(kFunctions, [&](const Function& f) { return f.name == callee; });
    if (function == kFunctions.end()) {
      for (const Function& other : kFunctions) known.emplace_back(other.name);
      fail(position, fmt::format("there is no function '{}'{}", callee, suggest(callee, known)));
    }

    const bool weighted = function->form == Form::kEma;
    const std::size_t count = function->operands + (weighted ? 1 : 0);
    const std::string why =
        fmt::format(": {} takes {} argument{}", callee, count, count == 1 ? "" : "s");
    Term term{function->form, position, {}, function->math};
    for (std::size_t i = 0; i < function->operands; ++i) {
      if (i != 0) expect(",", why);
      term.operands.push_back(expression(1));
    }
    if (weighted) {
      expect(",", why);
      const Term weight = literal();
      if (!weight.duration && (weight.number <= 0 || weight.number > 1)) {
        fail(weight.position, "expected an alpha above 0 and up to 1, or a half-life such as 5m");
      }
      term.number = weight.number;
      term.duration = weight.duration;
    }
    expect(")", why);
    return add(std::move(term));
  }

  std::size_t aggregate(const Statistic& statistic, std::size_t position) {
    Term term{.form = Form::kAggregate, .position = position, .statistic = statistic};
    const bool of_rows =
        std::holds_alternative<statistics::Count>(statistic) && (sees(")") || accept("*"));
    term.operands = {of_rows ? add({Form::kNumber, position}) : expression(1)};
    if (accept(",")) {
      const char* problem = "a window is a whole number of rows, or a duration such as 5m";
      if (!is_digit(peek()) && peek() != '.') fail(at_, problem);
      const Term window = literal();
      if (!window.duration && (window.number < 1 || window.number != std::floor(window.number)))
        fail(window.position, problem);
      term.number = window.duration ? 0 : window.number;
      term.duration = window.duration;
    }
    expect(")", "");
    return add(std::move(term));
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t depth_left_;
  ParsedFormula formula_;
};

}  // namespace

std::string ParsedFormula::point_at(std::size_t position) const {
  constexpr std::size_t kReach = 70;
  const auto starts_character = [](char c) { return (c & 0xC0) != 0x80; };
  std::size_t begin = position - std::min(position, kReach);
  std::size_t end = std::min(text.size(), position + kReach);
  while (begin > 0 && !starts_character(text[begin])) --begin;
  while (end < text.size() && !starts_character(text[end])) ++end;
  std::string shown = text.substr(begin, end - begin);
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, ' ');
  const auto characters = [&](std::size_t from) {
    return std::count_if(text.data() + from, text.data() + position, starts_character);
  };
  return fmt::format(", at character {}\n  {}\n  {:>{}}", characters(0) + 1, shown, '^',
                     characters(begin) + 1);
}

std::string spell_term(const Term& term, const std::vector<std::string>& operands) {
  if (term.form == Form::kNumber) return fmt::format("{}", term.number);
  std::string name;
  if (term.form == Form::kAggregate) name = name_of(term.statistic);
  for (const Infix& infix : kInfixes) {
    if (term.form != Form::kMath || infix.math != term.math) continue;
    return fmt::format("({} {} {})", operands[0], infix.spelling, operands[1]);
  }
  for (const Function& function : kFunctions) {
    if (function.form == term.form && function.math == term.math) name = function.name;
  }
  if (name.empty()) return (term.math == Math::kNot ? "not " : "-") + operands[0];
  std::string text = name + '(' + operands[0];
  for (std::size_t i = 1; i < operands.size(); ++i) text += ", " + operands[i];
  if (term.duration) text += ", " + spell_duration(*term.duration);
  if (!term.duration && term.number != 0) text += fmt::format(", {}", term.number);
  return text + ')';
}

ParsedFormula parse_formula(std::string_view text, bool named, std::size_t most_nesting) {
  return Parser(text, most_nesting).parse(named);
}

}  // namespace weir
