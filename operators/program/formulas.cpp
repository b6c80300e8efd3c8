#include "weir/formulas.hpp"

#include <charconv>
#include <cstdint>

#include "weir/builder.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

FieldValue duration_field(const std::string& text) {
  std::int64_t ticks = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), ticks);
  return error == std::errc{} && *end == '\0' ? FieldValue(ticks) : FieldValue(text);
}

}  // namespace

std::string Formulas::json() const {
  const auto add_expression = [this](ProgramBuilder& graph) {
    if (where) {
      graph.then("formulas", "Expression", {{"select", select}, {"where", *where}});
    } else {
      graph.then("formulas", "Expression", {{"select", select}});
    }
  };
  ProgramBuilder program;
  program.add("in", "Input", {{"portTypes", std::vector<std::string>{"vector_number"}}});
  if (key.empty()) {
    if (ttl) throw Error(ErrorCode::kUsage, "a ttl needs a key");
    add_expression(program);
    return program.json();
  }

  ProgramBuilder each_key;
  add_expression(each_key);
  program.prototype("each_key", each_key);
  if (ttl) {
    program.then("out", "KeyedPipeline",
                 {{"key", key}, {"prototype", "each_key"}, {"ttl", duration_field(*ttl)}});
  } else {
    program.then("out", "KeyedPipeline", {{"key", key}, {"prototype", "each_key"}});
  }
  return program.json();
}

}  // namespace weir
