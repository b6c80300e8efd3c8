#include "load/replay/recording.hpp"

#include <fmt/core.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

namespace weir::load {

/// A bounded queue of parsed blocks, and the loop that fills it.
class Recording::ReadAhead {
 public:
  /// A block, a failure, or with neither the end of a lap.
  struct Item {
    std::shared_ptr<io::RowBlock> block;
    std::shared_ptr<const io::Inputs> inputs;  ///< The block refers to them.
    std::exception_ptr failure;
  };

  void fill(std::shared_ptr<const io::Inputs> inputs, const Open& open,
            std::uint64_t laps) noexcept {
    try {
      for (std::uint64_t lap = 1;; ++lap) {
        const std::uint64_t bytes = read_lap(inputs);
        if (!put({}) || lap == laps || (lap == 1 && bytes <= kHeldBytes)) return;
        if (!inputs->total_bytes) {
          throw io::run_failure(fmt::format(
              "only {} MiB of a pipe can be looped; save it as a file", kHeldBytes >> 20));
        }
        inputs = std::make_shared<io::Inputs>(open(false));
      }
    } catch (...) {
      put({.failure = std::current_exception()});
    }
  }

  void wait_until_ready(bool from_files, const std::function<void(const io::RowBlock&)>& visit) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] {
      return !items_.empty() && (!from_files || is_full() || !items_.back().block);
    });
    for (const Item& item : items_) {
      if (item.block) visit(*item.block);
    }
  }

  /// `spent` is used again, which also keeps the cost of freeing it off the caller's thread.
  std::optional<Item> take(std::shared_ptr<io::RowBlock> spent, bool may_wait) {
    std::unique_lock lock(mutex_);
    if (spent) spares_.push_back(std::move(spent));
    if (may_wait) changed_.wait(lock, [&] { return !items_.empty(); });
    if (items_.empty()) return std::nullopt;
    Item item = std::move(items_.front());
    items_.pop_front();
    changed_.notify_all();
    return item;
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

 private:
  [[nodiscard]] bool is_full() const { return items_.size() >= kAheadBytes / io::kSampleBytes; }

  std::uint64_t read_lap(const std::shared_ptr<const io::Inputs>& inputs) {
    for (std::uint64_t bytes = 0;;) {
      const std::shared_ptr<io::RowBlock> block = spare();
      const io::Source::Status status = inputs->rows->next(*block, io::kForever);
      if (status == io::Source::Status::kSilent) continue;
      if (status != io::Source::Status::kBlock) return bytes;
      bytes += block->text.size();
      if (!put({block, inputs})) return bytes;
    }
  }

  std::shared_ptr<io::RowBlock> spare() {
    const std::scoped_lock lock(mutex_);
    if (spares_.empty()) return std::make_shared<io::RowBlock>();
    std::shared_ptr<io::RowBlock> block = std::move(spares_.back());
    spares_.pop_back();
    return block;
  }

  /// Returns whether more are wanted.
  bool put(Item item) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !is_full() || closed_; });
    items_.push_back(std::move(item));
    changed_.notify_all();
    return !closed_;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Item> items_;
  std::vector<std::shared_ptr<io::RowBlock>> spares_;
  bool closed_ = false;
};

Recording::Recording(Open open, std::uint64_t laps)
    : laps_wanted_(laps),
      first_lap_(std::make_shared<io::Inputs>(open(true))),
      ahead_(std::make_shared<ReadAhead>()),
      holding_(laps > 1),
      ledger_(first_lap_->layout.ports, binding().options.notes) {
  thread_ = std::thread([ahead = ahead_, inputs = first_lap_, open = std::move(open), laps] {
    ahead->fill(inputs, open, laps);
  });
}

Recording::~Recording() {
  ahead_->close();
  // Nothing but Ctrl-C wakes a thread from a silent pipe. It owns all that it uses.
  lap_bytes() ? thread_.join() : thread_.detach();
}

void Recording::get_ready(const std::function<void(const io::RowBlock&)>& visit) {
  ahead_->wait_until_ready(lap_bytes().has_value(), visit);
}

BlockSource::Supply Recording::next() {
  for (;;) {
    if (lap_ > 0 && holding_) {
      if (next_held_ < held_.size()) {
        block_ = held_[next_held_++];
        return {block_.get(), shift_};
      }
    } else {
      const auto item =
          ahead_->take(holding_ ? nullptr : std::move(block_), lap_bytes().has_value());
      if (!item) return {};
      fault_ = item->failure;
      block_ = item->block;
      block_inputs_ = item->inputs;
      if (block_) {
        if (lap_ == 0 && laps_wanted_ > 1) hold();
        return {block_.get(), shift_};
      }
    }
    if (fault_ || !begin_lap()) return {.ended = true};
  }
}

void Recording::hold() {
  laps_.add(*block_);
  holding_ = bytes_done_ + block_->text.size() <= kHeldBytes;
  holding_ ? held_.push_back(block_) : held_.clear();
}

bool Recording::begin_lap() {
  if (++lap_ == laps_wanted_ || laps_.rows() == 0 || binding().options.stop.requested())
    return false;
  const std::optional<Time> shift = laps_.after(shift_);
  if (!shift) fault_ = std::make_exception_ptr(Laps::exhausted());
  shift_ = shift.value_or(0);
  next_held_ = 0;
  return shift.has_value();
}

void Recording::used(std::size_t rows) {
  block_->end_after(rows);
  ledger_.add(*block_);
  bytes_done_ += block_->text.size();
}

void Recording::throw_fault() const {
  if (fault_) std::rethrow_exception(fault_);
}

}  // namespace weir::load
