#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "operators/base/kernel.hpp"

namespace weir {

/// Functions of up to three numbers a, b and c. Tests give 1 or 0, and anything but 0 is true.
// clang-format off
#define WEIR_MATH_FUNCTIONS(X)                                                                   \
  X(Copy) X(Negate) X(Abs) X(Sqrt) X(Floor) X(Ceil) X(Round) X(Sign)     \
  X(Not) X(IsFinite) X(Sin) X(Cos) X(Tan) X(Exp) X(Log) X(Log10)         \
  X(Add) X(Subtract) X(Multiply) X(Divide) X(Pow) X(Remainder)                 \
  X(SumFromZero) /* 0 + a + b, which is never -0 */                                           \
  X(Distance)    /* abs(a - b) */                                                             \
  X(Greater) X(GreaterEqual) X(Less) X(LessEqual) X(Equal) X(NotEqual)         \
  X(And) X(Or)                                                                             \
  X(AddProduct) /* a + b * c, rounded twice */                                                \
  X(Select)     /* a ? b : c */
// clang-format on

enum class Math : std::uint8_t {
#define WEIR_ENUMERATOR(name) k##name,
  WEIR_MATH_FUNCTIONS(WEIR_ENUMERATOR)
#undef WEIR_ENUMERATOR
};

const char* name_of(Math function) noexcept;

/// A column, or if that is null a constant.
struct MathOperand {
  const Cell* column = nullptr;
  double constant = 0;
};

inline constexpr std::size_t kDotLanes = 16;

/// The code for the widest vectors that the processor has. Its kernels compute every row, masked
/// out or not, and a row's result does not depend on its neighbours or its place.
struct VectorCode {
  std::unique_ptr<Kernel> (*math_kernel)(Math function, const std::array<MathOperand, 3>& operands,
                                         Cell* out);
  /// Gives the same bits as that kernel, for one row.
  CellFunction (*cell_function)(Math function);
  /// Keeps the rows of `in` where `condition` is not 0.
  std::unique_ptr<Kernel> (*filter_kernel)(const Mask* in, const Cell* condition, Mask* out);
  /// The sum of a[i] * b[i] for a `count` that is a multiple of kDotLanes. It is formed in that
  /// many partial sums whatever the vector width, so every processor gives the same bits. `first`
  /// stands for b[0]: a wide load of a cell that was just stored would wait for the store.
  double (*dot_product)(const double* a, const double* b, std::size_t count, double first);
  /// `homes[i] = WordHash::of(words[i]) >> shift`. Both are aligned, and as long as a frame.
  void (*hash_words)(const Cell* words, std::size_t rows, unsigned shift, std::uint64_t* homes);
  /// Copies one column of rows that are `width` numbers each.
  void (*pick_column)(const double* numbers, std::size_t width, std::size_t column,
                      std::size_t rows, Cell* to);
  /// Makes every NaN kNaN on the way.
  void (*copy_numbers)(const Cell* from, std::size_t rows, Cell* to);
};

const VectorCode& vector_code();
inline CellFunction cell_function(Math function) { return vector_code().cell_function(function); }

}  // namespace weir
