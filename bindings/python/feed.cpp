#include "bindings/python/feed.hpp"

#include <algorithm>
#include <cstdint>
#include <exception>
#include <span>

#include "weir/error.hpp"

namespace weir::python {
namespace {

/// Few enough that a block and its results stay in the cache between conversion and use.
constexpr std::size_t kBlockRows = 1024;

/// How far one input has been pushed.
class Cursor {
 public:
  explicit Cursor(const Input& input)
      : port_(std::get<0>(input)), time_source_(std::get<1>(input)), sources_(std::get<2>(input)) {
    const auto fits = [this](const Source* source) {
      return source == nullptr || source->size() == time_source_->size();
    };
    if (time_source_ == nullptr || !std::ranges::all_of(sources_, fits)) {
      throw Error(ErrorCode::kUsage, "each column needs as many rows as there are times");
    }
  }

  /// Moves to the next row that has a time, and returns false if there is none.
  bool settle(Table& table) {
    for (;; ++next_) {
      if (next_ == times_.size() && !load_block()) return false;
      if (has_time(next_)) return true;
      table.skip(port_, row(), Table::kMissingTime);
    }
  }

  [[nodiscard]] std::size_t port() const noexcept { return port_; }
  [[nodiscard]] std::size_t row() const noexcept { return first_ + next_; }
  [[nodiscard]] Time time() const noexcept { return times_[next_]; }
  [[nodiscard]] bool precedes(const Cursor& other) const noexcept { return precedes(next_, other); }

  /// This row, and those after it in the block that have a time and precede `rival`'s row.
  Batch take(const Cursor* rival) {
    std::size_t end = rival == nullptr && timed_.empty() ? times_.size() : next_ + 1;
    while (end < times_.size() && has_time(end) && (rival == nullptr || precedes(end, *rival))) {
      ++end;
    }
    const std::size_t begin = std::exchange(next_, end);
    return Batch(times_, views_, static_cast<Port>(port_)).slice(begin, end - begin);
  }

 private:
  [[nodiscard]] bool has_time(std::size_t index) const noexcept {
    return timed_.empty() || timed_[index] != 0;
  }
  [[nodiscard]] bool precedes(std::size_t index, const Cursor& other) const noexcept {
    return port_ > other.port_ ? times_[index] <= other.time() : times_[index] < other.time();
  }

  bool load_block() {
    const std::size_t first = first_ + times_.size();
    const std::size_t count = std::min(kBlockRows, time_source_->size() - first);
    if (count == 0) return false;
    first_ = first;
    next_ = 0;
    times_ = time_source_->integers(first, count);
    timed_ = time_source_->present(first, count);
    views_.clear();
    for (Source* source : sources_) {
      views_.push_back(source != nullptr ? source->load(first, count) : ColumnView{});
    }
    return true;
  }

  std::size_t port_;
  IntegerSource* time_source_;
  std::span<Source* const> sources_;
  std::size_t first_ = 0;  // The block's first row.
  std::size_t next_ = 0;   // Within the block.
  std::span<const Time> times_;
  Present timed_;
  std::vector<ColumnView> views_;
};

/// Hands on the results of `call` even if it throws.
void keeping_results(const Engine& engine, auto call, auto keep) {
  std::exception_ptr failure;
  try {
    call();
  } catch (...) {
    failure = std::current_exception();
  }
  keep(engine.results());
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

void feed(Engine& engine, const std::vector<Input>& inputs, Table& table) {
  std::vector<Cursor> cursors(inputs.begin(), inputs.end());
  std::uint64_t offered = engine.counters().offered;
  for (;;) {
    Cursor* earliest = nullptr;
    Cursor* rival = nullptr;
    for (Cursor& cursor : cursors) {
      if (!cursor.settle(table)) continue;
      if (earliest == nullptr || cursor.precedes(*earliest)) {
        rival = std::exchange(earliest, &cursor);
      } else if (rival == nullptr || cursor.precedes(*rival)) {
        rival = &cursor;
      }
    }
    if (earliest == nullptr) return;

    const std::size_t first_row = earliest->row();
    const Batch rows = earliest->take(rival);
    keeping_results(
        engine, [&] { engine.push(rows); },
        [&](const Results& results) {
          table.add(results);
          for (const Skip& skip : results.skipped()) {
            table.skip(earliest->port(), first_row + (skip.row - offered),
                       static_cast<std::int64_t>(skip.reason));
          }
        });
    offered += rows.size();
  }
}

void advance(Engine& engine, std::optional<Time> time, Table& table) {
  keeping_results(
      engine, [&] { time ? engine.advance(*time) : engine.finish(); },
      [&](const Results& results) { table.add(results); });
}

}  // namespace weir::python
