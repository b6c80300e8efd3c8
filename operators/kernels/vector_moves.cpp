#include "operators/kernels/vector_moves.hpp"

#include <cmath>

#include "operators/kernels/highway.hpp"
#include "operators/state/word_hash.hpp"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "operators/kernels/vector_moves.cpp"
#include <hwy/foreach_target.h>  // Before highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Numbers = hn::CappedTag<double, 8>;
constexpr std::size_t kLanes = hn::MaxLanes(Numbers());

void hash_words(const Cell* words, std::size_t rows, unsigned shift, std::uint64_t* homes) {
#if HWY_TARGET == HWY_SCALAR
  for (std::size_t i = 0; i < rows; ++i) homes[i] = WordHash::of(bits_of(words[i])) >> shift;
#else
  const hn::RebindToUnsigned<Numbers> whole;
  const hn::Repartition<std::uint32_t, Numbers> halves;
  using Words = hn::Vec<decltype(whole)>;
  const auto low_half_times = [&](Words x, std::uint32_t factor) HWY_ATTR {
    return hn::MulEven(hn::BitCast(halves, x), hn::Set(halves, factor));
  };
  for (std::size_t i = 0; i < rows; i += kLanes) {
    const Words word = hn::BitCast(whole, hn::Load(Numbers(), words + i));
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
  const Numbers d;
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
  const Numbers d;
  std::size_t i = 0;
  for (; i + kLanes <= rows; i += kLanes) {
    const auto x = hn::LoadU(d, from + i);
    hn::StoreU(hn::IfThenElse(hn::Eq(x, x), x, hn::Set(d, kNaN)), d, to + i);
  }
  for (; i < rows; ++i) to[i] = std::isnan(from[i]) ? kNaN : from[i];
}

const VectorMoves* moves() {
  static constexpr VectorMoves kMoves{hash_words, pick_column, copy_numbers};
  return &kMoves;
}

}  // namespace
}  // namespace weir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weir {

HWY_EXPORT(moves);

const VectorMoves& vector_moves() { return *HWY_DYNAMIC_DISPATCH(moves)(); }

}  // namespace weir
#endif
