#include "operators/statistics/sliding_spread.hpp"

#include <array>

namespace weir {

double SlidingSpread::restart(Size size, const WindowValues& values) noexcept {
  static_assert(offsetof(SlidingSpread, sum_) == kTotalsAt &&
                offsetof(SlidingSpread, sum_drift_) == kDriftsAt &&
                offsetof(SlidingSpread, pivot_) == kPivotAt);
  *this = {};
  // Distances from a member, so that a constant window gets exactly its value as the pivot.
  const long double member = values.runs[0].front();
  long double offset = 0;
  long double reach = 0;
  values.for_each([&](double x) {
    if (!std::isfinite(x)) {
      ++non_finite_;
    } else if (non_finite_ == 0) {
      offset += x - member;
      reach = std::max(reach, std::abs(x - member));
    }
  });
  if (non_finite_ != 0) return squares_ = kNaN;

  if (reach > 0x1p400L) scale_ = -600;
  if (reach < 0x1p-400L && reach != 0) scale_ = 700;
  const double factor = std::ldexp(1.0, scale_);
  pivot_ = static_cast<double>((member + offset * size.inverse) * factor);

  long double sum = 0;
  long double squares = 0;
  values.for_each([&](double x) {
    const double distance = x * factor - pivot_;
    sum += distance;
    squares += distance * distance;
  });
  move(static_cast<double>(sum), static_cast<double>(squares));
  return std::sqrt(std::max(squares_about_mean(size), 0.0) / size.less_one) / factor;
}

std::vector<Field> SlidingSpread::fields() {
  return {{"pivot"},
          {"distances"},
          {"squares"},
          {"drift of distances"},
          {"drift of squares"},
          {"scale", FieldType::kInteger},
          {"not finite", FieldType::kInteger}};
}

void SlidingSpread::save(RecordWriter& out) const {
  out.cells(std::array{pivot_, sum_, squares_, sum_drift_, squares_drift_});
  out.integer(scale_);
  out.integer(non_finite_);
}

void SlidingSpread::load(RecordReader& in) {
  for (double* member : {&pivot_, &sum_, &squares_, &sum_drift_, &squares_drift_})
    *member = in.cell();
  for (std::int32_t* member : {&scale_, &non_finite_}) {
    const std::int64_t value = in.integer();
    if (value < INT32_MIN / 2 || value > INT32_MAX / 2)
      refuse_snapshot("a deviation has an impossible count");
    *member = static_cast<std::int32_t>(value);
  }
}

}  // namespace weir
