#include "operators/lowering/lowering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cctype>

#include "operators/base/errors.hpp"
#include "operators/exec/runner.hpp"
#include "support/hash.hpp"
#include "support/suggest.hpp"

namespace weir {
namespace {

template <bool kIntersect>
class CombineMasks final : public BoundKernel {
 public:
  using BoundKernel::BoundKernel;

  void run(std::size_t rows) override {
    Mask::for_words(rows, [&](std::size_t w) {
      out_.words[w] = kIntersect ? a_.words[w] & b_.words[w] : a_.words[w] | b_.words[w];
    });
  }

 private:
  const Mask& a_ = *binding_.in_mask(0);
  const Mask& b_ = *binding_.in_mask(1);
  Mask& out_ = *binding_.out_mask(0);
};

class Choose final : public BoundKernel {
 public:
  using BoundKernel::BoundKernel;

  void run(std::size_t rows) override {
    std::copy_n(b_, rows, out_);
    mask_.for_each(rows, [&](std::size_t row) { out_[row] = a_[row]; });
  }

 private:
  const Mask& mask_ = *binding_.in_mask(0);
  const Cell* a_ = binding_.in(1);
  const Cell* b_ = binding_.in(2);
  Cell* out_ = binding_.out(0);
};

class IntegerToNumber final : public BoundKernel {
 public:
  using BoundKernel::BoundKernel;

  void run(std::size_t rows) override {
    for (std::size_t row = 0; row < rows; ++row) out_[row] = number_of(in_[row], Kind::kInt64);
  }

 private:
  const Cell* in_ = binding_.in(0);
  Cell* out_ = binding_.out(0);
};

/// A math node has a parameter of that name for each operand that is a constant.
constexpr std::array kOperandNames{"a", "b", "c"};

std::unique_ptr<Kernel> bind_math(Binding& binding) {
  std::array<MathOperand, 3> operands;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto* constant = binding.node().operation.find<double>(kOperandNames[i]);
    operands[i] = {binding.in(i), constant != nullptr ? *constant : 0};
  }
  return vector_code().math_kernel(binding.parameter<Math>("function"), operands, binding.out(0));
}

std::unique_ptr<Kernel> bind_filter(Binding& binding) {
  return vector_code().filter_kernel(binding.in_mask(0), binding.in(1), binding.out_mask(0));
}

const Part* source_of(const Node& node) {
  return node.parts.empty() ? nullptr : node.parts.front()->source;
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

Node& Lowering::add(Node node, const std::vector<ValueClass>& writes) {
  assert(std::ranges::all_of(node.reads,
                             [&](ValueId id) { return id == kNone || id < plan.values.size(); }));
  charge(512 + 16 * node.reads.size());
  for (const ValueClass type : writes) node.writes.push_back(value(type));
  if (context.op != nullptr) node.operator_id = context.path + context.op->id;
  node.place = place();
  return plan.nodes.emplace_back(std::move(node));
}

Node& Lowering::find_or_add(Node node, const std::vector<ValueClass>& writes) {
  assert(node.writes.empty());
  std::uint64_t hash = hash_bytes(node.operation.name);
  for (const ValueId id : node.reads) hash = hash_pair(hash, id);
  for (const NodeParameter& parameter : node.operation.parameters) {
    charge(2 * parameter.bytes().size());
    hash = hash_pair(hash, hash_bytes(parameter.bytes()));
  }
  for (auto [at, end] = known_nodes_.equal_range(hash); at != end; ++at) {
    Node& known = plan.nodes[at->second];
    if (node.kept || known.operation != node.operation || known.reads != node.reads ||
        source_of(known) != source_of(node))
      continue;
    charge(512 + 16 * node.reads.size());  // The limit also bounds the time that lowering takes.
    if (!node.parts.empty()) share(*known.parts.front(), node.parts.front()->owners.front());
    return known;
  }
  if (!node.kept) known_nodes_.emplace(hash, plan.nodes.size());
  return add(std::move(node), writes);
}

Node Lowering::stateful(Operation operation, std::optional<Part> part, ValueId mask,
                        std::vector<ValueId> reads, std::vector<StateId> states) {
  reads.insert(reads.begin(), {mask, context.slots});
  Node node{std::move(operation), std::move(reads), {}, std::move(states), {}, context.scope};
  if (part)
    own(*node.parts.emplace_back(std::make_shared<Part>(std::move(*part))), context.sources);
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
  const ValueId id = add_math(Math::kCopy, {kNone, kNone, kNone}, {number});
  constants_[id] = number;
  return id;
}

ValueId Lowering::math(Math function, ValueId a, ValueId b, ValueId c) {
  return add_math(function, {a, b, c}, {});
}

ValueId Lowering::add_math(Math function, std::vector<ValueId> reads,
                           std::array<std::optional<double>, 3> constants) {
  Node node{.operation = {"math", {{"function", function}}, bind_math},
            .reads = std::move(reads),
            .on_cells = {cell_function(function)}};
  for (std::size_t i = 0; i < constants.size(); ++i) {
    if (constants_.contains(node.reads[i]))
      constants[i] = constants_[std::exchange(node.reads[i], kNone)];
    if (constants[i]) node.operation.parameters.push_back({kOperandNames[i], *constants[i]});
    node.on_cells.constants[i] = constants[i].value_or(0);
  }
  return compute(std::move(node), ValueClass::kNumber);
}

ValueId Lowering::choose(ValueId mask, ValueId a, ValueId b) {
  if (a == b || b == kNone) return a;
  if (a == kNone) return b;
  return compute({kernel_operation<Choose>("choose"), {mask, a, b}}, plan.values[a].type);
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
  return compute({kernel_operation<IntegerToNumber>("to number"), {column.value}},
                 ValueClass::kNumber);
}

ValueId Lowering::where(ValueId mask, ValueId condition) {
  const ValueId kept = compute({.operation = {"filter", {}, bind_filter},
                                .reads = {mask, condition},
                                .on_cells = {cell_function(Math::kAnd)}},
                               ValueClass::kMask);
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
      compute({.operation = intersect ? kernel_operation<CombineMasks<true>>("both")
                                      : kernel_operation<CombineMasks<false>>("either"),
               .reads = {std::min(a, b), std::max(a, b)},
               .on_cells = {cell_function(intersect ? Math::kAnd : Math::kOr)}},
              ValueClass::kMask);
  for (const ValueId operand : {a, b}) {
    declare_within(intersect ? result : operand, intersect ? operand : result);
  }
  return result;
}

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
                       name_of(x.kind), y.name, name_of(y.kind)));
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
