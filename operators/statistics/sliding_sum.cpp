#include "operators/statistics/sliding_sum.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <new>

#include "operators/state/store.hpp"

namespace weir {

/// A two's complement integer in units of the least subnormal, and counts of what is not finite.
class SlidingSum::Wide {
 public:
  /// Adds or takes away x * 2^scale.
  void add(double x, bool enters, int scale = 0) noexcept {
    if (!std::isfinite(x)) {
      (x != x ? nans_ : x > 0 ? above_ : below_) += enters ? 1 : -1;
      return;
    }
    const auto exponent = static_cast<int>((bits_of(x) >> 52) & 0x7FF);
    const std::uint64_t fraction = bits_of(x) & ((std::uint64_t{1} << 52) - 1);
    const std::uint64_t digits = exponent == 0 ? fraction : fraction | std::uint64_t{1} << 52;
    const int shift = std::max(exponent - 1, 0) + scale;

    __int128_t carry = static_cast<__int128_t>(digits) << (shift % 64);
    if ((x < 0) == enters) carry = -carry;
    for (std::size_t i = shift / 64; i < limbs_.size() && carry != 0; ++i) {
      carry += limbs_[i];
      limbs_[i] = static_cast<std::uint64_t>(carry);
      carry >>= 64;
    }
  }

  [[nodiscard]] bool finite() const noexcept { return nans_ == 0 && above_ == 0 && below_ == 0; }
  [[nodiscard]] double non_finite_sum() const noexcept {
    if (nans_ != 0 || (above_ != 0 && below_ != 0)) return kNaN;
    return above_ != 0 ? kInfinity : -kInfinity;
  }

  /// The finite part / 2^scale, correctly rounded.
  [[nodiscard]] double rounded(int scale = 0) const noexcept {
    const bool negative = (limbs_.back() >> 63) != 0;
    Limbs size = limbs_;
    bool carry = true;
    for (std::size_t i = 0; negative && i < size.size(); ++i) {
      size[i] = ~size[i] + (carry ? 1 : 0);
      carry = carry && size[i] == 0;
    }
    std::size_t top = size.size() - 1;
    while (top > 1 && size[top] == 0) --top;
    // At least 65 bits, so the lowest can stand for everything below them.
    __uint128_t digits = static_cast<__uint128_t>(size[top]) << 64 | size[top - 1];
    for (std::size_t i = 0; i + 1 < top; ++i) digits |= size[i] != 0 ? 1 : 0;
    const double value =
        std::ldexp(static_cast<double>(digits), 64 * static_cast<int>(top - 1) - 1074 - scale);
    return negative ? -value : value;
  }

  /// Whether the finite part / 2^scale is exactly `pair`, which is set to the nearest there is.
  bool split(ExactPair& pair, int scale = 0) const noexcept {
    Wide rest = *this;
    pair.rounded = rest.rounded(scale);
    if (!std::isfinite(pair.rounded)) return false;
    rest.add(pair.rounded, false, scale);
    pair.rest = rest.rounded(scale);
    rest.add(pair.rest, false, scale);
    return rest.limbs_ == Limbs{};
  }

  void save(RecordWriter& out) const {
    for (const std::int64_t count : {nans_, above_, below_}) out.integer(count);
    out.count(limbs_.size());
    for (const std::uint64_t limb : limbs_) out.cell(to_cell(limb));
  }

  void load(RecordReader& in) {
    for (std::int64_t* count : {&nans_, &above_, &below_}) {
      *count = in.integer();
      if (*count < 0 || *count > INT64_MAX / 2) refuse_snapshot("a sum has an impossible count");
    }
    if (in.length() != limbs_.size()) refuse_snapshot("a sum has the wrong length");
    for (std::uint64_t& limb : limbs_) limb = bits_of(in.cell());
  }

 private:
  // 2,098 bits for a double, 64 for the count of values and a sign.
  using Limbs = std::array<std::uint64_t, 35>;

  Limbs limbs_{};
  std::int64_t nans_ = 0;
  std::int64_t above_ = 0;
  std::int64_t below_ = 0;
};

namespace {

double mean_of(ExactPair sum, double count, double member) {
  const double product = member * count;
  const bool constant = sum.rounded == product && sum.rest == std::fma(member, count, -product);
  return constant && member != 0 ? member : sum.rounded / count;
}

}  // namespace

SlidingSum::Wide* SlidingSum::wide() const noexcept {
  return high_ != high_ ? std::bit_cast<Wide*>(low_) : nullptr;
}

[[gnu::noinline]] void SlidingSum::replace_wide(double x, double old, Store& store) {
  Wide local;
  Wide* sum = wide();
  if (sum == nullptr) {
    sum = &local;
    sum->add(high_, true);
    sum->add(low_, true);
  }
  sum->add(x, true);
  sum->add(old, false);

  if (ExactPair pair{}; sum->finite() && sum->split(pair)) {
    release(store);
    high_ = pair.rounded;
    low_ = pair.rest;
  } else if (sum == &local) {
    low_ = to_cell(new (store.allocate(sizeof(Wide))) Wide(local));
    high_ = kNaN;
  }
}

[[gnu::noinline]] SlidingSum::Totals SlidingSum::careful_totals(double count,
                                                                double member) const noexcept {
  Wide local;
  const Wide* sum = wide();
  if (sum == nullptr) {
    const ExactPair pair = ExactPair::sum(high_, low_);
    if (std::isfinite(pair.rounded)) return {pair.rounded, mean_of(pair, count, member)};
    local.add(high_, true);
    local.add(low_, true);
    sum = &local;
  }
  if (!sum->finite()) return {sum->non_finite_sum(), sum->non_finite_sum()};
  const double total = sum->rounded();
  if (std::isfinite(total)) return {total, total / count};

  // The sum overflows, but the mean does not.
  constexpr int kScale = 64;
  ExactPair scaled{};
  sum->split(scaled, kScale);
  return {total, std::ldexp(mean_of(scaled, count, std::ldexp(member, -kScale)), kScale)};
}

std::vector<Field> SlidingSum::fields() {
  using enum FieldType;
  return {optional_of("wide sum", {{"NaNs", kInteger},
                                   {"infinities above", kInteger},
                                   {"infinities below", kInteger},
                                   list_of("digits", {{"digit", kInteger}})}),
          {"sum"},
          {"remainder"}};
}

void SlidingSum::save(RecordWriter& out) const {
  const Wide* sum = wide();
  out.flag(sum != nullptr);
  if (sum != nullptr) sum->save(out);
  out.cell(sum != nullptr ? 0 : high_);
  out.cell(sum != nullptr ? 0 : low_);
}

void SlidingSum::load(RecordReader& in, Store& store) {
  Wide* sum = in.flag() ? new (store.allocate(sizeof(Wide))) Wide : nullptr;
  if (sum != nullptr) sum->load(in);
  const ExactPair pair{in.cell(), in.cell()};
  if (!std::isfinite(pair.rounded) || !std::isfinite(pair.rest))
    refuse_snapshot("a sum is not finite");
  high_ = sum != nullptr ? kNaN : pair.rounded;
  low_ = sum != nullptr ? to_cell(sum) : pair.rest;
}

void SlidingSum::release(Store& store) noexcept { store.free(wide(), sizeof(Wide)); }

}  // namespace weir
