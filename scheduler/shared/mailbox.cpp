#include "scheduler/shared/mailbox.hpp"

#include <concurrentqueue.h>

#include <algorithm>
#include <array>
#include <exception>

namespace weir::scheduling {

/// A Letter in one word: the News goes in the low bits of the address.
///
/// ConcurrentQueue orders the reuse of its slots with standalone fences, which ThreadSanitizer
/// cannot follow. A slot that is only ever touched atomically needs no suppression.
class PackedLetter {
 public:
  PackedLetter() = default;
  /// Release: publishes the Envelope to the assignment below.
  explicit PackedLetter(Mailbox::Letter letter) noexcept {
    const auto address = reinterpret_cast<std::uintptr_t>(letter.envelope);
    std::atomic_ref(word_).store(address | static_cast<std::uintptr_t>(letter.news),
                                 std::memory_order_release);
  }
  PackedLetter(PackedLetter&& other) noexcept : PackedLetter(other.unpack()) {}
  PackedLetter& operator=(PackedLetter&& other) noexcept {
    word_ = std::atomic_ref(other.word_).load(std::memory_order_acquire);
    return *this;
  }

  [[nodiscard]] Mailbox::Letter unpack() const noexcept {
    return {reinterpret_cast<Envelope*>(word_ & ~kNewsBits), Mailbox::News(word_ & kNewsBits)};
  }

 private:
  static constexpr std::uintptr_t kNewsBits = 3;
  static_assert(alignof(Envelope) > kNewsBits);

  std::uintptr_t word_;
};

namespace {

std::uint64_t place_in_order(const Mailbox::Letter& letter) noexcept {
  return letter.news == Mailbox::News::kOffered ? letter.envelope->sequence + 1 : 0;
}

}  // namespace

struct Mailbox::Queue {
  moodycamel::ConcurrentQueue<PackedLetter> letters{0};
};

Mailbox::Mailbox() : queue_(std::make_unique<Queue>()) {}
Mailbox::~Mailbox() = default;

void Mailbox::post(Letter letter) noexcept {
  // A token takes over an idle sub-queue, so there are only as many as threads post at one time.
  const moodycamel::ProducerToken token(queue_->letters);
  if (!token.valid() || !queue_->letters.enqueue(token, PackedLetter(letter))) std::terminate();
  posted_.fetch_add(1, std::memory_order_release);
}

std::span<const Mailbox::Letter> Mailbox::fetch() {
  // Not a count of the letters found: one that is found before it is counted would hide the next.
  fetched_ = posted_.load(std::memory_order_acquire);
  letters_.clear();
  // The queue keeps no order between its sub-queues. Going on until it is empty finds every offer
  // that returned before a fetched one began, and the sort then puts them in order. It ends because
  // the Capacity bounds the offers, and nothing is dispatched meanwhile.
  std::array<PackedLetter, 64> batch;
  while (const std::size_t count = queue_->letters.try_dequeue_bulk(batch.begin(), batch.size())) {
    for (std::size_t i = 0; i < count; ++i) letters_.push_back(batch[i].unpack());
  }
  std::ranges::sort(letters_, [](const Letter& a, const Letter& b) {
    return place_in_order(a) < place_in_order(b);
  });
  return letters_;
}

}  // namespace weir::scheduling
