#include "scheduler/core/backlog.hpp"

#include <algorithm>
#include <utility>

namespace weir::scheduling {
namespace {

bool is_younger(const Envelope* a, const Envelope* b) noexcept { return a->sequence > b->sequence; }

}  // namespace

void Backlog::release(const Envelope& envelope) {
  if (!envelope.keyed) return;
  Claim& claim = *find(envelope);
  claim.held.empty() ? erase(claim) : pass_on(claim);
}

[[gnu::noinline]] void Backlog::pass_on(Claim& claim) {
  freed_.push_back(claim.held.pop());
  claim.owner = freed_.back();
  std::ranges::push_heap(freed_, is_younger);
}

[[gnu::noinline]] void Backlog::pop_freed() noexcept {
  std::ranges::pop_heap(freed_, is_younger);
  freed_.pop_back();
}

void Backlog::clear() {
  fresh_ = {};
  popped_ = pushed_;
  first_.held = {};
  for (Claim& claim : table_) claim.held = {};
  for (const Envelope* envelope : std::exchange(freed_, {})) release(*envelope);
}

void Backlog::erase(Claim& claim) noexcept {
  if (&claim == &first_) {
    first_.owner = nullptr;
    return;
  }
  // Each later claim of the run moves into the gap if its probe would otherwise stop there.
  auto gap = static_cast<std::size_t>(&claim - table_.data());
  for (std::size_t at = (gap + 1) & mask_; table_[at].owner != nullptr; at = (at + 1) & mask_) {
    if (((at - table_[at].hash) & mask_) < ((at - gap) & mask_)) continue;
    table_[gap] = table_[at];
    gap = at;
  }
  table_[gap] = {};
  --claims_;
}

[[gnu::noinline]] void Backlog::grow() {
  const std::vector<Claim> old = std::exchange(table_, std::vector<Claim>(2 * table_.size()));
  mask_ = table_.size() - 1;
  for (const Claim& claim : old) {
    if (claim.owner != nullptr) insert(claim);
  }
}

}  // namespace weir::scheduling
