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

FrontPipe* front_pipe_of(const Inlet& inlet) noexcept { return inlet.producer_->pipe(); }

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
