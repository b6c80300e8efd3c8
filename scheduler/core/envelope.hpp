#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "scheduler/clock.hpp"
#include "weir/pipe.hpp"

namespace weir::scheduling {

struct Ruleset;
struct RulesetConfig;

/// Where a message belongs.
struct Address {
  Ruleset* ruleset = nullptr;
  bool keyed = false;
  std::string_view key;
  std::uint64_t hash = 0;
};

/// Text in a buffer that only grows, which makes assigning it several times cheaper than a string.
class KeyText {
 public:
  void assign(std::string_view text) {
    if (text.size() > buffer_.size()) [[unlikely]]
      buffer_.resize(text.size());
    size_ = text.copy(buffer_.data(), text.size());
  }
  [[nodiscard]] std::string_view view() const noexcept { return {buffer_.data(), size_}; }

 private:
  std::string buffer_;
  std::size_t size_ = 0;
};

/// A message, from its offer to its feedback. It stays in one place, and the queues link it in.
struct Envelope {
  enum class State : std::uint8_t { kWaiting, kInFlight, kReclaimed };

  void address_to(const Address& address) {
    ruleset = address.ruleset;
    keyed = address.keyed;
    hash = address.hash;
    key.assign(address.key);
  }

  Envelope* next = nullptr;
  /// In flight, the one before it. In a Backlog, one that comes some way after it, to prefetch.
  Envelope* other = nullptr;
  Ruleset* ruleset = nullptr;
  std::uint64_t sequence = 0;  ///< Rises with each arrival.
  std::uint64_t hash = 0;      ///< Of the key.
  std::uint32_t cell = 0;      ///< Its share of the Capacity.
  std::uint32_t slot = 0;      ///< Its share of the outlink.
  bool keyed = false;
  State state = State::kWaiting;
  bool overdue = false;  ///< Its failure is a Timeout. The Ticket sets it, and settle() clears it.
  /// When it took its present state. Kept only while some rule needs the steady clock.
  Nanos since{0};
  KeyText key;
  const RulesetConfig* dispatched_under = nullptr;
  std::int64_t dispatched_ms = 0;
  PipeMessage message;
};

/// First in, first out, through Envelope::next.
class EnvelopeQueue {
 public:
  [[nodiscard]] bool empty() const noexcept { return head_ == nullptr; }
  [[nodiscard]] Envelope* front() const noexcept { return head_; }

  void push(Envelope* envelope) noexcept {
    envelope->next = nullptr;
    (empty() ? head_ : tail_->next) = envelope;
    tail_ = envelope;
  }
  Envelope* pop() noexcept { return std::exchange(head_, head_->next); }

  /// For a queue that only ever uses these two, and so may lose any member.
  void link(Envelope* envelope) noexcept {
    envelope->other = empty() ? nullptr : tail_;
    push(envelope);
  }
  void unlink(Envelope* envelope) noexcept {
    (envelope == head_ ? head_ : envelope->other->next) = envelope->next;
    (envelope == tail_ ? tail_ : envelope->next->other) = envelope->other;
  }

  template <class Visit>
  void for_each(Visit&& visit) const {
    for (Envelope* envelope = head_; envelope != nullptr; envelope = envelope->next)
      visit(envelope);
  }

 private:
  Envelope* head_ = nullptr;
  Envelope* tail_ = nullptr;
};

}  // namespace weir::scheduling
