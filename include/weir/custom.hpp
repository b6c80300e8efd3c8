#pragma once

// Your own operators. A type is a struct with:
//
//   struct State;                       One key's state: trivially copyable, and made by `State{}`.
//   static void stored(auto& visit, State& state);
//                                       Calls `visit("name", member)` for every member, each a
//                                       double, an int64_t or a bool; for an array, for every
//                                       element. Names and types are its stored form.
//   Type(const weir::Parameters&);      Reads its fields; an exception is a load error.
//   std::optional<double> step(State&, [weir::Time,] double...) const;
//                                       One number for each input, matched by time. It is called
//                                       on several workers at once, and may return a plain double.
//                                       If it throws, the run ends at that row.
//
// See examples/custom_operator.cpp.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weir/error.hpp"
#include "weir/schema.hpp"

namespace weir {

class Settings;

/// One field of an operator type's JSON: a number.
struct Parameter {
  std::string name{};
  std::string help{};
  std::optional<double> fallback{};  ///< If there is none, the field is required.
};

/// The fields of one operator, while it is being loaded.
class Parameters {
 public:
  explicit Parameters(const Settings& settings) noexcept : settings_(settings) {}

  /// Of a declared Parameter. These throw an Error that names the operator and the field.
  [[nodiscard]] double number(std::string_view name) const;
  [[nodiscard]] std::int64_t integer(std::string_view name) const;
  /// `require(alpha > 0, "alpha", "must be positive")`
  void require(bool holds, std::string_view name, const std::string& otherwise) const;

 private:
  const Settings& settings_;
};

/// Not part of the API: what register_operator() hands to the library.
namespace detail {

struct CustomRows {
  std::span<const std::uint8_t> rows;  // In order.
  const double* slots;                 // Their bits are addresses.
  std::size_t state_offset;
  const double* times;
  const double* const* inputs;
  double* outputs;
  bool* emitted;
  std::size_t done;  // If a step throws, the rows before it.
};

struct StoredMember {
  std::string name;
  std::size_t offset;
  std::size_t size;
  bool is_number;
};

struct CustomType {
  std::string name;
  std::string help;
  std::vector<Parameter> parameters;
  std::size_t inputs;
  bool reads_time;
  std::vector<std::byte> fresh_state;
  std::vector<StoredMember> stored;
  std::function<std::function<void(CustomRows&)>(const Parameters&)> load;
};

void register_custom_type(CustomType type);

template <class Step>
struct StepTraits;
template <class Result, class Op, class State, class First, class... Rest, bool kNoexcept>
struct StepTraits<Result (Op::*)(State&, First, Rest...) const noexcept(kNoexcept)> {
  static constexpr bool kReadsTime = std::is_same_v<First, Time>;
  static constexpr std::size_t kInputs = sizeof...(Rest) + (kReadsTime ? 0 : 1);
};

/// In the braces of an aggregate, it fills the next member or element that is not itself one.
template <std::size_t>
struct AnyMember {
  template <class T>
    requires(!std::is_aggregate_v<T> && !std::is_empty_v<T>)
  operator T() const;
};

template <class State, std::size_t... kMember>
constexpr bool has_members(std::index_sequence<kMember...> /*so_many*/) {
  return requires { State{AnyMember<kMember>{}...}; };
}

/// How many there are at least, given that there are kKnown. A bool can lie where padding would, so
/// State's size does not show them all.
template <class State, std::size_t kKnown = 0, std::size_t kStep = 1>
constexpr std::size_t count_members() {
  if constexpr (!std::is_aggregate_v<State> || kStep == 0) {
    return kKnown;
  } else if constexpr (has_members<State>(std::make_index_sequence<kKnown + kStep>())) {
    return count_members<State, kKnown + kStep, 2 * kStep>();
  } else {
    return count_members<State, kKnown, kStep / 2>();
  }
}

template <class Op, std::size_t... kInput>
void run_rows(const Op& op, CustomRows& batch, std::index_sequence<kInput...> /*inputs*/) {
  for (; batch.done < batch.rows.size(); ++batch.done) {
    const std::size_t row = batch.rows[batch.done];
    auto& state = *reinterpret_cast<typename Op::State*>(
        std::bit_cast<std::byte*>(batch.slots[row]) + batch.state_offset);
    std::optional<double> result;
    if constexpr (StepTraits<decltype(&Op::step)>::kReadsTime) {
      result = op.step(state, std::bit_cast<Time>(batch.times[row]), batch.inputs[kInput][row]...);
    } else {
      result = op.step(state, batch.inputs[kInput][row]...);
    }
    batch.outputs[row] = result.value_or(0);
    batch.emitted[row] = result.has_value();
  }
}

}  // namespace detail

/// Makes `Op` a type that programs loaded from now on can name, in any thread. An operator whose
/// step takes the time is given its rows in order of time. Throws an Error (kUsage) if the name is
/// taken, or stored() leaves out a member of State.
template <class Op>
void register_operator(std::string name, std::string help, std::vector<Parameter> parameters = {}) {
  using State = typename Op::State;
  using Traits = detail::StepTraits<decltype(&Op::step)>;
  static_assert(std::is_trivially_copyable_v<State> && alignof(State) <= alignof(double),
                "State must be trivially copyable, and need no more alignment than a double");
  static_assert(Traits::kInputs > 0, "step() must take at least one double");

  State state{};
  const auto bytes = std::as_bytes(std::span(&state, 1));
  detail::CustomType type{std::move(name),
                          std::move(help),
                          std::move(parameters),
                          Traits::kInputs,
                          Traits::kReadsTime,
                          {bytes.begin(), bytes.end()},
                          {},
                          {}};
  const auto visit = [&]<class Member>(std::string_view member_name, const Member& member) {
    static_assert(std::is_same_v<Member, double> || std::is_same_v<Member, std::int64_t> ||
                      std::is_same_v<Member, bool>,
                  "a stored member is a double, an int64_t or a bool");
    const auto offset =
        reinterpret_cast<std::uintptr_t>(&member) - reinterpret_cast<std::uintptr_t>(&state);
    type.stored.push_back(
        {std::string(member_name), offset, sizeof(Member), std::is_same_v<Member, double>});
  };
  Op::stored(visit, state);
  if (type.stored.size() < detail::count_members<State>()) {
    throw Error(ErrorCode::kUsage, "operator type '" + type.name +
                                       "': stored() must visit each member of State; " +
                                       "it visits " + std::to_string(type.stored.size()) + " of " +
                                       std::to_string(detail::count_members<State>()));
  }
  type.load = [](const Parameters& fields) -> std::function<void(detail::CustomRows&)> {
    return [op = std::make_shared<const Op>(fields)](detail::CustomRows& batch) {
      detail::run_rows(*op, batch, std::make_index_sequence<Traits::kInputs>());
    };
  };
  detail::register_custom_type(std::move(type));
}

}  // namespace weir
