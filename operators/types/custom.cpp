#include "weir/custom.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <map>
#include <set>

#include "operators/exec/runner.hpp"
#include "operators/types/define.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

using Steps = std::function<void(detail::CustomRows&)>;

/// A registered type's own code, of which weir knows only the type and fields that made it.
struct UserCode {
  [[nodiscard]] std::string spell() const { return parameters; }

  Steps steps;
  std::string parameters;
};

class CustomKernel final : public BoundKernel {
 public:
  explicit CustomKernel(Binding& binding) : BoundKernel(binding) {
    for (std::size_t i = 3; i < binding.node().reads.size(); ++i) inputs_.push_back(binding.in(i));
    batch_.inputs = inputs_.data();
  }

  void run(std::size_t rows) override {
    std::size_t count = 0;
    mask_.for_each(rows, [&](std::size_t row) { rows_[count++] = row; });
    batch_.rows = {rows_.data(), count};
    batch_.done = 0;
    try {
      steps_(batch_);
    } catch (...) {
      note_emitted();
      throw RowFailure{rows_[batch_.done], std::current_exception()};
    }
    note_emitted();
  }

 private:
  void note_emitted() noexcept {
    emitted_.clear();
    for (const std::uint8_t row : batch_.rows.first(batch_.done)) {
      if (flags_[row]) emitted_.set(row);
    }
  }

  Steps steps_ = binding_.parameter<UserCode>("code").steps;
  const Mask& mask_ = *binding_.in_mask(0);
  Mask& emitted_ = *binding_.out_mask(1);
  std::vector<const Cell*> inputs_;
  std::array<std::uint8_t, kFrameRows> rows_{};
  std::array<bool, kFrameRows> flags_{};
  detail::CustomRows batch_{.slots = binding_.in(1),
                            .state_offset = binding_.state<std::byte>(0).offset,
                            .times = binding_.in(2),
                            .outputs = binding_.out(0),
                            .emitted = flags_.data()};
};

/// By name, so that the order of stored() does not matter.
Part stored_form(const detail::CustomType& type) {
  std::vector<detail::StoredMember> members = type.stored;
  std::ranges::sort(members, {}, &detail::StoredMember::name);
  Part part("state");
  for (const auto& [name, offset, size, is_number] : members) {
    part.with(name,
              is_number              ? FieldType::kNumber
              : size == sizeof(bool) ? FieldType::kFlag
                                     : FieldType::kInteger,
              offset);
  }
  return part;
}

Operator load_custom(const std::shared_ptr<const detail::CustomType>& type,
                     const Settings& settings) {
  Steps steps;
  try {
    steps = type->load(Parameters(settings));
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(ErrorCode::kProgram, fmt::format("{}: {}", settings.place(), error.what()));
  }
  return {.inputs = std::vector(type->inputs, kN),
          .outputs = {kN},
          .needs_order = type->reads_time,
          .lower = [type, steps](Lowering& lowering, Inputs in) -> Streams {
            std::vector<ValueId> reads = numbers_of(lowering, in);
            reads.insert(reads.begin(), type->reads_time ? in[0].time : kNone);
            const Structure code = Structure::of(UserCode{steps, lowering.context.op->parameters});
            const Node& node = lowering.add(
                lowering.stateful(kernel_operation<CustomKernel>("registered", {{"code", code}}),
                                  stored_form(*type), in[0].mask, reads,
                                  {lowering.state(type->fresh_state)}),
                {ValueClass::kNumber, ValueClass::kMask});
            lowering.declare_within(node.writes[1], in[0].mask);
            return {lowering.scalar(in[0], node.writes[0], node.writes[1])};
          }};
}

void check_stored_form(const detail::CustomType& type) {
  std::set<std::string> names;
  std::map<std::size_t, std::size_t> sizes;  // By offset.
  for (const detail::StoredMember& member : type.stored) {
    if (member.offset < type.fresh_state.size() && names.insert(member.name).second &&
        sizes.emplace(member.offset, member.size).second)
      continue;
    throw Error(ErrorCode::kUsage,
                fmt::format("operator type '{}': stored() must visit each member of State once, "
                            "under its own name; '{}' is not so",
                            type.name, member.name));
  }

  // Padding is shorter than a double, so a longer gap is a member.
  sizes.emplace(type.fresh_state.size(), 0);
  std::size_t end = 0;
  for (const auto& [offset, size] : sizes) {
    if (offset >= end + alignof(double)) {
      throw Error(ErrorCode::kUsage,
                  fmt::format("operator type '{}': stored() must visit each member of State; it "
                              "leaves out what lies in bytes {} to {}",
                              type.name, end, offset - 1));
    }
    end = offset + size;
  }
}

}  // namespace

double Parameters::number(std::string_view name) const { return settings_.number(name); }
std::int64_t Parameters::integer(std::string_view name) const {
  const double value = settings_.number(name);
  require(value == std::floor(value), name, fmt::format("must be an integer, not {}", value));
  return settings_.integer(name);
}
void Parameters::require(bool holds, std::string_view name, const std::string& otherwise) const {
  if (!holds) settings_.fail(name, otherwise);
}

void detail::register_custom_type(CustomType type) {
  check_stored_form(type);
  OperatorType entry{
      type.name,
      type.inputs == 1 ? "number → number" : fmt::format("{} numbers → number", type.inputs),
      type.help};
  for (const auto& [name, help, fallback] : type.parameters) {
    if (!std::isfinite(fallback.value_or(0))) {
      throw Error(
          ErrorCode::kUsage,
          fmt::format("operator type '{}': the fallback of '{}' must be finite", type.name, name));
    }
    entry.fields.push_back(field(name, FieldKind::kNumber, help)
                               .or_else(fallback ? fmt::format("{}", *fallback) : ""));
  }
  entry.group = "Registered";
  entry.load = [shared = std::make_shared<const CustomType>(std::move(type))](
                   const Settings& settings) { return load_custom(shared, settings); };
  add_operator_type(std::move(entry));
}

}  // namespace weir
