#include "weir/program.hpp"

#include "bindings/c/arguments.hpp"
#include "bindings/c/results.hpp"
#include "bindings/c/status.hpp"
#include "weir/formulas.hpp"

namespace weir::c {
namespace {

static_assert(sizeof(weir_limits) == sizeof(std::size_t) + sizeof(Limits), "a limit is missing");

Limits limits_of(const weir_limits* pointer) {
  const weir_limits given = current(pointer, "limits");
  Limits limits;
  const auto set = [](std::size_t& limit, std::size_t value) {
    if (value != 0) limit = value;
  };
  set(limits.program_bytes, given.program_bytes);
  set(limits.nesting, given.nesting);
  set(limits.operators, given.operators);
  set(limits.window, given.window);
  set(limits.width, given.width);
  set(limits.plan_bytes, given.plan_bytes);
  set(limits.messages_per_row, given.messages_per_row);
  set(limits.queue, given.queue);
  set(limits.queue_bytes, given.queue_bytes);
  set(limits.keys, given.keys);
  set(limits.state_bytes, given.state_bytes);
  set(limits.backlog_bytes, given.backlog_bytes);
  set(limits.waiting_bytes, given.waiting_bytes);
  return limits;
}

std::vector<std::string> strings_of(const char* const* list) {
  std::vector<std::string> strings;
  for (; list != nullptr && *list != nullptr; ++list) strings.emplace_back(*list);
  return strings;
}

Formulas formulas_of(const weir_formulas* pointer) {
  const weir_formulas given = current(&required(pointer, "formulas"), "formulas");
  Formulas formulas{strings_of(given.key), strings_of(&required(given.select, "formulas->select"))};
  if (given.where != nullptr) formulas.where = given.where;
  if (given.ttl != nullptr) formulas.ttl = given.ttl;
  return formulas;
}

}  // namespace

extern "C" {

weir_status weir_program_parse(const char* json, size_t size, const weir_limits* limits,
                               weir_program** program) {
  return guarded(__func__, [&] {
    weir_program*& made = cleared(program, "program");
    made = new weir_program{Program::parse(view_of({json, size}, "json"), limits_of(limits))};
  });
}

weir_status weir_program_load(const char* path, const weir_limits* limits, weir_program** program) {
  return guarded(__func__, [&] {
    weir_program*& made = cleared(program, "program");
    made = new weir_program{Program::load(&required(path, "path"), limits_of(limits))};
  });
}

weir_status weir_program_from_formulas(const weir_formulas* formulas, const weir_limits* limits,
                                       weir_program** program) {
  return guarded(__func__, [&] {
    weir_program*& made = cleared(program, "program");
    made = new weir_program{Program::parse(formulas_of(formulas).json(), limits_of(limits))};
  });
}

void weir_program_free(weir_program* program) { delete program; }

weir_status weir_program_warnings(const weir_program* program, weir_list** warnings) {
  return guarded(__func__, [&] {
    weir_list*& list = cleared(warnings, "warnings");
    list = new List(required(program, "program").warnings());
  });
}

}  // extern "C"
}  // namespace weir::c
