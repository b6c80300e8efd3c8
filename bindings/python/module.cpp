// weir._native: the loops over rows. The package around it chooses what they read, and holds the
// lock that keeps two threads out of one Engine. _native.pyi describes each name.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <unistd.h>

#include <string>
#include <tuple>
#include <utility>

#include "bindings/python/adapters.hpp"
#include "bindings/python/feed.hpp"
#include "bindings/python/hashes.hpp"
#include "bindings/python/objects.hpp"
#include "weir/engine.hpp"
#include "weir/error.hpp"
#include "weir/formulas.hpp"

namespace weir::python {
namespace {

namespace py = pybind11;
using Mask = std::optional<py::buffer>;

/// Once Python is exiting, releases before 3.13.8 end a daemon thread that asks for the GIL by
/// unwinding its stack, which aborts the process in a destructor. Later ones make it sleep, as this
/// does.
[[noreturn]] void sleep_until_exit() noexcept {
  for (;;) pause();
}

class ReleasedGil {
 public:
  ReleasedGil() noexcept : thread_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      sleep_until_exit();
    }
  }

 private:
  PyThreadState* thread_;
};

using WithoutGil = py::call_guard<ReleasedGil>;

/// Valid for as long as the array lives, since NumPy resizes none that is referred to.
template <class T>
std::span<const T> span_of(const py::buffer& array) {
  const py::buffer_info info = array.request();
  if (info.size == 0) return {};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the items of an object array are pointers.
  if (info.ndim != 1 || info.itemsize != sizeof(T) ||
      (info.size > 1 && info.strides[0] != info.itemsize)) {
    throw py::type_error("an array is not contiguous, or has items of another size");
  }
  return {static_cast<const T*>(info.ptr), static_cast<std::size_t>(info.size)};
}

Present present_of(const Mask& mask) { return mask ? span_of<std::uint8_t>(*mask) : Present{}; }

Objects objects_of(const py::buffer& array) {
  if (array.request().format != "O") throw py::type_error("an array does not hold objects");
  return span_of<PyObject*>(array);
}

py::object decoded(std::string_view text, const char* errors) {
  return py::reinterpret_steal<py::object>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), errors));
}

Array released(Array& array) {
  array.shrink_to_fit();
  return std::move(array);
}

const char* code_name(ErrorCode code) {
  switch (code) {
    case ErrorCode::kProgram:
      return "program";
    case ErrorCode::kSchema:
      return "schema";
    case ErrorCode::kData:
      return "data";
    case ErrorCode::kLimit:
      return "limit";
    case ErrorCode::kUsage:
      return "usage";
    case ErrorCode::kDamaged:
      return "damaged";
    case ErrorCode::kChanged:
      return "changed";
    case ErrorCode::kConflict:
      return "conflict";
    case ErrorCode::kLate:
      return "late";
    case ErrorCode::kSystem:
      break;
  }
  return "system";
}

/// weir.Error. The first call, which imports it, is made when the module is loaded.
py::handle error_type() {
  static const py::handle type =
      py::object(py::module_::import("weir._errors").attr("Error")).release();
  return type;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 sets the signature.
void translate_error(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // Without its __init__: Python code may give up the GIL, and a thread that is ended while it
    // waits for that cannot be made to sleep from within a handler.
    const py::handle type = error_type();
    const py::object raised = type.attr("__new__")(type, decoded(error.what(), "replace"));
    raised.attr("code") = code_name(error.code());
    PyErr_SetObject(type.ptr(), raised.ptr());
  }
}

