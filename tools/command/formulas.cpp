#include "tools/command/formulas.hpp"

#include "weir/builder.hpp"

namespace weir::tools {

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
    add_expression(program);
    return program.json();
  }

  ProgramBuilder each_key;
  add_expression(each_key);
  program.prototype("each_key", each_key);
  if (ttl) {
    const FieldValue life =
        ttl->in_nanoseconds ? FieldValue(ttl->spelling) : FieldValue(ttl->count);
    program.then("out", "KeyedPipeline", {{"key", key}, {"prototype", "each_key"}, {"ttl", life}});
  } else {
    program.then("out", "KeyedPipeline", {{"key", key}, {"prototype", "each_key"}});
  }
  return program.json();
}

}  // namespace weir::tools
