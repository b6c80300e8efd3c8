#include "weir/engine.hpp"

#include <utility>

#include "bindings/c/arguments.hpp"
#include "bindings/c/results.hpp"
#include "bindings/c/status.hpp"

struct weir_engine {
  weir::Engine engine;
  weir::c::OutputViews outputs{engine.outputs()};
  weir::c::BatchViewer in;
  weir::c::ResultViewer out;
};

namespace weir::c {
namespace {

constexpr std::size_t kMostGroups = 65'536;

EngineOptions engine_options_of(const weir_engine_options* pointer) {
  const weir_engine_options given = current(pointer, "options");
  return {.order = order_of(given.order),
          .lateness = optional_of(given.lateness),
          .reserve_keys = given.reserve_keys,
          .on_late = on_late_of(given.on_late)};
}

/// Gives the results of `step`, even if it ends the run.
template <class Step>
void run_step(weir_engine& self, const weir_results*& results, const Step& step) {
  const auto give = [&] { results = self.out.view(self.engine.results(), self.outputs.all()); };
  try {
    step();
  } catch (...) {
    give();
    throw;
  }
  give();
}

/// Shows a key to C as arrays of one value.
class KeyViewer {
 public:
  std::span<const weir_array> view(std::span<const Value> key) {
    cells_.resize(key.size());
    arrays_.resize(key.size());
    for (std::size_t i = 0; i < key.size(); ++i) arrays_[i] = array_of(key[i], cells_[i]);
    return arrays_;
  }

 private:
  union Cell {
    double number;
    std::int64_t int64;
    weir_text text;
  };

  static weir_array array_of(const Value& value, Cell& cell) noexcept {
    if (value.kind() == Kind::kNumber) return {WEIR_NUMBER, &(cell.number = value.number())};
    if (value.kind() == Kind::kInt64) return {WEIR_INT64, &(cell.int64 = value.int64())};
    return {WEIR_TEXT, &(cell.text = {value.text().data(), value.text().size()})};
  }

  std::vector<Cell> cells_;
  std::vector<weir_array> arrays_;
};

}  // namespace

extern "C" {

weir_status weir_engine_new(const weir_program* program, const weir_schema* schema,
                            const weir_engine_options* options, weir_engine** engine) {
  return guarded(__func__, [&] {
    weir_engine*& made = cleared(engine, "engine");
    const Program& source = required(program, "program");
    made = new weir_engine{Engine(source, schema_of(schema, source), engine_options_of(options))};
  });
}

void weir_engine_free(weir_engine* engine) { delete engine; }

weir_status weir_engine_push(weir_engine* engine, const weir_batch* batch,
                             const weir_results** results) {
  return guarded(__func__, [&] {
    const weir_results*& given = cleared(results, "results");
    weir_engine& self = required(engine, "engine");
    const Batch rows = self.in.view(batch);
    run_step(self, given, [&] { self.engine.push(rows); });
  });
}

weir_status weir_engine_advance(weir_engine* engine, int64_t time, const weir_results** results) {
  return guarded(__func__, [&] {
    const weir_results*& given = cleared(results, "results");
    run_step(required(engine, "engine"), given, [&] { engine->engine.advance(time); });
  });
}

weir_status weir_engine_finish(weir_engine* engine, const weir_results** results) {
  return guarded(__func__, [&] {
    const weir_results*& given = cleared(results, "results");
    run_step(required(engine, "engine"), given, [&] { engine->engine.finish(); });
  });
}

weir_status weir_engine_outputs(const weir_engine* engine, const weir_output** outputs,
                                size_t* count) {
  return guarded(__func__, [&] {
    give_array(outputs, "outputs", count, [&] { return required(engine, "engine").outputs.all(); });
  });
}

weir_status weir_engine_counters(const weir_engine* engine, weir_counters* counters) {
  return guarded(__func__, [&] {
    write_counters(required(engine, "engine").engine.counters(), {}, counters);
  });
}

weir_status weir_engine_open_bars(const weir_engine* engine, uint64_t* count) {
  return guarded(__func__,
                 [&] { required(count, "count") = required(engine, "engine").engine.open_bars(); });
}

weir_status weir_engine_collect(const weir_engine* engine, weir_list** state) {
  return guarded(__func__, [&] {
    weir_list*& list = cleared(state, "state");
    std::vector<std::string> whole;
    whole.push_back(required(engine, "engine").engine.collect());
    list = new List(std::move(whole));
  });
}

weir_status weir_engine_key_columns(const weir_engine* engine, uint32_t port,
                                    const size_t** columns, size_t* count) {
  return guarded(__func__, [&] {
    give_array(columns, "columns", count,
               [&] { return required(engine, "engine").engine.key_columns(Port{port}); });
  });
}

weir_status weir_engine_collect_groups(const weir_engine* engine, size_t group_count,
                                       weir_group_of group_of, void* context, weir_list** state) {
  return guarded(__func__, [&] {
    weir_list*& list = cleared(state, "state");
    const Engine& source = required(engine, "engine").engine;
    if (group_of == nullptr) refuse("group_of", "is NULL");
    if (group_count == 0 || group_count > kMostGroups)
      refuse("group_count", "must be from 1 to " + std::to_string(kMostGroups));
    KeyViewer viewer;
    list = new List(source.collect(group_count, [&](std::span<const Value> key) {
      return group_of(context, viewer.view(key).data(), key.size());
    }));
  });
}

weir_status weir_engine_restore(weir_engine* engine, const weir_text* items, size_t count,
                                weir_on_change on_change, weir_list** afresh) {
  return guarded(__func__, [&] {
    if (afresh != nullptr) *afresh = nullptr;
    Engine& target = required(engine, "engine").engine;
    std::vector<std::string_view> groups;
    for (const weir_text& item : span_of(items, count, "items"))
      groups.push_back(view_of(item, "the data of an item"));
    std::vector<std::string> lines = target.restore(groups, on_change_of(on_change));
    if (afresh != nullptr) *afresh = new List(std::move(lines));
  });
}

}  // extern "C"
}  // namespace weir::c
