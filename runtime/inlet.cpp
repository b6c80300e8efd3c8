#include <utility>

#include "runtime/front_pipe.hpp"
#include "runtime/producer.hpp"
#include "weir/runtime.hpp"

namespace weir {
namespace {

/// Uses the pipe in front of the Producer, or the Producer itself if there is none.
template <class Use>
auto enter(Producer& producer, Use use) {
  return producer.pipe() == nullptr ? use(producer) : use(*producer.pipe());
}

}  // namespace

std::optional<PipeGate> Inlet::gate() const noexcept {
  FrontPipe* const pipe = producer_->pipe();
  return pipe != nullptr ? std::optional(PipeGate(pipe)) : std::nullopt;
}

void PipeGate::overfill(const Batch& rows) { pipe_->overfill(rows); }
bool PipeGate::wait_until_below(std::size_t rows, std::chrono::nanoseconds patience) {
  return pipe_->wait_until_below(rows, patience);
}
void PipeGate::hold() { pipe_->hold(); }
void PipeGate::resume() { pipe_->resume(); }

Inlet::Inlet(Inlet&& other) noexcept : producer_(std::exchange(other.producer_, nullptr)) {}

Inlet& Inlet::operator=(Inlet&& other) noexcept {
  Inlet taken(std::move(other));
  std::swap(producer_, taken.producer_);
  return *this;
}

Inlet::~Inlet() {
  if (producer_ != nullptr) producer_->disclaim();
}

Offer Inlet::push(const Batch& rows, std::optional<std::uint64_t> mark) {
  return enter(*producer_, [&](auto& way) { return way.push(rows, mark, true); });
}

Offer Inlet::try_push(const Batch& rows, std::optional<std::uint64_t> mark) {
  return enter(*producer_, [&](auto& way) { return way.push(rows, mark, false); });
}

Offer Inlet::push(Port port, Time time, std::span<const Value> row,
                  std::optional<std::uint64_t> mark) {
  return enter(*producer_,
               [&](auto& way) { return way.push(SingleRow{port, time, row}, mark, true); });
}

Offer Inlet::try_push(Port port, Time time, std::span<const Value> row,
                      std::optional<std::uint64_t> mark) {
  return enter(*producer_,
               [&](auto& way) { return way.push(SingleRow{port, time, row}, mark, false); });
}

void Inlet::advance(Time time) {
  enter(*producer_, [&](auto& way) { way.advance(time); });
}
void Inlet::finish() {
  enter(*producer_, [](auto& way) { way.advance(std::nullopt); });
}
Position Inlet::position() const noexcept {
  return enter(*producer_, [](auto& way) { return way.position(); });
}
std::size_t Inlet::index() const noexcept { return producer_->index(); }

}  // namespace weir
