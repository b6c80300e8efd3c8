#include "io/sources/sorted.hpp"

#include "io/row_codec.hpp"
#include "weir/error.hpp"

namespace weir::io {
namespace {

class Sorted final : public Source {
 public:
  Sorted(SourcePtr source, SortOptions options) : source_(std::move(source)), sort_(options) {}

  Status next(RowBlock& block, Patience patience) override {
    while (input_ == Status::kBlock || input_ == Status::kSilent) {
      input_ = source_->next(block, patience);
      if (input_ == Status::kSilent) return input_;
      if (input_ == Status::kBlock) sort_.add(block);
    }
    if (input_ == Status::kStopped && !sort_.is_live()) return input_;
    const Status status = sort_.next(block);
    return status == Status::kEnded ? input_ : status;
  }

 private:
  SourcePtr source_;
  RowSort sort_;
  Status input_ = Status::kBlock;  // What the source said last.
};

}  // namespace

void RowSort::add(const RowBlock& block) {
  for (BlockEncoder records(block, options_.keeps_text);; ++records_) {
    item_.clear();
    auto [origin, time] = records.next(item_);
    if (origin == nullptr) break;
    if (origin->number >= origins_.size()) origins_.resize(origin->number + 1);
    origins_[origin->number] = origin;
    if (!latest_.empty()) {
      Time& latest = latest_[origin->rank];
      latest = std::max(latest, time);
      if (time == INT64_MIN) time = latest;  // What is added later must come later.
    }
    items_.add({time, static_cast<std::uint32_t>(origin->rank)}, item_.view());
  }
  for (const InputPosition& at : block.positions) positions_[at.origin->number] = at;
  stored_bytes_ += block.stored_bytes;
  is_live_ = is_live_ || block.is_live;
}

Source::Status RowSort::next(RowBlock& block) {
  if (has_ended_) return Source::Status::kEnded;
  for (std::uint32_t rank = 0; rank < latest_.size(); ++rank) {
    last_ = std::min(last_, {latest_[rank], rank});
  }
  if (const SortPosition resume = std::exchange(options_.resume, {}); resume.records > 0) {
    while (!has_ended_ && given_.records < resume.records) fill(block, resume.records);
    if (given_.records != resume.records || given_.digest != resume.digest) {
      throw Error(
          ErrorCode::kConflict,
          "the last run ended while it gave its rows in time order, and these inputs do not "
          "begin with those rows; give it the same inputs again, with no new row before "
          "those, or go back with --from-version");
    }
  }
  if (!is_live_ && options_.stop.requested()) return Source::Status::kStopped;

  const std::uint64_t before = given_.records;
  fill(block, UINT64_MAX);
  block.is_live = is_live_;
  const double share = static_cast<double>(given_.records - before) /
                       static_cast<double>(std::max<std::uint64_t>(records_, 1));
  block.stored_bytes = static_cast<std::uint64_t>(share * static_cast<double>(stored_bytes_));
  if (given_.records == records_) {
    for (const auto& [number, position] : positions_) block.positions.push_back(position);
  } else if (!is_live_) {
    block.sorted = given_;
  }
  return Source::Status::kBlock;
}

void RowSort::fill(RowBlock& block, std::uint64_t most_records) {
  constexpr std::size_t kBlockBytes = std::size_t{128} << 10;
  block.clear();
  for (std::size_t bytes = 0; bytes < kBlockBytes && given_.records < most_records;
       ++given_.records) {
    const std::optional<ExternalSort::Item> next = items_.next();
    has_ended_ = !next || next->key > last_;
    if (has_ended_) break;
    ByteReader item(next->bytes);
    bytes += item.rest().size();
    // Only a run that keeps state, and so has positions, needs the digest.
    if (!decode_record(item, origins_, block) || positions_.empty()) continue;
    const PortRows& rows = block.ports[block.stretches.back().port];
    given_.digest += rows.hash_row(rows.times.size() - 1);
  }
  has_ended_ = has_ended_ || given_.records == records_;
  block.make_views();
}

SourcePtr sorted(SourcePtr source, SortOptions options) {
  return std::make_unique<Sorted>(std::move(source), options);
}

}  // namespace weir::io
