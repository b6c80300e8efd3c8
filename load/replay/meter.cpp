#include "load/replay/meter.hpp"

#include <algorithm>

namespace weir::load {

void Timeline::grow() {
  if (bins_.size() == kMostBins) return coarsen();
  bins_.emplace_back();
}

void Timeline::coarsen() {
  bins_.resize(bins_.size() + bins_.size() % 2);
  for (std::size_t i = 0; i < bins_.size() / 2; ++i) {
    const Bin a = bins_[2 * i];
    const Bin b = bins_[2 * i + 1];
    bins_[i] = {a.due + b.due, a.sent + b.sent, a.done + b.done, std::max(a.worst_lag, b.worst_lag),
                std::max(a.worst_latency, b.worst_latency)};
  }
  bins_.resize(bins_.size() / 2);
  ++width_bits_;
}

void Meter::sent(std::span<const Nanos> rows, Nanos time) {
  if (rows.empty()) return;
  timeline_.at(time).sent += rows.size();
  for (const Nanos due : rows) {
    const Nanos lag = time - due;
    send_lag_.record(static_cast<std::uint64_t>(lag.count()));
    rows_behind_ += lag > kGrace ? 1 : 0;
    Timeline::Bin& bin = timeline_.at(due);
    ++bin.due;
    bin.worst_lag = std::max(bin.worst_lag, lag);
  }
  last_due_ = rows.back();
  last_sent_ = time;
}

void Meter::done(std::span<const Nanos> rows, Nanos time) {
  if (rows.empty()) return;
  timeline_.at(time).done += rows.size();
  for (const Nanos due : rows) {
    latency_.record(static_cast<std::uint64_t>((time - due).count()));
    Timeline::Bin& bin = timeline_.at(due);
    bin.worst_latency = std::max(bin.worst_latency, time - due);
  }
}

double Meter::rate() const noexcept {
  return rows_sent() < 2 || seconds() == 0 ? 0 : static_cast<double>(rows_sent() - 1) / seconds();
}

}  // namespace weir::load
