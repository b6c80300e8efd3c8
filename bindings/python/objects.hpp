#pragma once

// Columns of Python objects. Unlike the rest, these functions need the GIL.

#include <pybind11/pybind11.h>

#include <cstddef>
#include <optional>
#include <span>

#include "bindings/python/array.hpp"
#include "bindings/python/sources.hpp"

namespace weir::python {

using Objects = std::span<PyObject* const>;

/// A byte for each: zero for None, NaN and those of `missing`.
Array find_present(Objects objects, const pybind11::tuple& missing);

struct EncodedObjects {
  Labels labels;
  Array codes;  ///< An int32 for each object: its label, or -1 if it is missing.
  std::optional<std::size_t> stray;  ///< The first that is not text, where the work stopped.
};

/// Copies the texts, so that they can be read without the GIL.
EncodedObjects encode_objects(Objects objects, const pybind11::tuple& missing);

}  // namespace weir::python
