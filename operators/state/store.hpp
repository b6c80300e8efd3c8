#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "operators/base/cell.hpp"
#include "support/counter.hpp"
#include "weir/engine.hpp"
#include "weir/limits.hpp"

namespace weir {

class Binding;
class Kernel;

/// What all the threads of one Engine or Runtime share.
struct StoreBudget {
  Limits limits;
  std::function<void(const NewKey&)> on_new_key;
  OnLate on_late = OnLate::kSkip;
  /// If set, it may give a kernel to run just before a node's own.
  std::function<std::unique_ptr<Kernel>(const Binding&)> probe;
  /// If set, it is given each node's kernel, and returns the one to run.
  std::function<std::unique_ptr<Kernel>(const Binding&, std::unique_ptr<Kernel>)> wrap;
  // Relaxed throughout: they are only compared with a limit, and publish nothing.
  std::atomic<std::size_t> keys{0};
  std::atomic<std::size_t> mapped_bytes{0};
  std::atomic<std::size_t> queue_bytes{0};
};

/// The memory of one thread's state. It maps ever larger slabs, hands them out in order and reuses
/// what is given back; all of it is freed with the Store, so state needs no destructors.
class Store {
 public:
  explicit Store(StoreBudget& budget, std::size_t reserve_keys = 0) noexcept
      : budget_(budget), reserve_keys_(reserve_keys) {}
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// Memory that is never given back, aligned to the largest power of two in `bytes`, up to a line.
  std::byte* carve(std::size_t bytes);
  /// Maps now what the next `bytes` of carving will need.
  void reserve(std::size_t bytes);

  /// A block of any content. It really has block_bytes(bytes); free it with either size.
  std::byte* allocate(std::size_t bytes);
  std::byte* allocate_zeroed(std::size_t bytes);
  void free(void* block, std::size_t bytes) noexcept;
  static std::size_t block_bytes(std::size_t bytes) noexcept;

  /// A text cell that state may keep until it calls drop_text().
  Cell keep_text(Cell text);
  /// The text stays readable until collect(), since a frame may still refer to it.
  void drop_text(Cell text) noexcept;
  /// Between chunks.
  void collect() noexcept {
    if (dropped_ != nullptr) free_dropped();
  }

  /// While a snapshot is copied, a slot may change only through a row of its own key.
  void set_frozen(bool frozen) noexcept { frozen_ = frozen; }
  [[nodiscard]] bool frozen() const noexcept { return frozen_; }

  /// The stream's clock before the chunk that is running. No later row is behind it.
  void set_clock(Time clock) noexcept { clock_ = clock; }
  [[nodiscard]] Time clock() const noexcept { return clock_; }

  /// A kernel that frees slots in the background gives a function that frees, at once, all that
  /// have ended by clock(). sweep() calls them, between chunks.
  void on_sweep(std::function<void()> sweeper) { sweepers_.push_back(std::move(sweeper)); }
  void sweep() {
    for (const auto& sweeper : sweepers_) sweeper();
  }

  /// Counts a key. Past the limit a new one is an Error; a restored one may have expired.
  void add_key(bool is_new);
  void remove_key() noexcept;
  /// Notes that a queue's memory has changed, and returns whether all are still within the limit.
  bool resize_queue(std::size_t from_bytes, std::size_t to_bytes) noexcept {
    const std::size_t change = to_bytes - from_bytes;
    return change == 0 ||
           budget_.queue_bytes.fetch_add(change, std::memory_order_relaxed) + change <=
               limits().queue_bytes;
  }

  /// If so, kernels prefetch what they will need.
  [[nodiscard]] bool outgrew_cache() const noexcept { return used_bytes() > (768 << 10); }
  [[nodiscard]] std::size_t used_bytes() const noexcept { return used_bytes_.get(); }
  [[nodiscard]] const StoreBudget& budget() const noexcept { return budget_; }
  [[nodiscard]] const Limits& limits() const noexcept { return budget_.limits; }
  [[nodiscard]] std::size_t reserve_keys() const noexcept { return reserve_keys_; }
  /// From any thread.
  void add_to(Counters& counters) const noexcept {
    counters.keys += keys_.get();
    counters.state_bytes += used_bytes_.get();
  }

 private:
  struct Link {
    Link* next;
  };

  /// From here up a block has pages of its own, and gives them back to the system.
  static constexpr std::size_t kLargeBlockBytes = 256 << 10;

  std::byte* map(std::size_t bytes);
  void free_dropped() noexcept;

  StoreBudget& budget_;
  std::size_t reserve_keys_;
  std::byte* next_ = nullptr;
  std::size_t left_ = 0;
  std::size_t slab_bytes_ = 0;           // The last one's.
  std::size_t promised_ = 0;             // To reserve(), and not carved yet.
  std::array<Link*, 32> free_blocks_{};  // By log2 of their size.
  Link* dropped_ = nullptr;
  bool frozen_ = false;
  Time clock_ = kEarliest;
  std::vector<std::function<void()>> sweepers_;
  std::unordered_map<std::byte*, std::size_t> mappings_;
  Counter keys_;
  Counter used_bytes_;
};

}  // namespace weir
