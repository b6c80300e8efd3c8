#include "operators/lowering/lowering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "operators/base/errors.hpp"
#include "operators/exec/runner.hpp"
#include "operators/program/operator_type.hpp"

#include "support/suggest.hpp"

namespace weir {
namespace {

class CombineMasks final : public Kernel {
 public:
  CombineMasks(Binding& binding, bool intersect)
      : a_(*binding.in_mask(0)),
        b_(*binding.in_mask(1)),
        out_(*binding.out_mask(0)),
        intersect_(intersect) {}

  void run(std::size_t rows) override {
    Mask::for_words(rows, [&](std::size_t w) {
      out_.words[w] = intersect_ ? a_.words[w] & b_.words[w] : a_.words[w] | b_.words[w];
    });
  }

 private:
  const Mask& a_;
  const Mask& b_;
  Mask& out_;
  bool intersect_;
};

class Choose final : public Kernel {
 public:
  explicit Choose(Binding& binding)
      : mask_(*binding.in_mask(0)), a_(binding.in(1)), b_(binding.in(2)), out_(binding.out(0)) {}

  void run(std::size_t rows) override {
    std::copy_n(b_, rows, out_);
    mask_.for_each(rows, [&](std::size_t row) { out_[row] = a_[row]; });
  }

 private:
  const Mask& mask_;
  const Cell* a_;
  const Cell* b_;
  Cell* out_;
};

class IntegerToNumber final : public Kernel {
 public:
  explicit IntegerToNumber(Binding& binding) : in_(binding.in(0)), out_(binding.out(0)) {}

  void run(std::size_t rows) override {
    for (std::size_t row = 0; row < rows; ++row) out_[row] = number_of(in_[row], Kind::kInt64);
  }

