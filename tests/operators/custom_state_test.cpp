#include <array>

#include "tests/operators/harness.hpp"

namespace weir::test {
namespace {

/// Stores all that Members::each() lists, but for the one named kLeftOut.
template <class Members, char kLeftOut>
struct Forgetful {
  using State = Members;
  static void stored(auto& visit, State& state) {
    state.each([&](char name, auto& member) {
      if (name != kLeftOut) visit(std::string(1, name), member);
    });
  }
  explicit Forgetful(const Parameters& /*none*/) {}
  double step(State& /*state*/, double x) const { return x; }
};

struct TwoFlags {
  double a = 0;
  bool b = false;
  bool c = false;  // Without it, State would have the same size.

  void each(auto visit) { visit('a', a), visit('b', b), visit('c', c); }
};

struct NestedMembers {
  bool a = false;
  TwoFlags inner;
  std::array<bool, 2> pair{};
  std::int64_t f[1] = {};

  void each(auto visit) {
    visit('z', a), inner.each(visit), visit('d', pair[0]), visit('e', pair[1]), visit('f', f[0]);
  }
};

struct WithConstructor {
  explicit WithConstructor(double first = 0) : a(first) {}
  double a;
  bool b = false;
  std::int64_t c = 0;

  void each(auto visit) { visit('a', a), visit('b', b), visit('c', c); }
};

struct NoMembers {
  void each(auto /*visit*/) {}
};

template <class Members, char... kLeftOut>
void check_only_whole_is_taken(const std::string& name) {
  const auto refusal = [&]<char kName>() {
    return error_of(ErrorCode::kUsage,
                    [&] { register_operator<Forgetful<Members, kName>>(name, "Forgets."); });
  };
  for (const std::string& error : {refusal.template operator()<kLeftOut>()...})
    CHECK(error == Mentions{{name, "must visit each member"}});
  CHECK_NOTHROW(register_operator<Forgetful<Members, ' '>>(name, "Forgets nothing."));
}

TEST_CASE("an operator whose stored() leaves out a member is refused") {
  check_only_whole_is_taken<TwoFlags, 'a', 'c'>("TwoFlags");
  check_only_whole_is_taken<NestedMembers, 'c', 'e', 'f'>("NestedMembers");
  check_only_whole_is_taken<WithConstructor, 'a', 'c'>("WithConstructor");
  CHECK_NOTHROW(register_operator<Forgetful<NoMembers, ' '>>("NoMembers", "Has no state."));
}

}  // namespace
}  // namespace weir::test
