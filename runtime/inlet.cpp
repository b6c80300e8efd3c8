#include <utility>

#include "runtime/producer.hpp"
#include "weir/runtime.hpp"

namespace weir {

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
  return producer_->push(rows, mark, true);
}

Offer Inlet::try_push(const Batch& rows, std::optional<std::uint64_t> mark) {
  return producer_->push(rows, mark, false);
}

Offer Inlet::push(Port port, Time time, std::span<const Value> row,
                  std::optional<std::uint64_t> mark) {
  return producer_->push(SingleRow{port, time, row}, mark, true);
}

Offer Inlet::try_push(Port port, Time time, std::span<const Value> row,
                      std::optional<std::uint64_t> mark) {
  return producer_->push(SingleRow{port, time, row}, mark, false);
}

void Inlet::advance(Time time) { producer_->advance(time); }
void Inlet::finish() { producer_->advance(std::nullopt); }
Position Inlet::position() const noexcept { return producer_->position(); }
std::size_t Inlet::index() const noexcept { return producer_->index(); }

}  // namespace weir
