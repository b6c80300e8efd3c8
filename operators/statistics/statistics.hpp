#pragma once

// A statistic does not know its window. It is a struct that lies in a key's slot, and has:
//
//   kName, kLeastValues    Its name in programs, and how many values it needs to have a result.
//   add(x, store)          A value enters the window.
//   remove(x, store)       The oldest value leaves it.
//   result(window)         The statistic of the values that are in it now.
//   Cumulative             What stands in for it where no value leaves, and so none is kept: a
//                          struct whose add() returns the result so far, and whose part() is its
//                          stored form. It has a `count` if kLeastValues is above 1.
//
// Either struct may have release(store), if it takes memory from the store. A restore adds the
// window's values again, unless the statistic has field(), save() and load().

#include <array>
#include <cmath>
#include <cstddef>
#include <string_view>
#include <variant>

#include "operators/statistics/sliding_spread.hpp"
#include "operators/statistics/sliding_sum.hpp"

namespace weir {
namespace statistics {

/// What a statistic may know of its window.
struct Window {
  double count;
  double newest;
  WindowValues values;  ///< Oldest first.
};

/// The base of statistics that follow from the exact sum.
struct Summing {
  static constexpr std::size_t kLeastValues = 1;
  void add(double x, Store& store) { sum.replace(x, 0, store); }
  void remove(double x, Store& store) { sum.replace(0, x, store); }
  void release(Store& store) noexcept { sum.release(store); }

  SlidingSum sum;
};

/// The base of statistics that follow from the sample variance.
struct Spreading : SlidingSpread {
  static constexpr std::size_t kLeastValues = 2;
  void add(double x, Store& /*store*/) noexcept { enter(x); }
  void remove(double x, Store& /*store*/) noexcept { leave(x); }
  static Field field() { return optional_of("deviation", fields()); }
};

/// The base of statistics that read all they need from the window.
struct Stateless {
  static constexpr std::size_t kLeastValues = 1;
  void add(double /*x*/, Store& /*store*/) noexcept {}
  void remove(double /*x*/, Store& /*store*/) noexcept {}
};

/// The sample variance, or its square root, by Welford's method. That works on distances from the
/// first value, so that a shared offset costs no digits.
template <bool kRoot>
struct Welford {
  static Part part() {
    return Part("running deviation")
        .number("first", offsetof(Welford, first))
        .number("count", offsetof(Welford, count))
        .number("mean distance", offsetof(Welford, mean))
        .number("squares", offsetof(Welford, squares));
  }
  double add(double x, Store& /*store*/) noexcept {
    if (count++ == 0) first = x;
    const double before = (x - first) - mean;
    mean += before / count;
    squares += before * ((x - first) - mean);
    const double variance = count > 1 ? squares / (count - 1) : 0;
    return kRoot ? std::sqrt(variance) : variance;
  }

  double first = 0;
  double count = 0;
  double mean = 0;
  double squares = 0;
};

struct Sum : Summing {
  static constexpr std::string_view kName = "sum";
  double result(const Window& window) const { return sum.totals(window.count, window.newest).sum; }

  struct Cumulative {
    static Part part() {
      return Part("running sum").number("value").number("compensation", sizeof total);
    }
    double add(double x, Store& /*store*/) { return compensated_add(total, compensation, x); }

    double total = 0;
    double compensation = 0;
  };
};

struct Mean : Summing {
  static constexpr std::string_view kName = "mean";
  double result(const Window& window) const { return sum.totals(window.count, window.newest).mean; }

  struct Cumulative {
    static Part part() {
      return Part("running mean", SlidingSum::fields())
          .number("count", offsetof(Cumulative, count));
    }
    double add(double x, Store& store) {
      total.replace(x, 0, store);
      return total.totals(++count, x).mean;
    }
    void release(Store& store) noexcept { total.release(store); }
    void save(RecordWriter& out) const { total.save(out); }
    void load(RecordReader& in, Store& store) { total.load(in, store); }

    SlidingSum total;
    double count = 0;
  };
};

struct Deviation : Spreading {
  static constexpr std::string_view kName = "std";
  using Cumulative = Welford<true>;
  double result(const Window& window) { return deviation(Size(window.count), window.values); }
};

struct Variance : Spreading {
  static constexpr std::string_view kName = "var";
  using Cumulative = Welford<false>;
  double result(const Window& window) {
    const double scaled = scaled_variance(Size(window.count), window.values);
    return std::ldexp(scaled, -2 * scale());
  }
};

/// As it has pick(), a window keeps only the values that may yet be picked, the best of them first.
template <bool kGreatest>
struct Extreme : Stateless {
  static constexpr std::string_view kName = kGreatest ? "max" : "min";
  double result(const Window& window) const { return window.values.runs[0].front(); }

  /// Never NaN if it can help it, and the newer of equals.
  static double pick(double older, double newer) noexcept {
    // As a vector, since for plain doubles the compiler makes a branch that nothing can predict.
    const TwoDoubles a{older};
    const TwoDoubles b{newer};
    const TwoDoubles best = ((kGreatest ? a > b : a < b) | (b != b)) ? a : b;
    return best[0];
  }

  struct Cumulative {
    static Part part() { return Part(kGreatest ? "running max" : "running min").number("value"); }
    double add(double x, Store& /*store*/) {
      return best = (kGreatest ? x > best : x < best) ? x : best;
    }

    double best = kGreatest ? -kInfinity : kInfinity;
  };
};
using Min = Extreme<false>;
using Max = Extreme<true>;

struct Count : Stateless {
  static constexpr std::string_view kName = "count";
  double result(const Window& window) const { return window.count; }

  struct Cumulative {
    static Part part() { return Part("count").number("value"); }
    double add(double /*x*/, Store& /*store*/) { return count += 1; }

    double count = 0;
  };
};

template <class S>
concept Picks = requires { S::pick(0.0, 0.0); };

/// Every statistic. Each window visits it, so one that lacks a member does not compile.
using Table = std::variant<Sum, Mean, Deviation, Variance, Min, Max, Count>;

}  // namespace statistics

using Statistic = statistics::Table;

inline constexpr auto kStatistics = []<class... S>(std::variant<S...> /*table*/) {
  return std::array{Statistic(S{})...};
}(Statistic{});

inline std::string_view name_of(const Statistic& statistic) {
  return std::visit([]<class S>(const S&) { return S::kName; }, statistic);
}
inline std::size_t least_values_of(const Statistic& statistic) {
  return std::visit([]<class S>(const S&) { return S::kLeastValues; }, statistic);
}

}  // namespace weir