void bind_sources(py::module_& module) {
  using KeepFirst = py::keep_alive<1, 2>;
  using KeepSecond = py::keep_alive<1, 3>;
  using KeepThird = py::keep_alive<1, 4>;

  const py::class_<Source> source(module, "Source");
  const py::class_<IntegerSource, Source> integer_source(module, "IntegerSource");
  py::class_<RowNumbers, IntegerSource>(module, "RowNumbers")
      .def(py::init<std::int64_t, std::size_t>());
  py::class_<Numbers, Source>(module, "Numbers")
      .def(py::init([](const py::buffer& values) { return Numbers(span_of<double>(values)); }),
           KeepFirst());
  py::class_<Integers, IntegerSource>(module, "Integers")
      .def(py::init([](const py::buffer& values, const Mask& present, std::uint64_t scale) {
             return Integers(span_of<std::int64_t>(values), present_of(present), scale);
           }),
           KeepFirst(), KeepSecond());
  py::class_<PackedText, Source>(module, "PackedText")
      .def(py::init([](const py::buffer& offsets, const py::buffer& bytes, const Mask& present) {
             return PackedText(span_of<std::int64_t>(offsets), span_of<char>(bytes),
                               present_of(present));
           }),
           KeepFirst(), KeepSecond(), KeepThird());
  const auto bind_padded = [&]<class Character>(const char* name, Character /*type*/) {
    py::class_<PaddedText<Character>, Source>(module, name)
        .def(py::init([](const py::buffer& characters, const Mask& present, std::size_t width) {
               return PaddedText(span_of<Character>(characters), std::max<std::size_t>(width, 1),
                                 present_of(present));
             }),
             KeepFirst(), KeepSecond());
  };
  bind_padded("PaddedBytes", char{});
  bind_padded("PaddedUnicode", char32_t{});

  const py::class_<Labels> labels(module, "Labels");
  py::class_<CodedText, Source>(module, "CodedText")
      .def(py::init([](Labels& taken, const py::buffer& codes) {
             return CodedText(std::exchange(taken, {}), span_of<std::int32_t>(codes));
           }),
           KeepSecond());

  py::class_<Keys, Source>(module, "Keys").def(py::init<Source&>(), KeepFirst());
  py::class_<Picked, Source>(module, "Picked")
      .def(py::init([](Source& all, const py::buffer& rows) {
             return Picked(all, span_of<std::int64_t>(rows));
           }),
           KeepFirst(), KeepSecond());

  module.def("hash_rows", [](const Columns& columns, const py::buffer& rows) {
    Array hashes = hash_rows(columns, span_of<std::int64_t>(rows));
    return released(hashes);
  });
  module.def("keys_are_in_order", [](const Columns& key, const py::buffer& times) {
    const std::span<const Time> ticks = span_of<Time>(times);
    const ReleasedGil released;
    return keys_are_in_order(key, ticks);
  });
  module.def("find_present", [](const py::buffer& objects, const py::tuple& missing) {
    Array present = find_present(objects_of(objects), missing);
    return released(present);
  });
  module.def("encode_objects", [](const py::buffer& objects, const py::tuple& missing) {
    EncodedObjects encoded = encode_objects(objects_of(objects), missing);
    return std::tuple(std::move(encoded.labels), released(encoded.codes), encoded.stray);
  });
}

void bind_table(py::module_& module) {
  py::class_<Array>(module, "Array", py::buffer_protocol()).def_buffer([](const Array& array) {
    return py::buffer_info(array.bytes().data(), static_cast<py::ssize_t>(array.bytes().size()));
  });

  py::class_<Table>(module, "Table")
      .def(py::init<const Table::Layout&, bool, std::size_t>())
      .def_readonly("skipped_earlier", &Table::skipped_earlier)
      .def("take_times", [](Table& table) { return released(table.times); })
      .def("take_outputs", [](Table& table) { return released(table.outputs); })
      .def("take_skipped", [](Table& table) { return released(table.skipped); })
      .def("take_column", [](Table& table, std::size_t index, bool as_bytes) {
        TableColumn& column = table.columns.at(index);
        py::list labels;
        for (const std::string& label : column.labels) {
          const py::object text = as_bytes ? py::object() : decoded(label, "surrogatepass");
          if (!text) PyErr_Clear();
          labels.append(text ? text : py::bytes(label));
        }
        return std::tuple(released(column.cells), released(column.present), labels);
      });
}

// The library's own types are local to this module, as a user's extension may bind them too.

