// Class c with one input: operators that change time or emit several messages.

#include <algorithm>
#include <cmath>

#include "tests/reference/interpreter/operators.hpp"

namespace reference {
namespace {

struct Sample {
  Time time;
  double value;
};

/// The first `origin + k * interval`, with k at least 0, that is not before `time`.
Time grid_at_or_after(Time time, Time origin, Time interval) {
  return time <= origin ? origin : origin + (time - origin + interval - 1) / interval * interval;
}

RowBehaviour time_shift(Time shift) {
  return [shift](const Row& row, const Emitter& emit) {
    if (row.time + shift < 0) throw Unspecified("a shifted time is negative");
    emit.at(row.time + shift, row.inputs[0]);
  };
}

RowBehaviour peak_detector(std::size_t size) {
  return [size, window = std::deque<Sample>()](const Row& row, const Emitter& emit) mutable {
    window.push_back({row.time, row.number()});
    if (window.size() < size) return;
    const Sample middle = window[size / 2];
    // The middle itself counts as one, unless it is NaN.
    const auto as_high = std::count_if(window.begin(), window.end(),
                                       [&](Sample other) { return other.value >= middle.value; });
    if (as_high == 1) emit.at(middle.time, {middle.value});
    window.pop_front();
  };
}

class ConstantResampler {
 public:
  explicit ConstantResampler(const Json& fields)
      : origin_(fields["t0"]),
        interval_(fields["interval"].integer()),
        snap_first_(fields["snapFirst"].integer() != 0) {}

  void operator()(const Row& row, const Emitter& emit) {
    if (!grid_) grid_ = first_grid_time(row.time);
    for (; *grid_ <= row.time; *grid_ += interval_) {
      emit.at(*grid_, {*grid_ == row.time || snap_first_ ? row.number() : previous_});
    }
    previous_ = row.number();
  }

 private:
  Time first_grid_time(Time time) const {
    if (origin_.is_null()) return time + interval_;
    const Time after = grid_at_or_after(time + 1, origin_.integer(), interval_);
    return snap_first_ && time >= origin_.integer() ? after - interval_ : after;
  }

  const Json& origin_;
  Time interval_;
  bool snap_first_;
  std::optional<Time> grid_;
  double previous_ = 0;
};

class HermiteResampler {
 public:
  explicit HermiteResampler(const Json& fields)
      : origin_(fields["t0"]), interval_(fields["interval"].integer()) {}

  void operator()(const Row& row, const Emitter& emit) {
    last_.push_back({row.time, row.number()});
    if (last_.size() < 4) return;
    const Time t1 = last_[1].time;
    const Time t2 = last_[2].time;
    if (!grid_) grid_ = grid_at_or_after(t1, origin_.integer(t1), interval_);
    for (; t1 <= *grid_ && *grid_ <= t2; *grid_ += interval_) {
      emit.at(*grid_, {curve(static_cast<double>(*grid_ - t1) / static_cast<double>(t2 - t1))});
    }
    last_.pop_front();
  }

 private:
  double curve(double u) const {
    const double y0 = last_[0].value, y1 = last_[1].value, y2 = last_[2].value, y3 = last_[3].value;
    const double u2 = u * u;
    const double u3 = u2 * u;
    const double m0 = (y1 - y0) / 2 + (y2 - y1) / 2;
    const double m1 = (y2 - y1) / 2 + (y3 - y2) / 2;
    return (2 * u3 - 3 * u2 + 1) * y1 + (u3 - 2 * u2 + u) * m0 + (-2 * u3 + 3 * u2) * y2 +
           (u3 - u2) * m1;
  }

  const Json& origin_;
  Time interval_;
  std::optional<Time> grid_;
  std::deque<Sample> last_;
};

class TopK {
 public:
  explicit TopK(const Json& fields)
      : size_(fields["k"].count()), score_(fields["score_index"].count()) {
    const Json& descending = fields["descending"];
    descending_ = descending.is_text() ? descending.text() == "true" : descending.integer(1) != 0;
  }

  void operator()(const Row& row, const Emitter& emit) {
    const Cells& x = row.inputs[0];
    if (is_missing(x.at(score_))) return;
    auto place = best_.begin();
    while (place != best_.end() && outranks(*place, x)) ++place;
    best_.insert(place, x);
    if (best_.size() > size_) best_.pop_back();
    for (const Cells& held : best_) emit(held);
  }

 private:
  bool outranks(const Cells& held, const Cells& fresh) const {
    const double a = to_number(held[score_]);
    const double b = to_number(fresh[score_]);
    if (std::isnan(b)) return !std::isnan(a);
    return descending_ ? a > b : a < b;
  }

  std::size_t size_;
  std::size_t score_;
  bool descending_;
  std::vector<Cells> best_;
};

}  // namespace

RowBehaviour make_timed(const Node& node) {
  if (node.type == "TimeShift") return time_shift(node.fields["shift"].integer());
  if (node.type == "PeakDetector") return peak_detector(node.fields["window_size"].count());
  if (node.type == "ResamplerConstant") return ConstantResampler(node.fields);
  if (node.type == "ResamplerHermite") return HermiteResampler(node.fields);
  if (node.type == "TopK") return TopK(node.fields);
  return {};
}

}  // namespace reference