 private:
  const Cell* in_;
  Cell* out_;
};

const char* kind_name(Kind kind) {
  if (kind == Kind::kNumber) return "a number";
  return kind == Kind::kText ? "text" : "an int64";
}

std::string column_names(const Stream& vector) {
  constexpr std::size_t kMostNames = 20;
  std::vector<std::string_view> names;
  for (const StreamColumn& column : vector.columns) {
    names.emplace_back(names.size() < kMostNames ? std::string_view(column.name) : "...");
    if (names.size() > kMostNames) break;
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

bool same_but_for_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

/// Whether it is one of the names that narrowest_schema() makes up.
bool is_placeholder(std::string_view name) {
  return name.size() > 1 && name[0] == 'x' &&
         name.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

void share(Part& part, const Owner& owner) {
  // A formula may say the same thing twice. Its terms are lowered together, so look from the end.
  for (auto other = part.owners.rbegin();
       other != part.owners.rend() && other->operator_id == owner.operator_id; ++other) {
    if (other->item == owner.item) return;
  }
  part.owners.push_back(owner);
}

}  // namespace

Lowering::Lowering(Compilation& shared, bool inner) : compilation(shared), inner_(inner) {
  plan.values = {{ValueClass::kBits, Frame::kOrigins}, {ValueClass::kBits, Frame::kRootSlots}};
  plan.scopes.emplace_back();
}

ValueId Lowering::value(ValueClass type) {
  charge(64);
  plan.values.push_back({type});
  return static_cast<ValueId>(plan.values.size() - 1);
}

std::size_t Lowering::add(Node node, const std::vector<ValueClass>& writes,
                          const std::optional<std::string>& settings) {
  charge(512 + 16 * node.reads.size() + 2 * settings.value_or("").size());
  if (settings) {
    const void* source = node.parts.empty() ? nullptr : node.parts.front()->source;
    const auto [known, added] = known_nodes_.emplace(
        fmt::format("{}\n{}\n", node.label, source) + bytes_of(node.reads) + '\n' + *settings,
        plan.nodes.size());
    if (!added && !node.parts.empty())
      share(*plan.nodes[known->second].parts.front(), node.parts.front()->owners.front());
    if (!added) return known->second;
  }
  for (const ValueClass type : writes) node.writes.push_back(value(type));
  if (context.op != nullptr) node.operator_id = context.path + context.op->id;
  plan.nodes.push_back(std::move(node));
  return plan.nodes.size() - 1;
}

Node Lowering::stateful(std::string label, ValueId mask, std::vector<ValueId> reads) const {
  reads.insert(reads.begin(), {mask, context.slots});
  return {.label = std::move(label), .reads = std::move(reads), .scope = context.scope};
}

Node Lowering::stateful(std::string label, Part part, ValueId mask, std::vector<ValueId> reads) {
  Node node = stateful(std::move(label), mask, std::move(reads));
  own(part, context.sources);
  node.parts = {std::make_shared<Part>(std::move(part))};
  return node;
}

StateId Lowering::state(std::vector<std::byte> image, bool bulky) {
  charge(image.size());
  plan.states.push_back({context.scope, std::move(image), bulky});
  return static_cast<StateId>(plan.states.size() - 1);
}

ScopeId Lowering::scope() {
  plan.scopes.push_back({context.path + context.op->id, context.scope});
  return static_cast<ScopeId>(plan.scopes.size() - 1);
}

ValueId Lowering::constant(double number) {
  Node node{.label = fmt::format("constant {}", number)};
  node.make = [number](Binding& binding) {
    return make_math_kernel(Math::kCopy, {MathOperand{nullptr, number}}, binding.out(0));
  };
  node.on_cells = {cell_function(Math::kCopy), {number}};
  const ValueId id = written(add(std::move(node), {ValueClass::kNumber}, ""));
  constants_[id] = number;
  return id;
}

ValueId Lowering::math(Math function, ValueId a, ValueId b, ValueId c) {
  Node node{.label = name_of(function), .reads = {a, b, c}};
  std::vector<double> constants(3);
  for (std::size_t i = 0; i < 3; ++i) {
    const auto found = constants_.find(node.reads[i]);
    if (found == constants_.end()) continue;
    node.reads[i] = kNone;
    constants[i] = found->second;
    node.label += fmt::format(" {}", found->second);
  }
  node.make = [function, constants](Binding& binding) {
    const auto operand = [&](std::size_t i) { return MathOperand{binding.in(i), constants[i]}; };
    return make_math_kernel(function, {operand(0), operand(1), operand(2)}, binding.out(0));
  };
  node.on_cells = {cell_function(function), {constants[0], constants[1], constants[2]}};
  return written(add(std::move(node), {ValueClass::kNumber}, bytes_of(constants)));
}

ValueId Lowering::choose(ValueId mask, ValueId a, ValueId b) {
  if (a == b || b == kNone) return a;
  if (a == kNone) return b;
  return written(add({.label = "choose", .reads = {mask, a, b}, .make = make<Choose>()},
                     {plan.values[a].type}, ""));
}

void Lowering::require_number(const StreamColumn& column) {
  if (column.kind == Kind::kText) {
    fail(fmt::format("column '{}' is text, and arithmetic needs a number", column.name));
  }
  if (column.copy_of != kNone) compilation.uses[column.copy_of].computed = true;
  add_sources(context.sources, column.sources);
}

ValueId Lowering::number(const StreamColumn& column) {
  require_number(column);
  if (column.kind == Kind::kNumber) return column.value;
  return written(
      add({.label = "to number", .reads = {column.value}, .make = make<IntegerToNumber>()},
          {ValueClass::kNumber}, ""));
}

ValueId Lowering::where(ValueId mask, ValueId condition) {
  Node node{.label = "filter", .reads = {mask, condition}};
  node.make = [](Binding& binding) {
    return make_filter_kernel(binding.in_mask(0), binding.in(1), binding.out_mask(0));
  };
  node.on_cells = {cell_function(Math::kAnd)};
  const ValueId kept = written(add(std::move(node), {ValueClass::kMask}, ""));
  declare_within(kept, mask);
  return kept;
}

bool Lowering::is_within(ValueId part, ValueId whole) const {
  constexpr std::size_t kMostVisits = 64;  // Giving up only costs a step.
  std::vector<ValueId> masks{part};
  for (std::size_t i = 0; i < std::min(masks.size(), kMostVisits); ++i) {
    if (masks[i] == whole) return true;
    const auto found = wholes_.find(masks[i]);
    if (found == wholes_.end()) continue;
    const auto count = static_cast<std::ptrdiff_t>(std::min(found->second.size(), kMostVisits));
    masks.insert(masks.end(), found->second.begin(), found->second.begin() + count);
  }
  return false;
}

ValueId Lowering::combine(ValueId a, ValueId b, bool intersect) {
  if (a == kNone || b == kNone) return std::min(a, b);
  if (is_within(a, b)) return intersect ? a : b;
  if (is_within(b, a)) return intersect ? b : a;
  const ValueId result =
      written(add({.label = intersect ? "both" : "either",
                   .reads = {std::min(a, b), std::max(a, b)},
                   .make = make<CombineMasks>(intersect),
                   .on_cells = {cell_function(intersect ? Math::kAnd : Math::kOr)}},
                  {ValueClass::kMask}, ""));
  for (const ValueId operand : {a, b}) {
    declare_within(intersect ? result : operand, intersect ? operand : result);
  }
  return result;
}

ValueId Lowering::both(ValueId a, ValueId b) { return combine(a, b, true); }
ValueId Lowering::either(ValueId a, ValueId b) { return combine(a, b, false); }

Stream Lowering::scalar(const Stream& like, ValueId number, ValueId mask) const {
  return {mask == kNone ? like.mask : mask,
          like.time,
          like.tag,
          {{context.op->id, Kind::kNumber, number}}};
}

Stream Lowering::fresh_stream(const Stream& shape, bool may_lack_cells,
                              std::vector<ValueId>& values) {
  if (shape.silent()) return {};
  Stream stream{value(ValueClass::kMask), value(ValueClass::kBits), value(ValueClass::kBits),
                shape.columns};
  for (StreamColumn& column : stream.columns) {
    column.value = value(class_of(column.kind));
    column.present = may_lack_cells ? value(ValueClass::kMask) : kNone;
    if (may_lack_cells) declare_within(column.present, stream.mask);
  }
  list_values(stream, values);
  return stream;
}

const StreamColumn& Lowering::column(const Stream& vector, std::size_t index,
                                     const std::string& field) {
  const std::size_t width = vector.columns.size();
  if (index < width) return vector.columns[index];
  if (compilation.exploring && vector.columns.back().copy_of != kNone) {
    throw Compilation::TooNarrow{vector.columns.back().copy_of, index + 1 - width};
  }
  fail(fmt::format("field '{}' asks for element {}, but the vector has only {} ({})", field, index,
                   width, column_names(vector)));
}

const StreamColumn& Lowering::named_column(const Stream& vector, const std::string& name,
                                           const std::string& asker) {
  for (const StreamColumn& column : vector.columns) {
    if (column.name == name) return column;
  }
  for (const StreamColumn& column : vector.columns) {
    if (same_but_for_case(column.name, name)) return column;
  }
  if (compilation.exploring && vector.columns.back().copy_of != kNone) {
    throw Compilation::TooNarrow{vector.columns.back().copy_of, 1, name};
  }
  for (const StreamColumn& column : vector.columns) {
    if (compilation.exploring && column.copy_of != kNone && is_placeholder(column.name))
      throw Compilation::TooNarrow{column.copy_of, 0, name};
  }
  std::vector<std::string> names;
  names.reserve(vector.columns.size());
  for (const StreamColumn& column : vector.columns) names.push_back(column.name);
  fail(fmt::format("{}: there is no column '{}'{}; there are {}", asker, name, suggest(name, names),
                   column_names(vector)));
}

bool Lowering::is_input_mask(ValueId id) const {
  return !inner_ && std::ranges::any_of(plan.inputs, [id](const Stream& input) {
    return std::ranges::any_of(input.columns,
                               [id](const StreamColumn& column) { return column.present == id; });
  });
}

void Lowering::mark_key(const StreamColumn& column) {
  if (column.copy_of != kNone) compilation.uses[column.copy_of].key = true;
  add_sources(context.sources, column.sources);
}

void Lowering::check_width(const Stream& vector) const {
  if (vector.columns.size() <= compilation.limits.width) return;
  throw limit_error(fmt::format("{} gives {} columns", place(), vector.columns.size()), "width",
                    compilation.limits.width);
}

void Lowering::unite(const Stream& a, const Stream& b) {
  if (a.columns.size() != b.columns.size()) {
    const Stream& narrow = a.columns.size() < b.columns.size() ? a : b;
    if (compilation.exploring) column(narrow, narrow.columns.size(), "connections");
    fail(fmt::format("one of its ports is given vectors of {} and of {} elements", a.columns.size(),
                     b.columns.size()));
  }
  for (std::size_t i = 0; i < a.columns.size(); ++i) {
    const StreamColumn& x = a.columns[i];
    const StreamColumn& y = b.columns[i];
    if (x.kind != y.kind) {
      fail(fmt::format("'{}' is {} and '{}' is {}, but they must be of one kind", x.name,
                       kind_name(x.kind), y.name, kind_name(y.kind)));
    }
    if (x.copy_of != kNone && y.copy_of != kNone) {
      compilation.twins.emplace_back(x.copy_of, y.copy_of);
    } else {
      require_number(x.copy_of != kNone ? x : y);
    }
  }
}

Time Lowering::ticks(const Duration& length, const std::string& field) const {
  compilation.uses_durations = true;
  if (!length.in_nanoseconds) return length.count;
  const std::int64_t tick = compilation.schema.tick.count();
  if (tick <= 0) {
    fail(fmt::format("{} is {}, but time has no unit; give one (--time-unit, Schema::tick)", field,
                     length.spelling));
  }
  if (length.count % tick != 0) {
    fail(fmt::format("{} is {}, which is not a whole number of ticks of {} ns", field,
                     length.spelling, tick));
  }
  return length.count / tick;
}

std::string Lowering::place() const {
  if (context.op == nullptr || context.op->type.empty()) return "the program";
  return fmt::format("operator '{}{}' ({})", context.path, context.op->id, context.op->type);
}

void Lowering::fail(const std::string& problem) const {
  throw Error(ErrorCode::kSchema, place() + ": " + problem);
}

void Lowering::charge(std::size_t bytes) {
  compilation.plan_bytes += bytes;
  if (compilation.plan_bytes > compilation.limits.plan_bytes) {
    throw limit_error("the plan is too large", "plan_bytes", compilation.limits.plan_bytes);
  }
}

void list_values(const Stream& stream, std::vector<ValueId>& values) {
  const auto add = [&](ValueId id) {
    if (id != kNone) values.push_back(id);
  };
  for (const ValueId id : {stream.mask, stream.time, stream.tag}) add(id);
  for (const StreamColumn& column : stream.columns) {
    add(column.value);
    add(column.present);
  }
}

}  // namespace weir
