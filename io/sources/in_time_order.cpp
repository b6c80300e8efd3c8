#include "io/sources/in_time_order.hpp"

#include <algorithm>
#include <exception>
#include <list>
#include <optional>
#include <utility>

namespace weir::io {
namespace {

class InTimeOrder final : public Source {
 public:
  InTimeOrder(SourcePtr source, OrderRule rule, SortOptions options, std::size_t ahead_bytes)
      : source_(std::move(source)),
        rule_(std::move(rule)),
        options_(options),
        ahead_bytes_(ahead_bytes) {
    if (options_.resume.records > 0) sort_.emplace(options_);
  }

  Status next(RowBlock& block, Patience patience) override {
    if (is_reading_ && !read_ahead()) return Status::kStopped;
    if (sort_) {
      if (const Status status = sort_->next(block); status != Status::kEnded) return status;
      sort_.reset();
    }
    if (!window_.empty()) {
      if (!window_.front().is_live && options_.stop.requested()) return Status::kStopped;
      window_bytes_ -= window_.front().text.size();
      std::swap(block, window_.front());
      spare_.splice(spare_.begin(), window_, window_.begin());
      if (!is_reading_) spare_.clear();
      return Status::kBlock;
    }
    if (error_) std::rethrow_exception(error_);
    return source_->next(block, patience);
  }

 private:
  /// Returns false if it was interrupted.
  bool read_ahead() {
    while (sort_ || premature_ || window_.empty() ||
           window_bytes_ - window_.front().text.size() < ahead_bytes_) {
      if (spare_.empty()) spare_.emplace_back();
      RowBlock& block = spare_.front();
      const Status status = read(block);
      if (status == Status::kStopped) return false;
      is_reading_ = status == Status::kBlock && !block.is_live;
      if (status != Status::kBlock) break;
      if (sort_ && is_reading_) {
        sort_->add(block);
        continue;
      }
      if (block.is_premature || premature_) {
        check_premature(block);
        continue;
      }
      window_bytes_ += block.text.size();
      window_.splice(window_.end(), spare_, spare_.begin());
      if (!is_reading_) break;
      if (!is_in_order(block)) start_sort();
    }
    premature_.reset();
    return true;
  }

  Status read(RowBlock& block) {
    try {
      return source_->next(block, kNoWait);
    } catch (...) {
      // The rows of a sort would give wrong results without the rest.
      if (sort_) throw;
      error_ = std::current_exception();
      return Status::kEnded;
    }
  }

  /// They cannot be held in the window, so they go to a sort that may prove needless.
  void check_premature(const RowBlock& block) {
    if (!premature_) {
      premature_.emplace(options_);
      for (const RowBlock& held : window_) premature_->add(held);
      if (!check_) std::ignore = start_check();
    }
    premature_->add(block);
    if (check_->admit(block)) return;
    sort_ = std::exchange(premature_, std::nullopt);
    window_.clear();
    window_bytes_ = 0;
  }

  /// For the last block of the window. Keys are not looked at while no time has gone back.
  bool is_in_order(const RowBlock& block) {
    if (check_) return check_->admit(block);
    return rises(block) || start_check();
  }

  bool start_check() {
    check_.emplace(rule_);
    return std::ranges::all_of(window_, [&](const RowBlock& held) { return check_->admit(held); });
  }

  bool rises(const RowBlock& block) noexcept {
    for (const Stretch& stretch : block.stretches) {
      const auto times =
          std::span(block.ports[stretch.port].times).subspan(stretch.first, stretch.count);
      if (times.front() < last_ || !std::ranges::is_sorted(times)) return false;
      last_ = times.back();
    }
    return true;
  }

  void start_sort() {
    check_.reset();
    sort_.emplace(options_);
    for (; !window_.empty(); window_.pop_front()) sort_->add(window_.front());
    window_bytes_ = 0;
  }

  SourcePtr source_;
  OrderRule rule_;
  SortOptions options_;
  std::size_t ahead_bytes_;

  bool is_reading_ = true;  // The source has given nothing but blocks of files.
  std::exception_ptr error_;
  std::list<RowBlock> window_;
  std::size_t window_bytes_ = 0;
  std::list<RowBlock> spare_;

  Time last_ = INT64_MIN;
  std::optional<OrderCheck> check_;
  std::optional<RowSort> sort_;
  std::optional<RowSort> premature_;
};

}  // namespace

SourcePtr in_time_order(SourcePtr source, OrderRule rule, SortOptions options,
                        std::size_t ahead_bytes) {
  return std::make_unique<InTimeOrder>(std::move(source), std::move(rule), options, ahead_bytes);
}

}  // namespace weir::io
