#include "operators/kernels/vector_math.hpp"

#include <cmath>

#include "operators/kernels/highway.hpp"
#include "operators/kernels/power.hpp"
#include "operators/state/word_hash.hpp"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "operators/kernels/vector_math.cpp"
#include <hwy/foreach_target.h>  // Before highway.h.

#include <hwy/highway.h>

// SLEEF's "cinz" functions give the same bits with every instruction set, and in every lane. Its
// "finz" ones need fused multiply-add, and its others choose a method for a whole vector.
// <sleef.h> declares them only for the instruction set of the whole translation unit, hence the
// declarations here. On x86, Highway gives each newer target a lower number.
#undef WEIR_SLEEF
#if HWY_TARGET <= HWY_AVX3 && HWY_MAX_BYTES == 64
#define WEIR_SLEEF(name) Sleef_cinz_##name##d8_u10avx512fnofma
#elif HWY_TARGET <= HWY_AVX2 && HWY_MAX_BYTES == 32
#define WEIR_SLEEF(name) Sleef_cinz_##name##d4_u10avx
#elif HWY_TARGET == HWY_SSE4
#define WEIR_SLEEF(name) Sleef_cinz_##name##d2_u10sse4
#endif

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Wide = hn::CappedTag<double, 8>;
using OneLane = hn::CappedTag<double, 1>;
constexpr std::size_t kLanes = hn::MaxLanes(Wide());

#ifdef WEIR_SLEEF
constexpr bool kHasSleefVectors = true;
using Raw = decltype(hn::Zero(Wide()).raw);
#else
#define WEIR_SLEEF(name) Sleef_cinz_##name##d1_u10purec
constexpr bool kHasSleefVectors = false;
using Raw = double;
#endif

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
Raw WEIR_SLEEF(sin)(Raw);
Raw WEIR_SLEEF(cos)(Raw);
Raw WEIR_SLEEF(tan)(Raw);
Raw WEIR_SLEEF(exp)(Raw);
Raw WEIR_SLEEF(log)(Raw);
Raw WEIR_SLEEF(log10)(Raw);
}
// NOLINTEND(readability-identifier-naming)

constexpr bool is_elementary(Math f) {
  return f == Math::kSin || f == Math::kCos || f == Math::kTan || f == Math::kExp ||
         f == Math::kLog || f == Math::kLog10;
}

template <Math F>
HWY_INLINE Raw elementary(Raw a) {
  if constexpr (F == Math::kSin) return WEIR_SLEEF(sin)(a);
  if constexpr (F == Math::kCos) return WEIR_SLEEF(cos)(a);
  if constexpr (F == Math::kTan) return WEIR_SLEEF(tan)(a);
  if constexpr (F == Math::kExp) return WEIR_SLEEF(exp)(a);
  if constexpr (F == Math::kLog) return WEIR_SLEEF(log)(a);
  return WEIR_SLEEF(log10)(a);
}

constexpr bool goes_row_by_row(Math f) {
  return f == Math::kPow || f == Math::kRemainder || (is_elementary(f) && !kHasSleefVectors);
}

template <Math F>
double of_one_row(double a, double b) {
  if constexpr (is_elementary(F)) {
    return elementary<F>(a);
  } else {
    return F == Math::kPow ? power(a, b) : std::fmod(a, b);  // A remainder is exact.
  }
}

template <Math F, class D, class V>
HWY_INLINE V apply(D d, V a, V b, V c) {
  const V zero = hn::Zero(d);
  const V one = hn::Set(d, 1.0);
  if constexpr (F == Math::kNegate) return hn::Neg(a);
  if constexpr (F == Math::kAbs) return hn::Abs(a);
  if constexpr (F == Math::kSqrt) return hn::Sqrt(a);
  if constexpr (F == Math::kFloor) return hn::CopySign(hn::Floor(a), a);
  if constexpr (F == Math::kCeil) return hn::CopySign(hn::Ceil(a), a);
  if constexpr (F == Math::kRound) {
    // The double just below a half: a half itself would carry that very double up to 1.
    return hn::CopySign(hn::Floor(hn::Add(hn::Abs(a), hn::Set(d, 0x1.fffffffffffffp-2))), a);
  }
  if constexpr (F == Math::kSign) {
    return hn::Sub(hn::IfThenElseZero(hn::Gt(a, zero), one),
                   hn::IfThenElseZero(hn::Lt(a, zero), one));
  }
  if constexpr (F == Math::kNot) return hn::IfThenElseZero(hn::Eq(a, zero), one);
  if constexpr (F == Math::kIsFinite) {
    return hn::IfThenElseZero(hn::Lt(hn::Abs(a), hn::Set(d, kInfinity)), one);
  }
  if constexpr (is_elementary(F)) return V{elementary<F>(a.raw)};
  if constexpr (F == Math::kAdd) return hn::Add(a, b);
  if constexpr (F == Math::kSubtract) return hn::Sub(a, b);
  if constexpr (F == Math::kMultiply) return hn::Mul(a, b);
  if constexpr (F == Math::kDivide) return hn::Div(a, b);
  if constexpr (F == Math::kSumFromZero) return hn::Add(hn::Add(zero, a), b);
  if constexpr (F == Math::kDistance) return hn::Abs(hn::Sub(a, b));
  if constexpr (F == Math::kGreater) return hn::IfThenElseZero(hn::Gt(a, b), one);
  if constexpr (F == Math::kGreaterEqual) return hn::IfThenElseZero(hn::Ge(a, b), one);
  if constexpr (F == Math::kLess) return hn::IfThenElseZero(hn::Lt(a, b), one);
  if constexpr (F == Math::kLessEqual) return hn::IfThenElseZero(hn::Le(a, b), one);
  if constexpr (F == Math::kEqual) return hn::IfThenElseZero(hn::Eq(a, b), one);
  if constexpr (F == Math::kNotEqual) return hn::IfThenZeroElse(hn::Eq(a, b), one);
  if constexpr (F == Math::kAnd) {
    return hn::IfThenZeroElse(hn::Or(hn::Eq(a, zero), hn::Eq(b, zero)), one);
  }
  if constexpr (F == Math::kOr) {
    return hn::IfThenZeroElse(hn::And(hn::Eq(a, zero), hn::Eq(b, zero)), one);
  }
  if constexpr (F == Math::kAddProduct) return hn::Add(a, hn::Mul(b, c));
  if constexpr (F == Math::kSelect) return hn::IfThenElse(hn::Eq(a, zero), c, b);
  return a;
}

