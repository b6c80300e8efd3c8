#include "bindings/python/objects.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "weir/error.hpp"

namespace weir::python {
namespace {

namespace py = pybind11;

bool is_missing(PyObject* object, const py::tuple& missing) {
  if (object == nullptr || object == Py_None) return true;
  if (PyFloat_Check(object)) return std::isnan(PyFloat_AS_DOUBLE(object));
  for (const py::handle marker : missing) {
    if (marker.ptr() == object) return true;
  }
  return false;
}

std::string_view bytes_of(PyObject* bytes) {
  return {PyBytes_AS_STRING(bytes), static_cast<std::size_t>(PyBytes_GET_SIZE(bytes))};
}

/// Returns false if it is neither str nor bytes.
bool add_label(PyObject* object, Labels& labels) {
  if (PyBytes_Check(object)) {
    labels.add(bytes_of(object));
    return true;
  }
  if (!PyUnicode_Check(object)) return false;
  Py_ssize_t size = 0;
  if (const char* text = PyUnicode_AsUTF8AndSize(object, &size)) {
    labels.add({text, static_cast<std::size_t>(size)});
    return true;
  }
  PyErr_Clear();  // It has a lone surrogate, as the name of a file may.
  const auto bytes = py::reinterpret_steal<py::object>(
      PyUnicode_AsEncodedString(object, "utf-8", "surrogatepass"));
  if (!bytes) throw py::error_already_set();
  labels.add(bytes_of(bytes.ptr()));
  return true;
}

}  // namespace

Array find_present(Objects objects, const py::tuple& missing) {
  Array present;
  std::ranges::transform(objects, present.extend<std::uint8_t>(objects.size()).begin(),
                         [&](PyObject* object) { return !is_missing(object, missing); });
  return present;
}

EncodedObjects encode_objects(Objects objects, const py::tuple& missing) {
  if (objects.size() > std::numeric_limits<std::int32_t>::max()) {
    throw Error(ErrorCode::kLimit, "push a column of objects in parts of under 2^31 rows");
  }
  // The rows of a key mostly share one object, which is then known by its address alone.
  // One that has dropped out of this cache just gets a second label.
  struct Seen {
    PyObject* object = nullptr;
    std::int32_t code = -1;
  };
  std::vector<Seen> cache(std::bit_ceil(std::clamp<std::size_t>(objects.size() / 16, 2, 1 << 18)));
  const int shift = 64 - std::countr_zero(cache.size());

  EncodedObjects encoded;
  const auto codes = encoded.codes.extend<std::int32_t>(objects.size());
  for (std::size_t row = 0; row < objects.size(); ++row) {
    PyObject* object = objects[row];
    Seen& seen = cache[(reinterpret_cast<std::uintptr_t>(object) * 0x9E3779B97F4A7C15) >> shift];
    if (seen.object != object) {
      seen = {object, static_cast<std::int32_t>(encoded.labels.size())};
      if (object == nullptr || !add_label(object, encoded.labels)) {
        seen.code = -1;
        if (!is_missing(object, missing)) {
          encoded.stray = row;
          break;
        }
      }
    }
    codes[row] = seen.code;
  }
  return encoded;
}

}  // namespace weir::python
