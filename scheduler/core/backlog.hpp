#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "scheduler/core/envelope.hpp"

namespace weir::scheduling {

/// One ruleset's cached messages, and the keys that it has in flight.
///
/// A cached message is in one of three places:
/// 1. `fresh_`, in order of arrival. Its key is looked at only when it comes to the front.
/// 2. Held behind the message that has claimed its key, if it came to the front meanwhile.
/// 3. `freed_`, once it has inherited that claim. It has been at the front, so it is older than all
///    of `fresh_`.
/// A message moves at most twice. A new claim is made only when `freed_` is empty, so there are
/// never more claims than there have been messages in flight at once: however long the backlog is,
/// the table and the heap stay as small as the threshold.
class Backlog {
 public:
  void push(Envelope* envelope) noexcept {
    Envelope*& earlier = latest_[pushed_ % kLookAhead];
    if (pushed_++ - popped_ >= kLookAhead) earlier->other = envelope;
    earlier = envelope;
    envelope->other = nullptr;
    fresh_.push(envelope);
  }

  /// The oldest message that has no duplicate in flight, or null.
  [[nodiscard]] Envelope* front() noexcept {
    if (!freed_.empty()) return freed_.front();
    while (!fresh_.empty()) {
      Claim* claim = fresh_.front()->keyed ? find(*fresh_.front()) : nullptr;
      if (claim == nullptr) break;
      claim->held.push(pop_fresh());
    }
    return fresh_.front();
  }

  /// Removes what front() has just returned, which now has its key in flight.
  void pop() {
    if (!freed_.empty()) return pop_freed();
    claim(*pop_fresh());
  }

  /// For a message that is dispatched without being cached.
  [[nodiscard]] bool is_claimed(const Envelope& envelope) noexcept {
    return envelope.keyed && find(envelope) != nullptr;
  }
  void claim(const Envelope& envelope) {
    if (!envelope.keyed) return;
    if (first_.owner == nullptr) {
      first_ = {envelope.hash, &envelope, {}};
      return;
    }
    if (++claims_ * 4 > table_.size()) grow();
    insert({envelope.hash, &envelope, {}});
  }

  /// After feedback: passes the key on to the oldest message held behind it, or forgets it.
  void release(const Envelope& envelope);

  /// Visits the cached messages in no particular order.
  template <class Visit>
  void for_each(Visit&& visit) const {
    for (Envelope* envelope : freed_) visit(envelope);
    first_.held.for_each(visit);
    for (const Claim& claim : table_) claim.held.for_each(visit);
    fresh_.for_each(visit);
  }
  /// Forgets the cached messages, and keeps the keys in flight.
  void clear();

 private:
  /// Enough dispatches to hide a read from memory.
  static constexpr std::size_t kLookAhead = 8;

  struct Claim {
    /// It must have an owner.
    [[nodiscard]] bool is_for(const Envelope& envelope) const noexcept {
      return owner == &envelope ||
             (hash == envelope.hash && owner->key.view() == envelope.key.view());
    }

    std::uint64_t hash = 0;
    const Envelope* owner = nullptr;  // Null in a free place.
    EnvelopeQueue held;
  };

  Envelope* pop_fresh() noexcept {
    // In a long backlog, the messages have left the processor's cache by the time of their turn.
    if (const auto* ahead = reinterpret_cast<const char*>(fresh_.front()->other)) {
      for (std::size_t at = 0; at < sizeof(Envelope); at += 64) __builtin_prefetch(ahead + at);
    }
    ++popped_;
    return fresh_.pop();
  }
  [[nodiscard]] Claim* find(const Envelope& envelope) noexcept {
    if (first_.owner != nullptr && first_.is_for(envelope)) return &first_;
    if (claims_ == 0) return nullptr;
    for (std::size_t at = envelope.hash & mask_;; at = (at + 1) & mask_) {
      Claim& claim = table_[at];
      if (claim.owner == nullptr) return nullptr;
      if (claim.is_for(envelope)) return &claim;
    }
  }
  void insert(const Claim& claim) noexcept {
    std::size_t at = claim.hash & mask_;
    while (table_[at].owner != nullptr) at = (at + 1) & mask_;
    table_[at] = claim;
  }
  void erase(Claim& claim) noexcept;
  void pass_on(Claim& claim);
  void grow();
  void pop_freed() noexcept;

  EnvelopeQueue fresh_;
  std::size_t pushed_ = 0;
  std::size_t popped_ = 0;
  std::array<Envelope*, kLookAhead> latest_{};  // The last that were pushed.
  std::vector<Envelope*> freed_;                // A heap, the oldest first.
  Claim first_;  // So one message at a time, the default threshold, needs no table.
  std::vector<Claim> table_ = std::vector<Claim>(8);  // Linear probing, at most a quarter full.
  std::size_t mask_ = table_.size() - 1;
  std::size_t claims_ = 0;  // In the table.
};

}  // namespace weir::scheduling
