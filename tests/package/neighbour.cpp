// A user's program that defines a name which weir has inside, and catches one of weir's errors.

#include <exception>

#include "weir/engine.hpp"
#include "weir/error.hpp"
#include "weir/formulas.hpp"

namespace weir {
const Graph& graph_of(const Program& /*program*/) noexcept { std::terminate(); }
}  // namespace weir

int main() {
  try {
    const auto program = weir::Program::parse(weir::Formulas{.select = {"x = price"}}.json());
    const weir::Engine engine(program, {weir::number("cost")});
  } catch (const weir::Error& error) {
    return error.code() == weir::ErrorCode::kSchema ? 0 : 1;
  }
  return 1;
}
