#include "io/merged.hpp"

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

  [[nodiscard]] Source::Status refill(Patience patience) {
    const Source::Status status = source_->next(block_, patience);
    if (status != Source::Status::kBlock) return status;
    places_ = PlaceCursor(block_);
    stretch_ = rejected_ = hashed_ = 0;
    return status;
  }

  [[nodiscard]] bool is_live() const noexcept { return block_.is_live; }
  [[nodiscard]] bool has_row() const noexcept { return stretch_ < block_.stretches.size(); }
  [[nodiscard]] Time time() const noexcept { return block_.ports[rest().port].times[rest().first]; }

  void move_row(RowBlock& out) {
    Stretch& rows = block_.stretches[stretch_];
    const Extent record = block_.record_of(rows);
    move_rejected(record.offset, out);
    out.copy_row(rows.port, block_.ports[rows.port], rows.first, copy(record, out));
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
  std::size_t stretch_ = 0;   // The first that has rows left. It shrinks as they go.
  std::size_t rejected_ = 0;  // The first that has not gone.
  std::uint32_t hashed_ = 0;  // So much of the text is in the block's hasher.
};

class Merged final : public Source {
 public:
  Merged(std::vector<SourcePtr> sources, MergeUntil until)
      : until_(until), empty_(sources.size()), has_moved_(sources.size()) {
    for (SourcePtr& source : sources) inputs_.emplace_back(std::move(source));
    std::iota(empty_.rbegin(), empty_.rend(), 0);
  }

  Status next(RowBlock& block, Patience patience) override {
    block.clear();
    while (!empty_.empty()) {
      MergeInput& input = inputs_[empty_.back()];
      const Status status = input.refill(patience);
      if (status == Status::kBlock) {
        block.is_live = is_live_ = is_live_ || input.is_live();
        if (!input.has_row()) {
          input.move_rest(block);
          return status;
        }
        heads_.emplace(input.time(), empty_.back());
      } else if (status != Status::kEnded || until_ == MergeUntil::kOneEnds) {
        return status;
      }
      empty_.pop_back();
    }
    if (heads_.empty()) return Status::kEnded;
    interleave(block);
    return Status::kBlock;
  }

 private:
  static constexpr std::size_t kBlockBytes = std::size_t{128} << 10;

  using Head = std::pair<Time, std::size_t>;  // An input's next time, and its index.

  /// Stops when an input's block is used up, since its next time is then unknown.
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
      } while (input.has_row() && (heads_.empty() || Head(input.time(), index) < heads_.top()));
      if (input.has_row()) {
        heads_.emplace(input.time(), index);
      } else {
        input.move_rest(block);
        empty_.push_back(index);
      }
    }
    for (const std::size_t index : moved_) {
      inputs_[index].add_position(block);
      has_moved_[index] = false;
    }
    block.is_live = is_live_;
    block.make_views();
  }

  MergeUntil until_;
  std::deque<MergeInput> inputs_;
  std::vector<std::size_t> empty_;  // The inputs that need a block before any row can go.
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads_;
  std::vector<std::size_t> moved_;  // The inputs that the block in hand has rows of.
  std::vector<bool> has_moved_;
  bool is_live_ = false;
};

}  // namespace

SourcePtr merged(std::vector<SourcePtr> sources, MergeUntil until) {
  return std::make_unique<Merged>(std::move(sources), until);
}

}  // namespace weir::io
