// Class b: at most one output for each row, from the rows so far.

#include <utility>

#include "tests/reference/interpreter/arithmetic.hpp"
#include "tests/reference/interpreter/operators.hpp"

namespace reference {
namespace {

using Result = std::optional<double>;
using Series = std::function<Result(double)>;

Series over_full_window(std::size_t size, std::function<double(const Window&)> summary) {
  return [window = Window(size), summary = std::move(summary)](double x) mutable {
    return window.push(x) ? Result(summary(window)) : std::nullopt;
  };
}

class RelativeStrength {
 public:
  explicit RelativeStrength(double period) : period_(period) {}

  Result operator()(double x) {
    const Result previous = std::exchange(last_, x);
    if (!previous) return std::nullopt;
    const double change = x - *previous;
    changes_ += 1;
    smooth(gain_, change > 0 ? change : 0);
    smooth(loss_, change < 0 ? -change : 0);
    if (changes_ < period_) return std::nullopt;
    return loss_ > 0 ? 100 - 100 / (1 + gain_ / loss_) : 100;
  }

 private:
  /// `level` is a sum until the period is full, and a mean from then on.
  void smooth(double& level, double x) const {
    if (changes_ < period_) {
      level += x;
    } else if (changes_ == period_) {
      level = (level + x) / period_;
    } else {
      level = (level * (period_ - 1) + x) / period_;
    }
  }

  double period_;
  Result last_;
  double changes_ = 0;
  double gain_ = 0;
  double loss_ = 0;
};

Series make_series(const Node& node) {
  const std::string_view type = node.type;
  const std::size_t size = node.fields["window_size"].count();
  if (node.is({"CountNumber", "CountBoolean"})) {
    return [count = 0.0](double /*x*/) mutable { return ++count; };
  }
  if (type == "CumulativeSum") {
    return [sum = 0.0, compensation = 0.0](double x) mutable {
      add_compensated(sum, compensation, x);
      return sum;
    };
  }
  if (type == "MinTracker") {
    return [least = kInfinity](double x) mutable { return least = x < least ? x : least; };
  }
  if (type == "MaxTracker") {
    return [most = -kInfinity](double x) mutable { return most = x > most ? x : most; };
  }
  if (type == "MovingSum") return over_full_window(size, &Window::sum);
  if (type == "MovingAverage") return over_full_window(size, &Window::mean);
  if (type == "StandardDeviation") {
    if (size == 1) return [](double /*x*/) { return 0.0; };
    return over_full_window(size, &Window::deviation);
  }
  if (type == "WindowMinMax") {
    const bool least = node.fields["mode"].text("min") == "min";
    return over_full_window(size, least ? &Window::least : &Window::greatest);
  }
  if (type == "MovingKeyCount") {
    return [window = Window(size)](double x) mutable {
      window.push(x);
      return window.count_newest();
    };
  }
  if (type == "FiniteImpulseResponse") {
    const std::vector<double> weights = node.fields["coeff"].numbers();
    return over_full_window(weights.size(),
                            [=](const Window& window) { return window.weighted_sum(weights); });
  }
  if (type == "InfiniteImpulseResponse") {
    RecursiveFilter filter(node.either("b_coeffs", "b").numbers(),
                           node.either("a_coeffs", "a").numbers());
    return [filter](double x) mutable { return filter.push(x); };
  }
  if (type == "RelativeStrengthIndex") return RelativeStrength(node.fields["n"].number());
  return {};
}

RowBehaviour difference(bool at_newer_time) {
  return [=, last = std::optional<Row>()](const Row& row, const Emitter& emit) mutable {
    if (last) emit.at(at_newer_time ? row.time : last->time, {row.number() - last->number()});
    last = row;
  };
}

}  // namespace

RowBehaviour make_stateful(const Node& node) {
  if (node.type == "Difference") return difference(node.fields["use_oldest_time"].integer(1) != 0);
  Series series = make_series(node);
  if (!series) return {};
  return [series = std::move(series)](const Row& row, const Emitter& emit) {
    if (const Result y = series(row.number())) emit(*y);
  };
}

}  // namespace reference