template <Math F>
Cell apply_to_cells(Cell a, Cell b, Cell c) {
  if constexpr (goes_row_by_row(F)) {
    return of_one_row<F>(a, b);
  } else {
    const std::conditional_t<is_elementary(F), Wide, OneLane> d;
    return hn::GetLane(apply<F>(d, hn::Set(d, a), hn::Set(d, b), hn::Set(d, c)));
  }
}

/// A constant is a column of one vector, whose index is masked to 0.
struct Source {
  const Cell* cells;
  std::size_t index_mask;

  [[nodiscard]] HWY_INLINE const Cell* at(std::size_t row) const {
    return cells + (row & index_mask);
  }
};

class MathKernelBase : public Kernel {
 public:
  MathKernelBase(const std::array<MathOperand, 3>& operands, Cell* out) : out_(out) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      constants_[i].fill(operands[i].constant);
      sources_[i] = operands[i].column != nullptr ? Source{operands[i].column, ~std::size_t{0}}
                                                  : Source{constants_[i].data(), 0};
    }
  }

 protected:
  std::array<Source, 3> sources_{};
  Cell* out_;
  std::array<std::array<double, kLanes>, 3> constants_{};
};

template <Math F>
class MathKernel final : public MathKernelBase {
 public:
  using MathKernelBase::MathKernelBase;

  void run(std::size_t rows) override {
    const auto [a, b, c] = sources_;
    Cell* const out = out_;
    const Wide wide;
    if constexpr (goes_row_by_row(F)) {
      for (std::size_t i = 0; i < rows; ++i) out[i] = of_one_row<F>(*a.at(i), *b.at(i));
    } else if (rows > 1) {
      for (std::size_t i = 0; i < rows; i += kLanes) {
        hn::Store(apply<F>(wide, hn::LoadU(wide, a.at(i)), hn::LoadU(wide, b.at(i)),
                           hn::LoadU(wide, c.at(i))),
                  wide, out + i);
      }
    } else {
      // A wide load of a cell that was just stored would wait for the store to reach the cache.
      *out = apply_to_cells<F>(*a.cells, *b.cells, *c.cells);
    }
  }
};

class FilterKernel final : public Kernel {
 public:
  FilterKernel(const Mask* in, const Cell* condition, Mask* out)
      : in_(in), condition_(condition), out_(out) {}

  void run(std::size_t rows) override {
    if (rows == 1) {
      out_->words[0] = *condition_ == 0 ? 0 : in_->words[0];
      return;
    }
    const Wide wide;
    for (std::size_t first = 0; first < rows; first += 64) {
      std::uint64_t zeros = 0;
      for (std::size_t i = 0; i < 64 && first + i < rows; i += kLanes) {
        std::uint8_t bits[8] = {};
        hn::StoreMaskBits(wide, hn::Eq(hn::Load(wide, condition_ + first + i), hn::Zero(wide)),
                          bits);
        zeros |= std::uint64_t{bits[0]} << i;
      }
      out_->words[first / 64] = in_->words[first / 64] & ~zeros;
    }
  }

 private:
  const Mask* in_;
  const Cell* condition_;
  Mask* out_;
};

std::unique_ptr<Kernel> math_kernel(Math function, const std::array<MathOperand, 3>& operands,
                                    Cell* out) {
  switch (function) {
#undef WEIR_CASE
#define WEIR_CASE(name) \
  case Math::k##name:   \
    return std::make_unique<MathKernel<Math::k##name>>(operands, out);
    WEIR_MATH_FUNCTIONS(WEIR_CASE)
  }
  return nullptr;
}