void bind_program(py::module_& module) {
  module.def("formulas_json", [](std::vector<std::string> key, std::vector<std::string> select,
                                 std::optional<std::string> where, std::optional<std::string> ttl) {
    return py::bytes(
        Formulas{std::move(key), std::move(select), std::move(where), std::move(ttl)}.json());
  });

  py::class_<Limits>(module, "Limits", py::module_local())
      .def(py::init())
      .def_readwrite("program_bytes", &Limits::program_bytes)
      .def_readwrite("nesting", &Limits::nesting)
      .def_readwrite("operators", &Limits::operators)
      .def_readwrite("window", &Limits::window)
      .def_readwrite("width", &Limits::width)
      .def_readwrite("plan_bytes", &Limits::plan_bytes)
      .def_readwrite("messages_per_row", &Limits::messages_per_row)
      .def_readwrite("queue", &Limits::queue)
      .def_readwrite("queue_bytes", &Limits::queue_bytes)
      .def_readwrite("keys", &Limits::keys)
      .def_readwrite("state_bytes", &Limits::state_bytes)
      .def_readwrite("waiting_bytes", &Limits::waiting_bytes);

  py::class_<Program>(module, "Program", py::module_local())
      .def(py::init(&Program::parse))
      .def("input_count", [](const Program& program) { return program.inputs().size(); })
      .def("warnings", [](const Program& program) {
        return std::vector(program.warnings().begin(), program.warnings().end());
      });
}

FedEngine make_engine(const Program& program,
                      const std::vector<std::vector<std::pair<std::string, Kind>>>& ports,
                      std::int64_t tick_ns, Order order, std::optional<Time> lateness) {
  Schema schema;
  schema.tick = std::chrono::nanoseconds(tick_ns);
  for (const auto& port : ports) {
    std::vector<Column>& columns = schema.ports.emplace_back();
    for (const auto& [name, kind] : port) columns.push_back({name, kind});
  }
  return {program, schema, {.order = order, .lateness = lateness}};
}

py::list describe_outputs(const FedEngine& engine) {
  py::list outputs;
  for (const Output& output : engine.outputs()) {
    py::list columns;
    for (const Column& column : output.columns) {
      columns.append(py::make_tuple(column.name, column.kind, column.is_time));
    }
    outputs.append(py::make_tuple(output.operator_id, output.port, columns));
  }
  return outputs;
}

/// The columns of the first input within which order is all that matters, if there are such.
std::vector<std::size_t> order_key(const FedEngine& engine) {
  try {
    const std::span<const std::size_t> columns = engine.key_columns();
    return {columns.begin(), columns.end()};
  } catch (const Error&) {
    return {};
  }
}

void bind_engine(py::module_& module) {
  py::class_<FedEngine>(module, "Engine")
      .def(py::init(&make_engine))
      .def("outputs", &describe_outputs)
      .def("reads", [](const FedEngine& engine, std::size_t column,
                       std::uint32_t port) { return engine.reads(column, Port{port}); })
      .def("is_key", [](const FedEngine& engine, std::size_t column,
                        std::uint32_t port) { return engine.is_key(column, Port{port}); })
      .def("order_key", &order_key)
      .def("keeps_state", &Engine::keeps_state)
      .def("waiting", [](const FedEngine& engine) { return engine.counters().waiting; })
      .def("processed", [](const FedEngine& engine) { return engine.counters().processed; })
      .def("push", &FedEngine::feed, WithoutGil())
      .def("advance", &FedEngine::advance_to, WithoutGil())
      .def("collect",
           [](const FedEngine& engine) {
             std::string state;
             {
               const ReleasedGil released;
               state = engine.collect();
             }
             return py::bytes(state);
           })
      .def("restore", &FedEngine::restore_from, WithoutGil());
}

void bind_all(py::module_& module) {
  error_type();
  py::register_local_exception_translator(translate_error);
  py::enum_<Kind>(module, "Kind", py::module_local())
      .value("NUMBER", Kind::kNumber)
      .value("INT64", Kind::kInt64)
      .value("TEXT", Kind::kText);
  py::enum_<Order>(module, "Order", py::module_local())
      .value("PER_KEY", Order::kPerKey)
      .value("STRICT", Order::kStrict)
      .value("ARRIVAL", Order::kArrival);
  module.attr("LATE") = static_cast<int>(SkipReason::kLate);
  module.attr("MISSING_KEY") = static_cast<int>(SkipReason::kMissingKey);
  bind_sources(module);
  bind_table(module);
  bind_program(module);
  bind_engine(module);
}

}  // namespace
}  // namespace weir::python

PYBIND11_MODULE(_native, module) { weir::python::bind_all(module); }
