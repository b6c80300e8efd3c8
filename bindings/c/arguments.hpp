#pragma once

// What comes from C, checked and turned into the library's types. All throw an Error (kUsage) that
// names the argument.

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir.h"
#include "weir/batch.hpp"
#include "weir/engine.hpp"
#include "weir/program.hpp"

struct weir_program : weir::Program {};

namespace weir::c {

[[noreturn]] void refuse(std::string_view name, const std::string& fault);

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) refuse(name, "is NULL");
  return *pointer;
}

/// Where a function puts what it gives. It is zero until then, and so after a failure.
template <class T>
T& cleared(T* pointer, const char* name) {
  return required(pointer, name) = T{};
}

/// Gives the span that `get` returns, as its first element and its count.
template <class T, class Get>
void give_array(const T** first, const char* name, std::size_t* count, const Get& get) {
  cleared(first, name);
  cleared(count, "count");
  const std::span<const T> array = get();
  *first = array.data();
  *count = array.size();
}

template <class T>
std::optional<T> optional_of(const T* pointer) {
  return pointer != nullptr ? std::optional(*pointer) : std::nullopt;
}

template <class T>
std::span<const T> span_of(const T* first, std::size_t count, const char* name) {
  if (first == nullptr && count != 0) refuse(name, "is NULL");
  // Such as a negative count.
  if (count > PTRDIFF_MAX / sizeof(T))
    refuse(name, "cannot have " + std::to_string(count) + " elements");
  return {first, count};
}

inline std::string_view view_of(weir_text text, const char* name) {
  return {text.data, span_of(text.data, text.size, name).size()};
}

/// Refuses the `size` of a struct that no release can have.
void check_size(std::size_t size, const char* name);

/// A struct that may grow, as this release has it. An older caller's lacks members, which are then
/// zero; a newer caller's has more, which must be.
template <class Struct>
Struct current(const Struct* given, const char* name) {
  Struct known{};
  if (given == nullptr) return known;
  const auto* bytes = reinterpret_cast<const unsigned char*>(given);
  std::size_t size = 0;
  std::memcpy(&size, bytes, sizeof size);
  check_size(size, name);
  const std::size_t shared = std::min(size, sizeof known);
  std::memcpy(&known, bytes, shared);
  if (std::any_of(bytes + shared, bytes + size, [](unsigned char byte) { return byte != 0; }))
    refuse(name, "sets a member that this version of weir does not have");
  return known;
}

Order order_of(weir_order order);
OnLate on_late_of(weir_on_late on_late);
OnChange on_change_of(weir_on_change on_change);
Schema schema_of(const weir_schema* schema, const Program& program);

/// Views a weir_batch as a Batch. It keeps its memory from one to the next.
class BatchViewer {
 public:
  /// Valid until the next call.
  Batch view(const weir_batch* batch);

 private:
  ColumnView view(const weir_array& array, std::size_t rows, std::vector<std::string_view>& texts);

  std::vector<ColumnView> columns_;
  std::vector<std::vector<std::string_view>> texts_;  // For each column.
};

}  // namespace weir::c