CellFunction on_cells(Math function) {
#undef WEIR_CASE
#define WEIR_CASE(name) apply_to_cells<Math::k##name>,
  constexpr CellFunction kFunctions[] = {WEIR_MATH_FUNCTIONS(WEIR_CASE)};
  return kFunctions[static_cast<int>(function)];
}

std::unique_ptr<Kernel> filter_kernel(const Mask* in, const Cell* condition, Mask* out) {
  return std::make_unique<FilterKernel>(in, condition, out);
}

double dot_product(const double* a, const double* b, std::size_t count, double first) {
  const Wide wide;
  constexpr std::size_t kVectors = kDotLanes / kLanes;
  hn::Vec<Wide> sums[kVectors];
  for (std::size_t v = 0; v < kVectors; ++v) {
    auto values = hn::LoadU(wide, b + v * kLanes);
    if (v == 0) values = hn::IfThenElse(hn::FirstN(wide, 1), hn::Set(wide, first), values);
    sums[v] = hn::Mul(hn::LoadU(wide, a + v * kLanes), values);
  }
  for (std::size_t i = kDotLanes; i < count; i += kDotLanes) {
    for (std::size_t v = 0; v < kVectors; ++v) {
      const std::size_t at = i + v * kLanes;
      sums[v] = hn::Add(sums[v], hn::Mul(hn::LoadU(wide, a + at), hn::LoadU(wide, b + at)));
    }
  }
  // Fold the upper half onto the lower until one is left: first whole vectors, then lanes.
  for (std::size_t half = kVectors / 2; half > 0; half /= 2) {
    for (std::size_t v = 0; v < half; ++v) sums[v] = hn::Add(sums[v], sums[v + half]);
  }
  alignas(64) double lanes[kLanes];
  hn::Store(sums[0], wide, lanes);
  for (std::size_t half = kLanes / 2; half > 0; half /= 2) {
    for (std::size_t i = 0; i < half; ++i) lanes[i] += lanes[i + half];
  }
  return lanes[0];
}

void hash_words(const Cell* words, std::size_t rows, unsigned shift, std::uint64_t* homes) {
#if HWY_TARGET == HWY_SCALAR
  for (std::size_t i = 0; i < rows; ++i) homes[i] = WordHash::of(bits_of(words[i])) >> shift;
#else
  const hn::RebindToUnsigned<Wide> whole;
  const hn::Repartition<std::uint32_t, Wide> halves;
  using Words = hn::Vec<decltype(whole)>;
  const auto low_half_times = [&](Words x, std::uint32_t factor) HWY_ATTR {
    return hn::MulEven(hn::BitCast(halves, x), hn::Set(halves, factor));
  };
  for (std::size_t i = 0; i < rows; i += kLanes) {
    const Words word = hn::BitCast(whole, hn::Load(Wide(), words + i));
    const Words mixed = hn::Add(low_half_times(word, WordHash::kLow),
                                low_half_times(hn::ShiftRight<32>(word), WordHash::kHigh));
    const Words hash = low_half_times(hn::Xor(mixed, hn::ShiftRight<32>(mixed)), WordHash::kLast);
    hn::Store(
        hn::ShiftRightSame(hn::And(hash, hn::Set(whole, UINT32_MAX)), static_cast<int>(shift)),
        whole, homes + i);
  }
#endif
}

void pick_column(const double* numbers, std::size_t width, std::size_t column, std::size_t rows,
                 Cell* to) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const Wide d;
  for (; width == 2 && i + kLanes <= rows; i += kLanes) {
    const auto first = hn::LoadU(d, numbers + 2 * i);
    const auto second = hn::LoadU(d, numbers + 2 * i + kLanes);
    hn::Store(column == 0 ? hn::ConcatEven(d, second, first) : hn::ConcatOdd(d, second, first), d,
              to + i);
  }
#endif
  HWY_UNROLL(4)
  for (; i < rows; ++i) to[i] = numbers[i * width + column];
}

void copy_numbers(const Cell* from, std::size_t rows, Cell* to) {
  const Wide d;
  std::size_t i = 0;
  for (; i + kLanes <= rows; i += kLanes) {
    const auto x = hn::LoadU(d, from + i);
    hn::StoreU(hn::IfThenElse(hn::Eq(x, x), x, hn::Set(d, kNaN)), d, to + i);
  }
  for (; i < rows; ++i) to[i] = std::isnan(from[i]) ? kNaN : from[i];
}

const VectorCode* code() {
  static constexpr VectorCode kCode{math_kernel, on_cells,    filter_kernel, dot_product,
                                    hash_words,  pick_column, copy_numbers};
  return &kCode;
}

}  // namespace weir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weir {

HWY_EXPORT(code);

const VectorCode& vector_code() { return *HWY_DYNAMIC_DISPATCH(code)(); }

const char* name_of(Math function) noexcept {
#define WEIR_NAME(name) #name,
  constexpr const char* kNames[] = {WEIR_MATH_FUNCTIONS(WEIR_NAME)};
  return kNames[static_cast<int>(function)];
}

}  // namespace weir
#endif
