#include "bindings/python/feed.hpp"

#include <algorithm>
#include <cstdint>
#include <exception>
#include <iterator>
#include <span>

#include "weir/error.hpp"

namespace weir::python {
namespace {

/// How far one input has been pushed.
class Cursor {
 public:
  Cursor(const Input& input, const Engine& engine)
      : port_(std::get<0>(input)),
        rank_(engine.rank(static_cast<Port>(port_))),
        time_source_(std::get<1>(input)),
        sources_(std::get<2>(input)) {
    const auto fits = [this](const Source* source) {
      return source == nullptr || source->size() == time_source_->size();
    };
    if (time_source_ == nullptr || !std::ranges::all_of(sources_, fits)) {
      throw Error(ErrorCode::kUsage, "each column needs as many rows as there are times");
    }
  }

  /// Loads the next block if need be, and returns false if no row is left.
  bool settle() { return next_ < times_.size() || load_block(); }

  [[nodiscard]] std::size_t port() const noexcept { return port_; }
  [[nodiscard]] std::size_t row() const noexcept { return first_ + next_; }
  [[nodiscard]] Time time() const noexcept { return times_[next_]; }
  [[nodiscard]] bool precedes(const Cursor& other) const noexcept { return precedes(next_, other); }

  /// This row, and those after it in the block that precede `rival`'s row.
  Batch take(const Cursor* rival) {
    std::size_t end = rival == nullptr ? times_.size() : next_ + 1;
    while (end < times_.size() && precedes(end, *rival)) ++end;
    const std::size_t begin = std::exchange(next_, end);
    return Batch(times_, views_, static_cast<Port>(port_)).slice(begin, end - begin);
  }

 private:
  [[nodiscard]] bool precedes(std::size_t index, const Cursor& other) const noexcept {
    return rank_ < other.rank_ ? times_[index] <= other.time() : times_[index] < other.time();
  }

  bool load_block() {
    const std::size_t first = first_ + times_.size();
    const std::size_t count = std::min(kBlockRows, time_source_->size() - first);
    if (count == 0) return false;
    first_ = first;
    next_ = 0;
    times_ = time_source_->integers(first, count);
    views_.clear();
    for (Source* source : sources_) {
      views_.push_back(source != nullptr ? source->load(first, count).view() : ColumnView{});
    }
    return true;
  }

  std::size_t port_;
  std::size_t rank_;
  IntegerSource* time_source_;
  std::span<Source* const> sources_;
  std::size_t first_ = 0;  // The block's first row.
  std::size_t next_ = 0;   // Within the block.
  std::span<const Time> times_;
  std::vector<ColumnView> views_;
};

/// Rows of one input that were pushed together.
struct Stretch {
  std::uint64_t number;  // Of the first, in a Skip.
  std::size_t port;
  std::size_t row;
};

/// Adds the results of `call` even if it throws. The stretches end at the row numbered `end`.
void keeping_results(const Engine& engine, const std::vector<Stretch>& stretches, std::uint64_t end,
                     Table& table, auto call) {
  std::exception_ptr failure;
  try {
    call();
  } catch (...) {
    failure = std::current_exception();
  }
  table.add(engine.results());
  for (const Skip& skip : engine.results().skipped()) {
    const auto after = std::ranges::upper_bound(stretches, skip.row, {}, &Stretch::number);
    if (after == stretches.begin() || skip.row >= end) {
      ++table.skipped_earlier;
    } else {
      const Stretch& stretch = *std::prev(after);
      table.skip(stretch.port, stretch.row + (skip.row - stretch.number), skip.reason);
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

void FedEngine::feed(const std::vector<Input>& inputs, bool is_all, Table& table) {
  std::vector<Cursor> cursors;
  cursors.reserve(inputs.size());
  for (const Input& input : inputs) cursors.emplace_back(input, *this);
  std::vector<Stretch> stretches;
  for (;;) {
    Cursor* earliest = nullptr;
    Cursor* rival = nullptr;
    for (Cursor& cursor : cursors) {
      if (!cursor.settle()) continue;
      if (earliest == nullptr || cursor.precedes(*earliest)) {
        rival = std::exchange(earliest, &cursor);
      } else if (rival == nullptr || cursor.precedes(*rival)) {
        rival = &cursor;
      }
    }
    if (earliest == nullptr) break;

    if (!rows_wait_) stretches.clear();  // Only those can be skipped after their own push.
    stretches.push_back({pushed_, earliest->port(), earliest->row()});
    const Batch rows = earliest->take(rival);
    pushed_ += rows.size();
    keeping_results(*this, stretches, pushed_, table, [&] { push(rows); });
  }
  if (is_all) keeping_results(*this, stretches, pushed_, table, [&] { finish(); });
}

void FedEngine::advance_to(std::optional<Time> time, Table& table) {
  keeping_results(*this, {}, 0, table, [&] { time ? advance(*time) : finish(); });
}

void FedEngine::restore_from(std::string_view state, bool may_start_afresh) {
  restore(state, may_start_afresh ? OnChange::kStartAfresh : OnChange::kRefuse);
  pushed_ = 0;
}

}  // namespace weir::python
