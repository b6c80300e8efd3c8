#include "io/sources/merged.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

namespace weir::io {
namespace {

/// One of the sources, and how much of its block has been handed on.
class MergeInput {
 public:
  explicit MergeInput(SourcePtr source) : source_(std::move(source)) {}

  /// Gets a row in hand, and the next too if that one may have a wild time.
  [[nodiscard]] Source::Status refill(Patience patience, std::optional<Time> wild_gap) {
    if (has_row()) {
      const Source::Status status = source_->next(ahead_, patience);
      has_ahead_ = status == Source::Status::kBlock;
      has_looked_ahead_ = has_ahead_ || status == Source::Status::kEnded;
      return has_looked_ahead_ ? Source::Status::kBlock : status;
    }
    if (std::exchange(has_ahead_, false)) {
      std::swap(block_, ahead_);
    } else if (const auto status = source_->next(block_, patience);
               status != Source::Status::kBlock) {
      return status;
    }
    places_ = PlaceCursor(block_);
    stretch_ = rejected_ = hashed_ = 0;
    has_looked_ahead_ = false;
    rows_left_ = block_.size();
    return is_ready(wild_gap) || !has_row() ? Source::Status::kBlock : refill(patience, wild_gap);
  }

  [[nodiscard]] bool is_live() const noexcept { return block_.is_live; }
  [[nodiscard]] bool has_row() const noexcept { return rows_left_ > 0; }
  [[nodiscard]] std::size_t rows_in_hand() const noexcept {
    return rows_left_ + (has_ahead_ ? ahead_.size() : 0);
  }
  /// Whether time() can be known.
  [[nodiscard]] bool is_ready(std::optional<Time> wild_gap) const noexcept {
    if (rows_left_ != 1 || !is_live() || !wild_gap || has_looked_ahead_) return has_row();
    return !previous_ || __int128{time_of(block_, rest())} - *previous_ <= *wild_gap;
  }
  /// A live input is not put in order, so its row goes no later than the one after it would.
  [[nodiscard]] Time time() const noexcept {
    const Time own = time_of(block_, rest());
    if (!is_live()) return own;
    if (rest().count > 1) return std::min(own, time_of(block_, {rest().port, rest().first + 1}));
    if (rows_left_ > 1) return std::min(own, time_of(block_, block_.stretches[stretch_ + 1]));
    const bool has_next = has_ahead_ && !ahead_.stretches.empty();
    return has_next ? std::min(own, time_of(ahead_, ahead_.stretches.front())) : own;
  }

  void move_row(RowBlock& out) {
    Stretch& rows = block_.stretches[stretch_];
    const Extent record = block_.record_of(rows);
    move_rejected(record.offset, out);
    out.copy_row(rows.port, block_.ports[rows.port], rows.first, copy(record, out));
    previous_ = time_of(block_, rows);
    --rows_left_;
    ++rows.first;
    if (--rows.count == 0) ++stretch_;
  }

  /// Once its rows have gone.
  void move_rest(RowBlock& out) {
    move_rejected(UINT32_MAX, out);
    out.stored_bytes += block_.stored_bytes;
    out.positions.insert(out.positions.end(), block_.positions.begin(), block_.positions.end());
  }

  /// Says where the input stands, if that is within the block.
  void add_position(RowBlock& out) {
    if (!block_.hasher || !has_row()) return;
    // The records up to the next row are still to be read, if any was rejected.
    Extent next = block_.record_of(rest());
    if (rejected_ < block_.rejected.size()) {
      next.offset = std::min(next.offset, block_.rejected[rejected_].record.offset);
    }
    block_.hasher->add(block_.text_of({hashed_, next.offset - hashed_}));
    hashed_ = next.offset;
    const Place place = places_.place_of(next);
    out.positions.push_back({place.origin, block_.hasher->bookmark(place.line)});
  }

 private:
  [[nodiscard]] const Stretch& rest() const noexcept { return block_.stretches[stretch_]; }

  static Time time_of(const RowBlock& block, const Stretch& row) noexcept {
    return block.ports[row.port].times[row.first];
  }

  Extent copy(Extent record, RowBlock& out) {
    return out.add_record(block_.text_of(record), places_.place_of(record));
  }

  void move_rejected(std::uint32_t end, RowBlock& out) {
    for (; rejected_ < block_.rejected.size(); ++rejected_) {
      const auto [record, reason] = block_.rejected[rejected_];
      if (record.offset >= end) return;
      if (reason == Reject::kMalformed && out.first_malformed.empty()) {
        out.first_malformed = block_.first_malformed;
      }
      out.rejected.push_back({copy(record, out), reason});
    }
  }

  SourcePtr source_;
  RowBlock block_;
  PlaceCursor places_{block_};
  std::size_t rows_left_ = 0;
  std::size_t stretch_ = 0;   // The first that has rows left. It shrinks as they go.
  std::size_t rejected_ = 0;  // The first that has not gone.
  std::uint32_t hashed_ = 0;  // So much of the text is in the block's hasher.

  std::optional<Time> previous_;  // The time of the last row that has gone.
  RowBlock ahead_;
  bool has_ahead_ = false;
  bool has_looked_ahead_ = false;
};

class Merged final : public Source {
 public:
  Merged(std::vector<SourcePtr> sources, MergeOptions options)
      : options_(std::move(options)), empty_(sources.size()), has_moved_(sources.size()) {
    for (SourcePtr& source : sources) inputs_.emplace_back(std::move(source));
    std::iota(empty_.rbegin(), empty_.rend(), 0);
  }

  Status next(RowBlock& block, Patience patience) override {
    block.clear();
    while (!empty_.empty()) {
      MergeInput& input = inputs_[empty_.back()];
      const Status status = input.refill(patience, options_.wild_gap);
      if (status == Status::kBlock) {
        is_live_ = is_live_ || input.is_live();
        if (!input.has_row()) {
          input.move_rest(block);
          return finish(block);
        }
        heads_.emplace(input.time(), empty_.back());
      } else if (status != Status::kEnded) {
        if (status == Status::kStopped) tell_of_lost_rows();
        return status;
      } else if (options_.at_end != MergeOptions::AtEnd::kGoOn && !ended_) {
        ended_ = empty_.back();
      }
      empty_.pop_back();
    }
    if (heads_.empty()) return Status::kEnded;
    if (ended_ && !std::exchange(has_told_, true)) options_.on_held(*ended_);
    if (ended_ && options_.at_end == MergeOptions::AtEnd::kEnd) return Status::kEnded;
    interleave(block);
    return finish(block);
  }

 private:
  static constexpr std::size_t kBlockBytes = std::size_t{128} << 10;

  using Head = std::pair<Time, std::size_t>;  // An input's next time, and its index.

  Status finish(RowBlock& block) const {
    block.is_live = is_live_;
    block.is_premature = ended_ && block.size() > 0;
    block.make_views();
    return Status::kBlock;
  }

  void tell_of_lost_rows() {
    if (std::exchange(has_told_, true)) return;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].is_live() && inputs_[i].has_row())
        options_.on_lost(i, inputs_[i].rows_in_hand());
    }
  }

  /// Stops when an input's next time is unknown.
  void interleave(RowBlock& block) {
    moved_.clear();
    while (empty_.empty() && block.text.size() < kBlockBytes) {
      const std::size_t index = heads_.top().second;
      heads_.pop();
      MergeInput& input = inputs_[index];
      if (!has_moved_[index]) moved_.push_back(index);
      has_moved_[index] = true;
      do {
        input.move_row(block);
      } while (input.is_ready(options_.wild_gap) &&
               (heads_.empty() || Head(input.time(), index) < heads_.top()));
      if (input.is_ready(options_.wild_gap)) {
        heads_.emplace(input.time(), index);
      } else {
        if (!input.has_row()) input.move_rest(block);
        empty_.push_back(index);
      }
    }
    for (const std::size_t index : moved_) {
      inputs_[index].add_position(block);
      has_moved_[index] = false;
    }
  }

  MergeOptions options_;
  std::deque<MergeInput> inputs_;
  std::vector<std::size_t> empty_;  // The inputs that need a block before any row can go.
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads_;
  std::vector<std::size_t> moved_;  // The inputs that the block in hand has rows of.
  std::vector<bool> has_moved_;
  bool is_live_ = false;
  std::optional<std::size_t> ended_;  // The first input that has ended and will grow.
  bool has_told_ = false;
};

}  // namespace

SourcePtr merged(std::vector<SourcePtr> sources, MergeOptions options) {
  return std::make_unique<Merged>(std::move(sources), std::move(options));
}

}  // namespace weir::io
